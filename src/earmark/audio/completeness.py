"""Noticing that a file is cut off or has a hole. FFmpeg plays what is there and says nothing."""

import re
import struct
import zlib
from collections.abc import Callable, Iterator
from typing import Literal

from earmark.audio.files import FileView

MATROSKA = b"\x1aE\xdf\xa3"
#: Recorders that write to a pipe, and so cannot go back, put sizes from here up in the header.
_PLACEHOLDER_SIZE, _PLACEHOLDER_SIZE_64 = 0x7F000000, 1 << 48
#: Real files have a handful of chunks before the samples.
_MAX_CHUNKS = 64
_SEGMENT, _CLUSTER = 0x18538067, 0x1F43B675
_ASF = bytes.fromhex("3026b2758e66cf11")
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_BITS_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def stated_size(file: FileView) -> int:
    """The bytes that the file's own headers promise, or 0 if its format or writer gives none."""
    head = file.at(0, 16)
    return next((size(file) for start, size in _SIZES if re.match(start, head, re.DOTALL)), 0)


def is_intact(file: FileView, *, to_the_end: bool) -> bool:
    """Whether a gap or an early end in the audio was recorded that way.

    FFmpeg steps over damage in some formats, which then looks like one of the two. This reads
    the whole file, so it is asked only where one of those is seen. Unless `to_the_end`, the last
    element may be unfinished, as a live recorder leaves it.
    """
    head = file.at(0, 12)
    if head.startswith(b"OggS"):
        return _ogg_is_intact(file)
    if head.startswith(b"fLaC"):
        return False  # It has no way to store a gap.
    if head.startswith((b"FLV", _ASF)):  # An unfinished download has its full size, in zeros.
        return any(file.at(max(0, file.size - 16384), 16384))
    if head.startswith(MATROSKA):
        end = _matroska_intact_bytes(file)
    elif head[8:] == b"AVI ":
        end = _avi_intact_bytes(file)
    else:
        return True
    expected = stated_size(file) or file.size
    return expected <= end and (end <= file.size or not to_the_end)


def _number(file: FileView, position: int, width: int, order: Literal["big", "little"]) -> int:
    return int.from_bytes(file.at(position, width), order)


def _end(start: int, length: int, placeholder: int = _PLACEHOLDER_SIZE) -> int:
    return start + length if 0 < length < placeholder else 0


def _wav_size(file: FileView) -> int:
    kind, position = file.at(0, 4), 12
    for _ in range(_MAX_CHUNKS):
        body = position + 8
        if body > file.size:
            return body
        length = _number(file, position + 4, 4, "big" if kind == b"RIFX" else "little")
        if file.at(position, 4) == b"data":
            if kind in (b"RF64", b"BW64"):
                return _end(body, _number(file, 28, 8, "little"), _PLACEHOLDER_SIZE_64)
            # A real size from 2 GB up is told from a placeholder by a file that is as large.
            is_large = file.size > _PLACEHOLDER_SIZE and not 0x7FFF0000 <= length <= 0x80000000
            return _end(body, length, 0xFFFF0000 if is_large else _PLACEHOLDER_SIZE)
        position = body + length + length % 2
    return 0


def _avi_size(file: FileView) -> int:
    """Past a gigabyte, the file goes on in further RIFF chunks, of the kind AVIX."""
    end = _end(8, _number(file, 4, 4, "little"))
    while end and file.at(end + 8, 4) == b"AVIX":
        end += 8 + _number(file, end + 4, 4, "little")
    return end


def _aiff_size(file: FileView) -> int:
    position = 12
    for _ in range(_MAX_CHUNKS):
        length = _number(file, position + 4, 4, "big")
        if file.at(position, 4) == b"SSND":
            return _end(position + 8, length)
        position += 8 + length + length % 2
    return 0


def _au_size(file: FileView) -> int:
    return _end(_number(file, 4, 4, "big"), _number(file, 8, 4, "big"))


def _w64_size(file: FileView) -> int:
    return _end(0, _number(file, 16, 8, "little"), _PLACEHOLDER_SIZE_64)


def _caf_size(file: FileView) -> int:
    position = 8
    for _ in range(_MAX_CHUNKS):
        end = _end(position + 12, _number(file, position + 4, 8, "big"), _PLACEHOLDER_SIZE_64)
        if not end or file.at(position, 4) == b"data":
            return end
        position = end
    return 0


def _sphere_size(file: FileView) -> int:
    head = file.at(0, 1024)
    if b"embedded-" in head:  # Compressed, so its size is not known.
        return 0
    fields = dict(re.findall(rb"(\w+) -i (\d{1,18})\b", head))
    frames, channels, width = (
        int(fields.get(key, 0)) for key in (b"sample_count", b"channel_count", b"sample_n_bytes")
    )
    return 1024 + frames * channels * width


def _asf_size(file: FileView) -> int:
    properties = file.at(0, 1 << 16).find(_ASF_FILE_PROPERTIES)
    is_broadcast = _number(file, properties + 88, 4, "little") & 1
    return 0 if properties < 0 or is_broadcast else _number(file, properties + 40, 8, "little")


def _flv_size(file: FileView) -> int:
    found = re.search(rb"\0\x08filesize\0(.{8})", file.at(0, 4096), re.DOTALL)
    size: float = struct.unpack(">d", found[1])[0] if found else 0
    return int(size) if 0 < size < _PLACEHOLDER_SIZE_64 else 0


def _mp4_size(file: FileView) -> int:
    """Where the last box of media or of its index should end. Phones add trailers after it."""
    position = end = 0
    while (kind := file.at(position + 4, 4)).replace(b" ", b"").isalnum():
        length = _number(file, position, 4, "big")
        if length == 1:
            length = _number(file, position + 8, 8, "big")
        if length < 8 or (position and kind == b"ftyp"):
            break
        position += length
        if kind in (b"mdat", b"moov", b"moof") or position <= file.size:
            end = position
    return end


def ogg_page_size(file: FileView, position: int) -> int:
    lengths_start = position + 27
    count = _number(file, lengths_start - 1, 1, "big")
    return 27 + count + sum(file.at(lengths_start, count))


def _ogg_size(file: FileView) -> int:
    """Where the last page should end."""
    start = max(0, file.size - 65536)
    found = file.at(start, 65536).rfind(b"OggS\0")
    if found < 0:
        return file.size + 1
    end = start + found + ogg_page_size(file, start + found)
    ends_stream = _number(file, start + found + 5, 1, "big") & 4
    return end if ends_stream or end >= file.size else file.size + 1  # Only tags may follow it.


def _ogg_is_intact(file: FileView) -> bool:
    position, end = 0, _ogg_size(file)
    while position < end:
        page = file.at(position, ogg_page_size(file, position))
        # Ogg's checksum is zlib's with the bits in the other order, and without its inversions.
        summed = (page[:22] + bytes(4) + page[26:]).translate(_BITS_REVERSED)
        checksum = (zlib.crc32(summed, 0xFFFFFFFF) ^ 0xFFFFFFFF).to_bytes(4, "big")
        if page[:4] != b"OggS" or checksum.translate(_BITS_REVERSED) != page[22:26]:
            return False
        position += len(page)
    return True


def _matroska_elements(file: FileView) -> Iterator[tuple[int, int, int | None]]:
    """Each element's kind, start of content and length if known, for as long as they are valid.

    The segment and its clusters are entered; other elements are stepped over.
    """
    position = 0
    while len(head := file.at(position, 12)) >= 2:
        # The number of leading zero bits gives the width of each of the two fields.
        kind_width = 9 - head[0].bit_length()
        length_width = 9 - head.ljust(12, b"\x80")[kind_width].bit_length()
        if kind_width > 4 or length_width > 8:
            return
        kind = int.from_bytes(head[:kind_width])
        unknown = (1 << 7 * length_width) - 1
        length = int.from_bytes(head[kind_width : kind_width + length_width]) & unknown
        position += kind_width + length_width
        yield kind, position, None if length == unknown else length
        if kind not in (_SEGMENT, _CLUSTER):
            position += length


def _matroska_size(file: FileView) -> int:
    for _, (kind, start, length) in zip(range(_MAX_CHUNKS), _matroska_elements(file), strict=False):
        if kind == _SEGMENT:
            return start + length if length else 0
    return 0


def _matroska_intact_bytes(file: FileView) -> int:
    end = 0
    for kind, start, length in _matroska_elements(file):
        is_entered = kind in (_SEGMENT, _CLUSTER)
        is_block = kind in (0xA0, 0xA3)
        if not (is_entered or is_block) and start + (length or 0) > file.size:
            break  # Noise that happens to read as a huge element.
        end = start if is_entered else start + (length or 0)
    return end


def _avi_intact_bytes(file: FileView) -> int:
    position = 0
    while re.fullmatch(rb"[\w ]{4}", kind := file.at(position, 4)):
        length = _number(file, position + 4, 4, "little")
        position += 12 if kind in (b"RIFF", b"LIST") else 8 + length + length % 2
    return position


_SIZES: tuple[tuple[bytes, Callable[[FileView], int]], ...] = (
    (rb"(RIFF|RIFX|RF64|BW64)....WAVE", _wav_size),
    (rb"RIFF....AVI ", _avi_size),
    (rb"FORM....AIF[FC]", _aiff_size),
    (rb"\.snd", _au_size),
    (rb"riff\x2e\x91\xcf\x11", _w64_size),
    (rb"caff", _caf_size),
    (rb"NIST_1A", _sphere_size),
    (rb"OggS", _ogg_size),
    (rb"FLV\x01", _flv_size),
    (rb"....(ftyp|moov|mdat|wide)", _mp4_size),
    (re.escape(MATROSKA), _matroska_size),
    (re.escape(_ASF), _asf_size),
)
