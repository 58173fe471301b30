"""The gallery: the one place where engine, store and decision meet."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Self

from earmark.audio.signal import Audio
from earmark.audio.source import Source, several
from earmark.decision.fitting import Voice
from earmark.decision.recogniser import Recogniser, default_recogniser
from earmark.derived import Deriver, derive, rebuild, spec_of
from earmark.engines.catalogue import DEFAULT_ENGINE, EngineSpec
from earmark.enrolment import MIN_ENROLMENT_SECONDS, Application, admit
from earmark.errors import EmptyGalleryError, EngineError, GalleryError, InputError
from earmark.kernels.threads import stream_map
from earmark.results import (
    DEFAULT_FALSE_ACCEPT,
    Enrolment,
    Progress,
    Result,
    Speaker,
    Timeline,
    no_progress,
    reported,
)
from earmark.roster import Question, Roster, compare
from earmark.speech.clips import Speech
from earmark.store.database import NoGalleryError, ReadOnlyError, transaction
from earmark.store.records import Records, unknown_speaker
from earmark.text.names import clean_name

if TYPE_CHECKING:
    from earmark.timeline.live import Stream


class Gallery:
    """Enrolled voices in one file, which the first enrolment creates, with `engine`.

    Every change is one transaction. Threads and processes may share a gallery, and each call
    sees all changes finished before it.
    """

    def __init__(
        self, path: str | os.PathLike[str] = "voices.db", engine: str | Path | None = None
    ) -> None:
        self.path = Path(path).expanduser().absolute()
        self._wanted = EngineSpec.of(engine) if engine else None
        self._deriver = Deriver(self.path.parent)
        self._loading = threading.Lock()
        self._cached: tuple[str, Roster] | None = None
        self._stand_in: tuple[Roster, Roster] | None = None
        if (stored := self._stored_spec()) and self._wanted not in (None, stored):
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
        self._cached = self._stand_in = None

    @property
    def exists(self) -> bool:
        return self._stored_spec() is not None

    @property
    def engine(self) -> str:
        return self._spec().name

    def create(self) -> None:
        """Make the file now, with nobody in it, unless it is there already."""
        if not self.exists:
            with self._changing(create=True):
                pass

    # Enrolling

    def enroll(self, name: str, *audio: Source) -> Enrolment:
        """Add clips to a speaker, new or not. If any clip is unusable, none is added."""
        application = Application.read(name, audio)
        with self._reading_if_there() as records:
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
        with self._changing(create=True) as records:
            outcomes = list(
                reported(admit(applications, records, self._recogniser(records)), progress, count)
            )
            self._refit_if_pooled(records)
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
        return compare(first, second, engine=self.roster().recogniser, false_accept=false_accept)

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

        return find_turns(audio, self._open_set_roster(), speakers, false_accept, progress)

    def stream(self, sample_rate: int, *, false_accept: float = DEFAULT_FALSE_ACCEPT) -> "Stream":
        """A listener for live audio: `feed` it samples, and it returns events."""
        from earmark.timeline.live import Stream

        return Stream(self._open_set_roster(), sample_rate, false_accept)

    def roster(self) -> Roster:
        """The voiceprints as they are now, read again only after a change."""
        with self._loading:
            with self._reading_if_there() as records:
                revision = records.revision() if records else ""
                if self._cached and self._cached[0] == revision:
                    return self._cached[1]
                if records is None:
                    roster = Roster.of(self._deriver.engine(self._spec()), {})
                elif ready := self._deriver.stored(records.setup()):
                    roster = Roster(ready, *records.voiceprints(ready.engine.voiceprint_type))
                else:
                    roster = None
            self._cached = (revision, roster) if roster else self._refreshed()
            return self._cached[1]

    def _open_set_roster(self) -> Roster:
        """An engine that can only rank would name every guest, so the builtin one stands in."""
        if (roster := self.roster()).recogniser.calibration or not roster.names:
            return roster
        with self._loading:
            if not self._stand_in or self._stand_in[0] is not roster:
                with self._reading() as records:
                    self._stand_in = roster, derive(records, default_recogniser())
            return self._stand_in[1]

    def _refreshed(self) -> tuple[str, Roster]:
        try:
            with transaction(self.path, write=True) as connection:
                records = Records(connection)
                ready = self._recogniser(records)
                records.mark_changed()
                return records.revision(), Roster(
                    ready, *records.voiceprints(ready.engine.voiceprint_type)
                )
        except ReadOnlyError:
            with self._reading() as records:
                ready = self._deriver.defaults(records, spec_of(records.setup()))
                return records.revision(), derive(records, ready)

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

    def speakers(self) -> list[Speaker]:
        with self._reading_if_there() as records:
            return records.speakers() if records else []

    def owner_of(self, clip: int) -> str:
        with self._reading() as records:
            return records.owner_of(clip)

    def clip_audio(self, name: str, clip: int) -> Audio:
        """An enrolled clip as it is stored: its speech, without the pauses, at 16 kHz."""
        with self._reading() as records:
            records.require_clip(name := clean_name(name), clip)
            return Speech.from_pcm(records.clip_pcm(clip)).audio

    def rename(self, old: str, new: str) -> None:
        with self._changing() as records:
            records.rename(clean_name(old), clean_name(new))

    def remove(self, name: str, clip: int | None = None) -> None:
        """Erase a speaker, or one of their clips, and all that was derived from it."""
        name = clean_name(name)
        with self._changing() as records:
            if clip is None:
                records.remove(name)
            else:
                records.require_clip(name, clip)
                records.remove_clip(clip)
                if (speech := records.speech(name)).seconds < MIN_ENROLMENT_SECONDS:
                    raise InputError(
                        f"That would leave {name} with under {MIN_ENROLMENT_SECONDS:g} s of "
                        "speech. "
                        "Enrol another clip first, or remove the speaker."
                    )
                records.put_voiceprint(name, self._recogniser(records).engine.voiceprint(speech))
            self._refit_if_pooled(records)

    def use_engine(self, engine: str | Path, progress: Progress = no_progress) -> None:
        """Rebuild every voiceprint with another engine. Any calibration of yours is dropped."""
        spec = EngineSpec.of(engine)
        self._deriver = Deriver(self.path.parent)  # The same name may now mean a new file.
        self._deriver.engine(spec)  # A download should not keep other writers waiting.
        with self._changing() as records:
            rebuild(records, spec, self._deriver.defaults(records, spec), progress)

    def calibrate(self, voices: Sequence[Voice], progress: Progress = no_progress) -> None:
        """Fit the thresholds to labelled voices, which `evaluation.calibration_voices` reads."""
        if (spec := self._stored_spec()) is None:
            raise NoGalleryError(self.path)
        ready = Recogniser.calibrated(self._deriver.engine(spec), voices, progress)
        with self._changing() as records:
            if spec_of(records.setup()) != spec:
                raise GalleryError("The gallery's engine was changed meanwhile; calibrate again.")
            rebuild(records, spec, ready)

    # Transactions

    @contextmanager
    def _reading(self) -> Iterator[Records]:
        with transaction(self.path) as connection:
            yield Records(connection)

    @contextmanager
    def _reading_if_there(self) -> Iterator[Records | None]:
        with ExitStack() as stack:
            try:
                records = stack.enter_context(self._reading())
            except NoGalleryError:
                records = None
            yield records

    @contextmanager
    def _changing(self, create: bool = False) -> Iterator[Records]:
        if create:
            self._deriver.engine(spec := self._spec())  # If this fails, no file is left behind.
        with transaction(self.path, write=True, create=create) as connection:
            records = Records(connection)
            if create and records.is_new():
                rebuild(records, spec, self._deriver.defaults(records, spec))
            yield records
            records.mark_changed()

    def _stored_spec(self) -> EngineSpec | None:
        with self._reading_if_there() as records:
            return spec_of(records.setup()) if records else None

    def _spec(self) -> EngineSpec:
        return self._stored_spec() or self._wanted or EngineSpec(DEFAULT_ENGINE)

    def _recogniser(self, records: Records) -> Recogniser:
        return self._deriver.current(records, records.setup())

    def _refit_if_pooled(self, records: Records) -> None:
        if (setup := records.setup()).pooled:
            rebuild(records, spec_of(setup), self._deriver.defaults(records, spec_of(setup)))


def _tidied(name: str) -> str:
    """A bad name is left for `Application.read` to report."""
    try:
        return clean_name(name)
    except InputError:
        return name
