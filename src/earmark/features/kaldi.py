"""The Kaldi filterbanks that speaker networks take."""

from earmark.features.framing import Framing
from earmark.features.mel import Filterbank

POVEY_BANK = Filterbank(Framing(window="povey", preemphasis=0.97), bands=80, low_hz=20)
HAMMING_BANK = Filterbank(Framing(window="hamming", preemphasis=0.97), bands=80, low_hz=20)
#: Kaldi reads 16-bit samples as they are, without scaling them to [-1, 1].
PCM_SCALE = 32768.0
