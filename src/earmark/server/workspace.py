"""One recording that somebody is working on: its sound, its timeline, and their corrections."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from starlette.exceptions import HTTPException

from earmark.audio.source import Source
from earmark.errors import InputError
from earmark.formats.names import clean_name
from earmark.formats.transcript import Transcript, name_transcript
from earmark.gallery.gallery import Gallery
from earmark.results import DEFAULT_FALSE_ACCEPT, Clip, Enrolment, Timeline
from earmark.server.playback import Sound
from earmark.server.scratch import ScratchFile
from earmark.timeline.corrections import reassign_turn, rename_voice
from earmark.timeline.excerpts import excerpt_of

if TYPE_CHECKING:
    from earmark.diarization.result import Diarization

_MOST_UNDONE = 100


@dataclass(frozen=True)
class Version:
    """The timeline after one step."""

    timeline: Timeline
    #: What that step was, in words that can follow "Undo".
    step: str
    #: What its voices can be named from again. An archive's file has none.
    diarization: "Diarization | None" = None
    false_accept: float = DEFAULT_FALSE_ACCEPT
    #: Whether anything in it was set by hand.
    is_corrected: bool = False
    #: The gallery's clip that this step added, which undoing it takes away.
    enrolled_clip: Clip | None = None


@dataclass(frozen=True)
class Snapshot:
    """A workspace at one moment."""

    revision: int
    version: Version
    transcript: Transcript | None
    #: The steps that can be undone and redone.
    undo: str | None
    redo: str | None


class Workspace:
    """Each change may give the `revision` that it was meant for, and is refused for any other.

    Args:
        gallery: Where names come from.
        name: What the recording is called.
        source: Opens the recording afresh.
        sound: Where to decode it to.
        upload: The recording's file, if it is the workspace's to erase.
    """

    def __init__(
        self,
        gallery: Gallery,
        name: str,
        source: Callable[[], Source],
        sound: Sound,
        upload: ScratchFile | None = None,
    ) -> None:
        self.name, self.source, self.sound = name, source, sound
        self._gallery, self._upload, self._lock = gallery, upload, threading.RLock()
        self._versions: deque[Version] = deque(maxlen=_MOST_UNDONE + 1)
        self._undone: list[Version] = []
        self._transcript: Transcript | None = None
        self._revision = 0

    @property
    def has_timeline(self) -> bool:
        return self._revision > 0

    def snapshot(self) -> Snapshot:
        with self._lock:
            version = self._current()
            undo = version.step if len(self._versions) > 1 else None
            redo = self._undone[-1].step if self._undone else None
            return Snapshot(self._revision, version, self._transcript, undo, redo)

    def close(self) -> None:
        self.sound.close()
        if self._upload:
            self._upload.close()

    def adopt(self, version: Version) -> None:
        """Take the outcome of an analysis. It can be undone, like any other step."""
        with self._lock:
            self._push(version)
            self._revision += 1

    def name_again(self, revision: int | None) -> None:
        """Drop the corrections, and put the gallery's present names on the stored voices."""
        with self._changing(revision) as now:
            if now.diarization is None:
                raise InputError("This timeline is the index's; open the file again instead.")
            timeline = self._gallery.name_voices(
                now.diarization, file=self.name, false_accept=now.false_accept
            )
            self._push(Version(timeline, "matching names again", now.diarization, now.false_accept))

    def rename(self, label: str, name: str, revision: int | None) -> None:
        """Name a guest, correct a name, or join two voices. The gallery is not changed."""
        name = clean_name(name)
        with self._changing(revision) as now:
            is_joined = name != label and name in now.timeline.talk_seconds
            step = f"joining {label} with {name}" if is_joined else f"calling {label} {name}"
            self._correct(rename_voice(now.timeline, label, name, self._is_enrolled(name)), step)

    def reassign(self, turn: int, name: str, revision: int | None) -> None:
        name = clean_name(name)
        with self._changing(revision) as now:
            timeline = reassign_turn(now.timeline, turn, name, self._is_enrolled(name))
            self._correct(timeline, f"giving a turn to {name}")

    def enrol(self, label: str, name: str, force: bool, revision: int | None) -> Enrolment:
        """`rename`, and enrol the voice. If the gallery refuses it, nothing changes."""
        with self._changing(revision) as now:
            excerpt = excerpt_of(self.source(), now.timeline, label)
            enrolment = self._gallery.enroll(name, excerpt, force=force)
            name = enrolment.speaker
            clip = max(self._clips_of(name), key=lambda c: c.id) if enrolment.added else None
            timeline = rename_voice(now.timeline, label, name, True)
            self._correct(timeline, f"enrolling {label} as {name}", clip)
            return enrolment

    def undo(self, revision: int | None) -> None:
        with self._changing(revision) as now:
            if len(self._versions) < 2:
                raise InputError("There is nothing to undo.")
            if now.enrolled_clip:
                self._withdraw(now.enrolled_clip)
            self._versions.pop()
            # An enrolment is not redone unasked, and the steps after it rested on it.
            self._undone = [] if now.enrolled_clip else [*self._undone, now]

    def redo(self, revision: int | None) -> None:
        with self._changing(revision):
            if not self._undone:
                raise InputError("There is nothing to redo.")
            self._versions.append(self._undone.pop())

    def attach(self, transcript: Transcript | None) -> None:
        """Raises `InputError` if the transcript's times do not fit the recording."""
        with self._lock:
            if transcript:
                name_transcript(transcript, self._current().timeline)
            self._transcript = transcript

    @contextmanager
    def _changing(self, revision: int | None) -> Iterator[Version]:
        with self._lock:
            now = self._current()
            if revision not in (None, self._revision):
                raise HTTPException(409, "This timeline was changed elsewhere meanwhile.")
            yield now
            self._revision += 1

    def _current(self) -> Version:
        if not self._versions:
            raise HTTPException(409, f"{self.name} has no timeline yet.")
        return self._versions[-1]

    def _push(self, version: Version) -> None:
        self._versions.append(version)
        self._undone = []

    def _correct(self, timeline: Timeline, step: str, clip: Clip | None = None) -> None:
        now = self._current()
        self._push(
            replace(now, timeline=timeline, step=step, is_corrected=True, enrolled_clip=clip)
        )

    def _clips_of(self, name: str) -> tuple[Clip, ...]:
        return next((each.clips for each in self._gallery.speakers() if each.name == name), ())

    def _is_enrolled(self, name: str) -> bool:
        return bool(self._clips_of(name))

    def _withdraw(self, clip: Clip) -> None:
        """Its owner may have been renamed, merged or erased since."""
        for speaker in self._gallery.speakers():
            if clip in speaker.clips:
                self._gallery.remove(speaker.name, clip.id if len(speaker.clips) > 1 else None)
