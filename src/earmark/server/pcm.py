"""Uploads of bare 16-bit samples."""

import wave
from dataclasses import dataclass
from email.message import Message
from typing import BinaryIO

from earmark.audio.chunks import Pcm16
from earmark.audio.signal import check_layout
from earmark.errors import AudioError, InputError
from earmark.server.bodies import spooled_file

_PCM_TYPES = ("audio/pcm", "audio/l16", "audio/raw", "audio/x-raw")
_COPIED_BYTES = 1 << 20


@dataclass(frozen=True)
class PcmFormat:
    sample_rate: int
    channels: int
    is_big_endian: bool

    @classmethod
    def of(cls, content_type: str, sample_rate: int | None) -> "PcmFormat | None":
        """What the Content-Type and ?sample_rate say. None for a file that describes itself."""
        header = Message()
        header["content-type"] = content_type
        media_type, given = header.get_content_type(), dict(header.get_params([])[1:])
        names_a_container = header.get_content_maintype() in ("audio", "video")
        if media_type not in _PCM_TYPES and (names_a_container or sample_rate is None):
            return None
        try:
            rate, channels = sample_rate or int(given["rate"]), int(given.get("channels", 1))
        except (KeyError, ValueError, TypeError):
            raise InputError(
                "Bare samples need their rate: add ?sample_rate=16000, or send them as "
                "audio/pcm;rate=16000;channels=1."
            ) from None
        check_layout(rate, channels)
        # RFC 2586 makes L16 big-endian, unlike the samples of nearly every sound card.
        usual = "big-endian" if media_type == "audio/l16" else "little-endian"
        return cls(rate, channels, given.get("endianness", usual) == "big-endian")

    def as_wav(self, samples: BinaryIO, size_bytes: int) -> BinaryIO:
        """The same samples behind a header, so that they are read as any file is."""
        if size_bytes % (2 * self.channels):
            raise AudioError(f"{size_bytes:,} bytes are no whole number of 16-bit frames.")
        wav, decoder = spooled_file(), Pcm16()
        with wave.open(wav, "wb") as writer:
            writer.setparams((self.channels, 2, self.sample_rate, 0, "NONE", ""))
            while data := samples.read(_COPIED_BYTES):
                block = decoder.feed(data)
                writer.writeframesraw((block.byteswap() if self.is_big_endian else block).tobytes())
        wav.seek(0)
        return wav
