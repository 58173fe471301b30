"""The gallery: the one place where engine, store and decision meet."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Self, cast

from earmark.audio.source import Source, several
from earmark.engines.catalogue import EngineSpec
from earmark.errors import EmptyGalleryError, EngineError, GalleryError, InputError
from earmark.formats.names import clean_name
from earmark.gallery import queries
from earmark.gallery.admission import admit
from earmark.gallery.cache import VoiceprintCache
from earmark.gallery.conversations import Conversations
from earmark.gallery.database import NoGalleryError
from earmark.gallery.embeddings import Extractor
from earmark.gallery.enrolment import MIN_ENROLMENT_SECONDS, NewClip, PendingEnrolment, judge_for
from earmark.gallery.listening import Listening
from earmark.gallery.rebuilding import EngineLoader, rebuild, stored_speech
from earmark.gallery.records import Records, changing, reading_if_there, unknown_speaker
from earmark.results import (
    DEFAULT_FALSE_ACCEPT,
    Embedding,
    Enrolment,
    Progress,
    Result,
    no_progress,
)
from earmark.runtime.threads import stream_map
from earmark.scoring.decision import DecisionRule
from earmark.scoring.enrolled import EnrolledSpeakers, Query
from earmark.scoring.fitting import TrialSpeaker
from earmark.scoring.recogniser import Recogniser


class Gallery(Listening, Conversations):
    """Enrolled voices in one file, which the first enrolment creates, with `engine`.

    Every change is one transaction. Threads and processes may share a gallery, and each call
    sees all changes finished before it.

    Args:
        path: The gallery's file.
        engine: For a new gallery, a name that `earmark engine list` shows, or a file. The default
            is `campplus`, which is downloaded once, or `builtin` where that cannot be done.

    Raises:
        EngineError: There is no such engine, or the gallery exists and uses another.
        GalleryError: The file is not a gallery that this release can read.
    """

    def __init__(
        self, path: str | os.PathLike[str] = "voices.db", engine: str | Path | None = None
    ) -> None:
        super().__init__(path)
        asked = EngineSpec.of(engine) if engine else None
        # The default may mean a download, so it is not chosen until it is needed.
        self._first_spec: Callable[[], EngineSpec] = cache(lambda: asked or EngineSpec.default())
        self._loader = EngineLoader(self.path.parent)
        self._voiceprints = VoiceprintCache(self.path, self._loader, self._first_spec)
        if (stored := self.stored_spec()) and asked and stored != asked:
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
        self._voiceprints.clear()

    @property
    def engine(self) -> str:
        return self._spec().name

    def create(self) -> None:
        """Make the file now, with nobody in it, unless it is there already."""
        if not self.exists:
            with self._creating():
                pass

    # Enrolling

    def enroll(self, name: str, *audio: Source, force: bool = False) -> Enrolment:
        """Add clips to a speaker, new or not. If any clip is refused, none is added.

        Args:
            name: 1 to 200 characters. The first enrolment of all creates the gallery's file.
            audio: At least 2 s of their speech, with what they have enrolled before.
            force: Take clips that seem to be of the wrong voice, and list them in `odd_clips`.

        Returns:
            What was added, and the speaker's totals. `sounds_like` names anybody else who is
            enrolled with this voice.

        Raises:
            AudioError: A clip cannot be read. Its kinds are `NotEnoughSpeechError`, and
                `WrongVoiceError` for a clip of two voices, or of somebody else.
            GalleryError: The file cannot be written.
        """
        pending = PendingEnrolment.read(name, audio)
        # Checked before the change begins, so that a refusal leaves no new, empty gallery.
        with reading_if_there(self.path) as records:
            stored = list(records.pcm(pending.name).values()) if records else []
            if records and not force:
                owners = [records.owners_of_pcm(clip.pcm) for clip in pending.clips]
                pending = pending.without_others_clips(owners)
        pending = pending.joining(stored)
        if not pending.errors:
            pending = pending.vetted(stored, self._judge(), force)
        if pending.errors:
            raise pending.errors[0]
        return self._admit([pending], 1, force, no_progress)[0]

    def enroll_many(
        self,
        speakers: Mapping[str, Iterable[Source | NewClip]],
        progress: Progress = no_progress,
        *,
        force: bool = False,
    ) -> list[Enrolment]:
        """`enroll` for each name, on all cores and in one transaction.

        A clip that is refused does not stop the others: it is reported in its speaker's `errors`.
        """
        clips: dict[str, list[Source | NewClip]] = {}
        for name, sources in speakers.items():  # Two spellings of a name are one speaker.
            clips.setdefault(_tidied(name), []).extend(several(cast("Iterable[Source]", sources)))
        enrolments = stream_map(lambda item: PendingEnrolment.read(*item), clips.items())
        refused: list[Enrolment] = []
        for pending in enrolments:
            # A gallery is not created until there is somebody to put in it.
            if not (exists := self.exists) and (pending := pending.joining(())).clips:
                pending = pending.vetted((), self._judge(), force)
            if exists or pending.clips:
                rest = chain([pending], enrolments)
                return refused + self._admit(rest, len(clips) - len(refused), force, progress)
            refused.append(Enrolment(pending.name, errors=tuple(map(str, pending.errors))))
        return refused

    def _judge(self) -> Recogniser:
        return judge_for(self._voiceprints.recogniser())

    def _admit(
        self, enrolments: Iterable[PendingEnrolment], count: int, force: bool, progress: Progress
    ) -> list[Enrolment]:
        with self._creating() as records:
            recogniser = self._loader.current(records)
            outcomes = admit(enrolments, records, recogniser, force, progress, count)
            if any(outcome.added for outcome in outcomes):
                self._loader.refit_if_pooled(records)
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
        """Name the enrolled person who speaks most in a clip.

        Args:
            audio: A path, a binary file, `Audio` or an `Excerpt`, of any length.
            top: How many candidates to list.
            false_accept: How often a clip of strangers may be given a name.
            closed_set: Everybody is known to be enrolled, so the closest name is always given.

        Returns:
            `match`, `unknown`, `closest` or `not_enough_speech`. With a name comes
            `speaker_share`, the share of the speech that is theirs.

        Raises:
            AudioError: The audio cannot be read.
            GalleryError: There is no gallery, or nobody in it.
        """
        return queries.identify(
            self.require_speakers(), audio, Query(DecisionRule(false_accept, closed_set), top)
        )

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
        return queries.identify_many(
            self.require_speakers(),
            audio,
            Query(DecisionRule(false_accept, closed_set), top),
            progress,
        )

    def verify(
        self, name: str, audio: Source, *, false_accept: float = DEFAULT_FALSE_ACCEPT
    ) -> Result:
        """Check that a clip is `name`'s: `match` only if nearly all of its speech is.

        Args:
            name: An enrolled speaker.
            audio: As for `identify`.
            false_accept: How often somebody else may pass for them.

        Raises:
            AudioError: The audio cannot be read.
            UnknownSpeakerError: Nobody has that name.
            NotCalibratedError: The engine can only rank.
        """
        enrolled, query = self._claim(name, false_accept)
        return queries.identify(enrolled, audio, query)

    def verify_many(
        self,
        name: str,
        audio: Iterable[Source],
        *,
        false_accept: float = DEFAULT_FALSE_ACCEPT,
        progress: Progress = no_progress,
    ) -> Iterator[Result]:
        """`verify` on all cores, in order. A bad file gives an `error` result."""
        enrolled, query = self._claim(name, false_accept)
        return queries.identify_many(enrolled, audio, query, progress)

    def compare(
        self, first: Source, second: Source, *, false_accept: float = DEFAULT_FALSE_ACCEPT
    ) -> Result:
        """`earmark.compare`, with this gallery's engine and calibration."""
        return queries.compare(
            first, second, engine=self._voiceprints.recogniser(), false_accept=false_accept
        )

    def embed(self, audio: Source) -> Embedding:
        """A clip's speaker embedding, from the gallery's engine. The file need not exist.

        Raises:
            AudioError: The audio cannot be read, or has under 0.5 s of speech.
            InputError: The engine is one of the papers', which have no embedding.
        """
        return self._extractor().embed(audio)

    def embed_many(
        self, audio: Iterable[Source], progress: Progress = no_progress
    ) -> Iterator[Embedding]:
        """`embed` on all cores, in order. A bad file gives an `error` and no vector."""
        return self._extractor().embed_many(audio, progress)

    def _extractor(self) -> Extractor:
        spec = self._spec()
        return Extractor.of(spec.name, self._loader.engine(spec))

    def enrolled(self) -> EnrolledSpeakers:
        """The voiceprints as they are now, read again only after a change."""
        return self._voiceprints.current()

    def require_speakers(self) -> EnrolledSpeakers:
        """`enrolled`, or an error if nobody is enrolled."""
        # With no gallery, no engine need be found.
        if (self._voiceprints.is_loaded or self.exists) and (enrolled := self.enrolled()).names:
            return enrolled
        if not self.exists:
            raise NoGalleryError(self.path)
        raise EmptyGalleryError(
            f"Nobody is enrolled in {self.path}. Run `earmark enroll NAME FILE` first."
        )

    def for_timelines(self) -> EnrolledSpeakers:
        return self._voiceprints.for_timelines()

    def _claim(self, name: str, false_accept: float) -> tuple[EnrolledSpeakers, Query]:
        enrolled, name = self.require_speakers(), clean_name(name)
        if name not in enrolled.names:
            raise unknown_speaker(name, enrolled.names)
        enrolled.recogniser.require_calibration()
        return enrolled, Query(DecisionRule(false_accept), claimed=name)

    # Managing

    def remove(self, name: str, clip: int | None = None) -> None:
        """Erase a speaker, or one of their clips, and all that was derived from it.

        Args:
            name: An enrolled speaker.
            clip: The `id` of one of their clips, as `speakers` gives it.

        Raises:
            UnknownSpeakerError: Nobody has that name.
            InputError: They have no such clip, or would be left with under 2 s of speech.
        """
        name = clean_name(name)
        with changing(self.path) as records:
            if clip is None:
                records.remove(name)
                self._loader.refit_if_pooled(records)
            else:
                records.require_clip(name, clip)
                records.remove_clip(clip)
                if stored_speech(records, name).seconds < MIN_ENROLMENT_SECONDS:
                    raise InputError(
                        f"That would leave {name} with under {MIN_ENROLMENT_SECONDS:g} s of "
                        "speech. Enrol another clip first, or remove the speaker."
                    )
                self._loader.renew(records, name)

    def merge(self, source: str, into: str) -> None:
        """Join two names that are one person: `source`'s clips go to `into`, and its name goes.

        Raises:
            UnknownSpeakerError: One of them is not enrolled.
            InputError: They are the same name.
        """
        source, into = clean_name(source), clean_name(into)
        with changing(self.path) as records:
            records.merge(source, into)
            self._loader.renew(records, into)

    def use_engine(self, engine: str | Path, progress: Progress = no_progress) -> None:
        """Rebuild every voiceprint with another engine. Any calibration of yours is dropped.

        Args:
            engine: A name that `earmark engine list` shows, or a file.
            progress: Called with the speakers done, and their total.

        Raises:
            EngineError: It cannot be found, downloaded or used. The gallery is left as it was.
        """
        spec = EngineSpec.of(engine)
        self._loader.forget()  # The same name may now mean a new file.
        self._loader.get_ready(spec)
        with changing(self.path) as records:
            self._loader.reset(records, spec, progress)

    def calibrate(self, voices: Sequence[TrialSpeaker], progress: Progress = no_progress) -> None:
        """Fit the thresholds to labelled voices, which `calibration_voices` reads from a corpus.

        Raises:
            InputError: There are under 8 voices, or too little of their speech.
            GalleryError: There is no gallery.
        """
        if (spec := self.stored_spec()) is None:
            raise NoGalleryError(self.path)
        recogniser = Recogniser.calibrated(self._loader.engine(spec), voices, progress)
        with changing(self.path) as records:
            if records.setup().spec != spec:
                raise GalleryError("The gallery's engine was changed meanwhile; calibrate again.")
            rebuild(records, spec, recogniser)

    # The file

    @contextmanager
    def _creating(self) -> Iterator[Records]:
        """A change that makes the file, if it is not there."""
        if (spec := self.stored_spec()) is None:  # If this fails, no file is left behind.
            self._loader.get_ready(spec := self._first_spec())
        with changing(self.path, create=True) as records:
            if records.is_new():
                self._loader.reset(records, spec)
            yield records

    def _spec(self) -> EngineSpec:
        return self.stored_spec() or self._first_spec()


def _tidied(name: str) -> str:
    """A bad name is left for `PendingEnrolment.read` to report."""
    try:
        return clean_name(name)
    except InputError:
        return name
