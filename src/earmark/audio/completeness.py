"""Noticing that a file was cut off. FFmpeg plays what is there and says nothing."""

import os
import re
from typing import BinaryIO, Literal

#: Recorders that write to a pipe, and so cannot go back, put sizes from here up in the header.
_PLACEHOLDER_SIZE = 0x7F000000


def is_cut_off(file: BinaryIO) -> bool:
    """Whether a WAV, SPHERE or Ogg file holds less than its own headers promise.

    FFmpeg works out these formats' durations from what is present, so only the headers can
    tell. Other formats state a duration, which the decoder compares with what it got.
    """
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(1024)
    promised = 0
    if head[:4] in (b"RIFF", b"RIFX", b"RF64") and head[8:12] == b"WAVE":
        promised = _wav_size(file, head)
    elif head.startswith(b"NIST_1A"):
        promised = _sphere_size(head)
    elif head.startswith(b"OggS"):
        promised = _ogg_size(file, size)
    file.seek(0)
    return size < promised


def _wav_size(file: BinaryIO, head: bytes) -> int:
    order: Literal["big", "little"] = "big" if head[:4] == b"RIFX" else "little"
    position = 12
    for _ in range(64):  # Real files have a handful of chunks before the samples.
        file.seek(position)
        chunk = file.read(8)
        length = int.from_bytes(chunk[4:], order)
        if len(chunk) < 8:
            return position + 8
        if chunk[:4] == b"data":
            if head[:4] == b"RF64":
                return position + 8 + int.from_bytes(head[28:36], order, signed=True)
            return 0 if length >= _PLACEHOLDER_SIZE else position + 8 + length
        position += 8 + length + length % 2
    return 0


def _sphere_size(head: bytes) -> int:
    if b"embedded-" in head:  # Compressed, so its size is not known.
        return 0
    fields = dict(re.findall(rb"(\w+) -i (\d{1,18})\b", head))
    values = [
        int(fields.get(key, 0)) for key in (b"sample_count", b"channel_count", b"sample_n_bytes")
    ]
    return 1024 + values[0] * values[1] * values[2]


def _ogg_size(file: BinaryIO, size: int) -> int:
    """Where the last page should end."""
    start = file.seek(max(0, size - 65536))
    tail = file.read()
    page = tail.rfind(b"OggS\0")
    if page < 0 or len(tail) <= page + 26:
        return size + 1
    segments = tail[page + 26]
    return start + page + 27 + segments + sum(tail[page + 27 : page + 27 + segments])
