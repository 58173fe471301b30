"""Remake the cohort that networks are calibrated on.

    python tools/cut_cohort.py VOICES SPEAKERS.csv

VOICES has a folder `libri-N` for each speaker N of LibriSpeech's training sets, and SPEAKERS.csv
gives their sexes.
"""

import sys
from pathlib import Path

import av

from earmark.assets import ASSETS
from earmark.audio.folders import find_audio
from earmark.audio.signal import SPEECH_RATE
from earmark.evaluation.corpora.listed import read_sexes
from earmark.speech.clips import read_speech

OF_EACH_SEX = 80
SECONDS = 7.5
BIT_RATE = 18_500  # All that fits in 3 MB.


def write_opus(path, samples):
    with av.open(str(path), "w", options={"fflags": "+bitexact"}) as output:
        stream = output.add_stream("libopus", SPEECH_RATE, {"frame_duration": "60"}, layout="mono")
        stream.bit_rate = BIT_RATE
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate = SPEECH_RATE
        output.mux(stream.encode(frame) + stream.encode(None))


def main(voices, speakers):
    sexes, wanted = read_sexes(Path(speakers)), dict.fromkeys("FM", OF_EACH_SEX)
    (ASSETS / "cohort").mkdir(exist_ok=True)
    for folder in sorted(Path(voices).glob("libri-*")):
        if not wanted[sexes[folder.name]]:
            continue
        speech = read_speech(find_audio(folder).files[0], SECONDS).head(SECONDS)
        if speech.seconds == SECONDS:
            wanted[sexes[folder.name]] -= 1
            samples = speech.samples * (0.7 / abs(speech.samples).max())
            write_opus(ASSETS / "cohort" / f"{folder.name}.opus", samples)


if __name__ == "__main__":
    main(*sys.argv[1:])
