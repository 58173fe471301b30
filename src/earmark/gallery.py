"""The gallery: the one place where engine, store and decision meet."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Self

from earmark.audio.source import Source, several
from earmark.decision.fitting import Voice
from earmark.decision.recogniser import Recogniser
from earmark.derived import Deriver, rebuild, stored_speech
from earmark.engines.catalogue import DEFAULT_ENGINE, EngineSpec
from earmark.enrolment import MIN_ENROLMENT_SECONDS, Application, admit
from earmark.errors import EmptyGalleryError, EngineError, GalleryError, InputError
from earmark.kernels.threads import stream_map
from earmark.results import (
    DEFAULT_FALSE_ACCEPT,
    Enrolment,
    Progress,
    Result,
    Timeline,
    no_progress,
    reported,
)
from earmark.roster import Question, Roster, compare
from earmark.roster_cache import RosterCache
from earmark.store.database import NoGalleryError
from earmark.store.records import Records, changing, reading_if_there, unknown_speaker
from earmark.store.register import Register
from earmark.text.names import clean_name

if TYPE_CHECKING:
    from earmark.timeline.live import Stream


class Gallery(Register):
    """Enrolled voices in one file, which the first enrolment creates, with `engine`.

    Every change is one transaction. Threads and processes may share a gallery, and each call
    sees all changes finished before it.
    """

    def __init__(
        self, path: str | os.PathLike[str] = "voices.db", engine: str | Path | None = None
    ) -> None:
        super().__init__(path)
        self._first_spec = EngineSpec.of(engine or DEFAULT_ENGINE)
        self._deriver = Deriver(self.path.parent)
        self._rosters = RosterCache(self.path, self._deriver, self._first_spec)
        if (stored := self.stored_spec()) and engine and stored != self._first_spec:
            raise EngineError(
                f"{self.path} already uses the engine {stored.name}. "
                f"To change it, run `earmark engine use {engine}`."
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Free the voiceprints held in memory. The file itself is open only during a call."""
        self._rosters.clear()

    @property
    def engine(self) -> str:
        return self._spec().name

    def create(self) -> None:
        """Make the file now, with nobody in it, unless it is there already."""
        if not self.exists:
            with self._creating():
                pass

    # Enrolling

    def enroll(self, name: str, *audio: Source) -> Enrolment:
        """Add clips to a speaker, new or not. If any clip is unusable, none is added."""
        application = Application.read(name, audio)
        # Checked before the change begins, so that a refusal leaves no new, empty gallery.
        with reading_if_there(self.path) as records:
            stored = records.pcm(application.name).values() if records else ()
        if errors := application.joining(stored).errors:
            raise errors[0]
        return self._admit([application], 1, no_progress)[0]

    def enroll_many(
        self, speakers: Mapping[str, Iterable[Source]], progress: Progress = no_progress
    ) -> list[Enrolment]:
        """Enrol on all cores, in one transaction. Unusable clips are reported in `errors`."""
        clips: dict[str, list[Source]] = {}
        for name, sources in speakers.items():  # Two spellings of a name are one speaker.
            clips.setdefault(_tidied(name), []).extend(several(sources))
        applications = stream_map(lambda item: Application.read(*item), clips.items())
        refused: list[Enrolment] = []
        for application in applications:
            # A gallery is not created until there is somebody to put in it.
            if self.exists or (application := application.joining(())).clips:
                rest = chain([application], applications)
                return refused + self._admit(rest, len(clips) - len(refused), progress)
            refused.append(Enrolment(application.name, errors=tuple(map(str, application.errors))))
        return refused

    def _admit(
        self, applications: Iterable[Application], count: int, progress: Progress
    ) -> list[Enrolment]:
        with self._creating() as records:
            admitted = admit(applications, records, self._deriver.current(records))
            outcomes = list(reported(admitted, progress, count))
            if any(outcome.added for outcome in outcomes):
                self._deriver.refit_if_pooled(records)
        return outcomes

    # Asking

    def identify(
        self,
        audio: Source,
        *,
        top: int = 5,
        false_accept: float = DEFAULT_FALSE_ACCEPT,
        closed_set: bool = False,
    ) -> Result:
        """Who speaks in a clip. A stranger is named at about the rate `false_accept`."""
        return self.require_speakers().identify(audio, Question(top, false_accept, closed_set))

    def identify_many(
        self,
        audio: Iterable[Source],
        *,
        top: int = 5,
        false_accept: float = DEFAULT_FALSE_ACCEPT,
        closed_set: bool = False,
        progress: Progress = no_progress,
    ) -> Iterator[Result]:
        """`identify` on all cores, in order. A bad file gives an `error` result."""
        return self.require_speakers().identify_many(
            audio, Question(top, false_accept, closed_set), progress
        )

    def verify(
        self, name: str, audio: Source, *, false_accept: float = DEFAULT_FALSE_ACCEPT
    ) -> Result:
        """Whether `name` speaks in a clip: `match` or `unknown`."""
        roster, question = self._claim(name, false_accept)
        return roster.identify(audio, question)

    def verify_many(
        self,
        name: str,
        audio: Iterable[Source],
        *,
        false_accept: float = DEFAULT_FALSE_ACCEPT,
        progress: Progress = no_progress,
    ) -> Iterator[Result]:
        roster, question = self._claim(name, false_accept)
        return roster.identify_many(audio, question, progress)

    def compare(
        self, first: Source, second: Source, *, false_accept: float = DEFAULT_FALSE_ACCEPT
    ) -> Result:
        """`earmark.compare`, with this gallery's engine and calibration."""
        return compare(first, second, engine=self._rosters.recogniser(), false_accept=false_accept)

    def timeline(
        self,
        audio: Source,
        *,
        speakers: int | None = None,
        false_accept: float = DEFAULT_FALSE_ACCEPT,
        progress: Progress = no_progress,
    ) -> Timeline:
        """Who speaks when. `speakers` is how many people speak in all, if that is known."""
        from earmark.timeline.recorded import find_turns

        return find_turns(audio, self._rosters.open_set(), speakers, false_accept, progress)

    def stream(self, sample_rate: int, *, false_accept: float = DEFAULT_FALSE_ACCEPT) -> "Stream":
        """A listener for live audio: `feed` it samples, and it returns events."""
        from earmark.timeline.live import Stream

        return Stream(self._rosters.open_set(), sample_rate, false_accept)

    def roster(self) -> Roster:
        """The voiceprints as they are now, read again only after a change."""
        return self._rosters.current()

    def require_speakers(self) -> Roster:
        """The roster, or an error if nobody is enrolled."""
        if (roster := self.roster()).names:
            return roster
        if not self.exists:
            raise NoGalleryError(self.path)
        raise EmptyGalleryError(
            f"Nobody is enrolled in {self.path}. Run `earmark enroll NAME FILE` first."
        )

    def _claim(self, name: str, false_accept: float) -> tuple[Roster, Question]:
        roster, name = self.require_speakers(), clean_name(name)
        if name not in roster.names:
            raise unknown_speaker(name, roster.names)
        roster.require_calibration()
        return roster, Question(false_accept=false_accept, claimed=name)

    # Managing

    def remove(self, name: str, clip: int | None = None) -> None:
        """Erase a speaker, or one of their clips, and all that was derived from it."""
        name = clean_name(name)
        with changing(self.path) as records:
            if clip is None:
                records.remove(name)
            else:
                records.require_clip(name, clip)
                records.remove_clip(clip)
                if (speech := stored_speech(records, name)).seconds < MIN_ENROLMENT_SECONDS:
                    raise InputError(
                        f"That would leave {name} with under {MIN_ENROLMENT_SECONDS:g} s of "
                        "speech. Enrol another clip first, or remove the speaker."
                    )
                engine = self._deriver.current(records).engine
                records.put_voiceprint(name, engine.voiceprint(speech))
            self._deriver.refit_if_pooled(records)

    def use_engine(self, engine: str | Path, progress: Progress = no_progress) -> None:
        """Rebuild every voiceprint with another engine. Any calibration of yours is dropped."""
        spec = EngineSpec.of(engine)
        self._deriver.forget()  # The same name may now mean a new file.
        self._deriver.engine(spec)  # A download should not keep other writers waiting.
        with changing(self.path) as records:
            self._deriver.reset(records, spec, progress)

    def calibrate(self, voices: Sequence[Voice], progress: Progress = no_progress) -> None:
        """Fit the thresholds to labelled voices, which `evaluation.calibration_voices` reads."""
        if (spec := self.stored_spec()) is None:
            raise NoGalleryError(self.path)
        ready = Recogniser.calibrated(self._deriver.engine(spec), voices, progress)
        with changing(self.path) as records:
            if records.setup().spec != spec:
                raise GalleryError("The gallery's engine was changed meanwhile; calibrate again.")
            rebuild(records, spec, ready)

    # The file

    @contextmanager
    def _creating(self) -> Iterator[Records]:
        """A change that makes the file, if it is not there."""
        self._deriver.engine(spec := self._spec())  # If this fails, no file is left behind.
        with changing(self.path, create=True) as records:
            if records.is_new():
                self._deriver.reset(records, spec)
            yield records

    def _spec(self) -> EngineSpec:
        return self.stored_spec() or self._first_spec


def _tidied(name: str) -> str:
    """A bad name is left for `Application.read` to report."""
    try:
        return clean_name(name)
    except InputError:
        return name
