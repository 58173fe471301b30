"""Who is enrolled in a gallery file. None of this loads an engine, so it answers at once."""

import os
from pathlib import Path

import numpy as np

from earmark.audio.signal import SPEECH_RATE, Audio
from earmark.engines.catalogue import EngineSpec
from earmark.formats.names import clean_name
from earmark.gallery.records import changing, reading, reading_if_there
from earmark.results import Speaker


class Register:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()

    @property
    def exists(self) -> bool:
        return self.stored_spec() is not None

    def stored_spec(self) -> EngineSpec | None:
        """The gallery's engine, or None while there is no gallery."""
        with reading_if_there(self.path) as records:
            return records.setup().spec if records else None

    def speakers(self) -> list[Speaker]:
        with reading_if_there(self.path) as records:
            return records.speakers() if records else []

    def owner_of(self, clip: int) -> str:
        with reading(self.path) as records:
            return records.owner_of(clip)

    def clip_audio(self, name: str, clip: int) -> Audio:
        """An enrolled clip as it is stored: its speech, without the pauses, at 16 kHz."""
        with reading(self.path) as records:
            records.require_clip(name := clean_name(name), clip)
            return Audio(np.frombuffer(records.clip_pcm(clip), "<i2"), SPEECH_RATE)

    def rename(self, old: str, new: str) -> None:
        with changing(self.path) as records:
            records.rename(clean_name(old), clean_name(new))
