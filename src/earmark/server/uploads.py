"""The audio that a request carries. Requests never give a path or an address."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, BinaryIO

import numpy as np
from fastapi import Depends, Query, UploadFile

from earmark.audio.decode import read_blocks
from earmark.audio.signal import SPEECH_RATE, Audio
from earmark.audio.source import Excerpt, Source
from earmark.formats.names import printable
from earmark.formats.times import parse_range
from earmark.server.limits import Limits, at_most
from earmark.server.pcm import PcmFormat

#: A client sends the same Content-Type every time, and parsing it is slow.
_pcm_format = lru_cache(maxsize=32)(PcmFormat.of)


@dataclass(frozen=True)
class Selection:
    """How to read an upload, and which of its audio to hear."""

    channel: int | None = None
    track: int | None = None
    sample_rate: int | None = None


async def _selection(
    channel: Annotated[int | None, Query(ge=1, description="Use one channel: 1 is the left.")] = (
        None
    ),
    track: Annotated[int | None, Query(ge=1, description="Use one audio track, from 1.")] = None,
    sample_rate: Annotated[
        int | None, Query(description="For bare 16-bit little-endian samples alone: their rate.")
    ] = None,
) -> Selection:
    """Async, because FastAPI would send a class or a plain function to a thread and back."""
    return Selection(channel, track, sample_rate)


class _LabelledFile(io.BufferedReader):
    """An uploaded file under the name its sender gave it, which is only ever a label."""

    def __init__(self, file: BinaryIO, label: str) -> None:
        super().__init__(file)  # type: ignore[arg-type, type-var, unused-ignore]
        self._label = label

    @property
    def name(self) -> str:
        return self._label


@dataclass(frozen=True)
class Upload:
    """One recording in a request. It can be read once."""

    file: UploadFile
    selection: Selection

    @property
    def name(self) -> str:
        return printable(self.file.filename or "upload")[-200:]

    @property
    def size_bytes(self) -> int:
        return self.file.size or 0

    def source(self, ranges: Sequence[str] | None = None) -> Source:
        """The recording, to be decoded as it is read. `ranges` are START-END."""
        file = _LabelledFile(self._readable(), self.name)
        channel, track = self.selection.channel, self.selection.track
        if ranges:
            return Excerpt(file, tuple(map(parse_range, ranges)), channel, track)
        return Excerpt(file, channel=channel, track=track) if channel or track else file

    def clip(self, limits: Limits, ranges: Sequence[str] | None = None) -> Audio:
        """A whole clip in memory. With `ranges` it may be cut from a far longer recording."""
        check_read = at_most(limits.timeline_seconds if ranges else limits.clip_seconds, self.name)
        check_kept = at_most(limits.clip_seconds, self.name)
        blocks, kept_samples = [np.zeros(0, np.float32)], 0
        for block in read_blocks(self.source(ranges), progress=check_read):
            blocks.append(block)
            kept_samples += len(block)
            check_kept(kept_samples / SPEECH_RATE, None)
        return Audio(np.concatenate(blocks), SPEECH_RATE, self.name)

    def _readable(self) -> BinaryIO:
        pcm = _pcm_format(self.file.content_type or "", self.selection.sample_rate)
        return pcm.as_wav(self.file.file, self.size_bytes) if pcm else self.file.file


Selected = Annotated[Selection, Depends(_selection)]


async def _one_upload(file: UploadFile, selection: Selected) -> Upload:
    return Upload(file, selection)


#: A route's parameter for its one recording.
Recording = Annotated[Upload, Depends(_one_upload)]
