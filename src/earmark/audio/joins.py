"""Finding the files inside one that was joined end to end, as by `cat`.

Left to itself, FFmpeg stops after the first of them in some formats, and fails at the join in
others.
"""

import re
from dataclasses import dataclass
from itertools import pairwise

from earmark.audio.completeness import MATROSKA, ogg_page_size, stated_size
from earmark.audio.files import CUT_OFF, FileView
from earmark.errors import AudioError

MAX_PARTS = 10_000
_ID3V2 = re.compile(rb"ID3[\x02-\x04]\0[\0\x10\x40\x80\xc0]([\0-\x7f]{4})")
#: A title, an artist, an album and a year, which compressed audio does not spell by chance.
_ID3V1 = re.compile(rb"TAG[^\x01-\x1f]{90}[\d\0 ]{4}")
_MP3_FRAME = re.compile(rb"\0*\xff[\xe2\xe3\xf2-\xf5\xfa-\xfd]")
#: The frame in which an encoder counts the others: a header, blank side information, a mark.
_COUNTING_FRAME = re.compile(rb"\xff([\xe2\xe3\xf2\xf3\xfa\xfb])(.).{1,3}\0{7,32}\Z", re.DOTALL)
#: Decoders drop up to this many samples of an MP3's lead-in and padding.
_MP3_TRIMMED_SAMPLES = 2304


@dataclass(frozen=True)
class Part:
    """Bytes that FFmpeg can read as one file."""

    file: FileView
    #: The least that it must hold, where FFmpeg's own figure is not to be trusted.
    promised_seconds: float | None = None


def find_parts(file: FileView) -> list[Part]:
    """The files that were joined to make this one: nearly always, itself alone.

    Raises:
        AudioError: One of them holds less than its header promises.
    """
    head = file.at(0, 10)
    first_frame = _tag_size(file, 0) if head.startswith(b"ID3") else 0
    if _MP3_FRAME.match(file.at(first_frame, 4096)):
        return [_mp3_without_inner_tags(file)]
    if head.startswith(b"OggS"):
        starts = _ogg_starts(file)
    elif head.startswith(b"fLaC"):
        starts = list(file.find_all(b"fLaC\0\0\0\x22", b"fLaC\x80\0\0\x22"))
    elif head.startswith(b"TTA1"):
        starts = list(file.find_all(head[:6]))  # The mark, and the number of its format.
    elif head.startswith(MATROSKA) and not stated_size(file):
        starts = [s for s in file.find_all(MATROSKA) if re.search(b"webm|matroska", file.at(s, 48))]
    else:
        starts = _starts_by_size(file)
    if len(starts) > MAX_PARTS:
        raise AudioError(f"it is more than {MAX_PARTS:,} files joined together; convert it to one.")
    edges = sorted({0, *starts, file.size})
    parts = [Part(FileView(file, [span])) for span in pairwise(edges)]
    if any(part.file.size < stated_size(part.file) for part in parts):
        raise AudioError(CUT_OFF.format(": it ends before its header says it does"))
    return parts


def _starts_by_size(file: FileView) -> list[int]:
    """Where a header like the first stands at the end that the one before it states."""
    head = file.at(0, 12)
    is_mp4 = head[4:8] == b"ftyp"
    starts = [0]
    while len(starts) <= MAX_PARTS and (size := stated_size(rest := file.tail(starts[-1]))):
        if head.startswith((b"RIFF", b"FORM")):  # Tags may follow the samples.
            outer = int.from_bytes(rest.at(4, 4), "little" if head[:4] == b"RIFF" else "big")
            size = max(size + size % 2, 8 + outer)
        following = rest.at(size, 8)
        if not (following[4:] == b"ftyp" if is_mp4 else following[:4] == head[:4]):
            break
        starts.append(starts[-1] + size)
    return starts


def _ogg_starts(file: FileView) -> list[int]:
    """Each file opens with a run of first pages, one for each of its streams."""
    starts, run_end = [], -1
    for position in file.find_all(b"OggS\0\x02"):
        if position != run_end:
            starts.append(position)
        run_end = position + ogg_page_size(file, position)
    return starts


def _tag_size(file: FileView, position: int) -> int:
    """The bytes in the ID3 or APE tag that starts here, or 0."""
    head = file.at(position, 128)
    if found := _ID3V2.match(head):
        length = sum(byte << shift for byte, shift in zip(found[1], (21, 14, 7, 0), strict=True))
        has_footer = bool(head[5] & 0x10)
        return 10 + length + 10 * has_footer
    if head.startswith(b"APETAGEX"):
        is_header = bool(int.from_bytes(head[20:24], "little") & 1 << 29)
        return 32 + int.from_bytes(head[12:16], "little") * is_header
    return 128 if _ID3V1.match(head) else 0


def _mp3_without_inner_tags(file: FileView) -> Part:
    """Joined MP3s stay one stream, as in a player, so that each one's padding counts as time."""
    ranges, start, seconds = [], 0, 0.0
    for position in file.find_all(b"ID3", b"TAG", b"APETAGEX", b"Xing", b"Info"):
        if position < start:
            continue
        if size := _tag_size(file, position):
            ranges.append((start, position))
            start = min(position + size, file.size)
        elif counted := _counted_samples(file, position):
            samples, rate = counted
            seconds += max(0, samples - (0 if seconds else _MP3_TRIMMED_SAMPLES)) / rate
    ranges.append((start, file.size))
    return Part(FileView(file, [(start, end) for start, end in ranges if start < end]), seconds)


def _counted_samples(file: FileView, position: int) -> tuple[int, int] | None:
    """The samples that a Xing or Info mark at `position` promises, and their rate."""
    mark = file.at(position, 12)
    header = _COUNTING_FRAME.search(file.at(max(0, position - 38), min(position, 38)))
    has_count = mark[:4] in (b"Xing", b"Info") and int.from_bytes(mark[4:8]) & 1
    if not header or not has_count or (rate_index := header[2][0] >> 2 & 3) == 3:
        return None
    version = header[1][0] >> 3 & 3  # 3 is MPEG-1; 2 and 0 run at a half and a quarter of it.
    rate = (44100, 48000, 32000)[rate_index] // {3: 1, 2: 2, 0: 4}[version]
    return int.from_bytes(mark[8:]) * (1152 if version == 3 else 576), rate
