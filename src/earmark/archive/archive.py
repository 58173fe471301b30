"""`Archive`: where the index, the gallery and the recordings meet."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

from earmark.archive import clips, people, store
from earmark.archive.enrolling import enrol_excerpts, enrolled_as
from earmark.archive.naming import Namer
from earmark.archive.records import Models
from earmark.archive.results import (
    Appearance,
    ArchiveVoice,
    IndexedFile,
    IndexReport,
    voice_id,
    voice_number,
)
from earmark.archive.tables import Tables
from earmark.audio.signal import Audio
from earmark.audio.source import Source, source_name
from earmark.engines.catalogue import EngineSpec
from earmark.errors import (
    ArchiveError,
    AudioError,
    InputError,
    NotEnoughSpeechError,
    UnknownSpeakerError,
)
from earmark.formats.names import clean_name
from earmark.formats.outputs import AnyPath, check_folder
from earmark.gallery.gallery import Gallery
from earmark.gallery.records import unknown_speaker
from earmark.results import DEFAULT_FALSE_ACCEPT, Enrolment, Progress, no_progress, reported
from earmark.scoring.decision import DecisionRule
from earmark.scoring.enrolled import EnrolledSpeakers
from earmark.speech.clips import MIN_SPEECH_SECONDS, read_speech

_log = logging.getLogger("earmark")
_ENROLMENT_FILES, _ENROLMENT_SECONDS = 5, 60.0
#: From several files, so that a listener would notice a wrong link.
_SAMPLE_FILES, _SAMPLE_SECONDS = 3, 7.5
_LIKE_SECONDS = 120


class UnknownFileError(InputError):
    """An id that no file of the index has."""


class Archive:
    """An index of recordings, in one file: everybody who is heard in them, and when.

    The index holds no names. They come from the gallery at each query, so that a new enrolment
    is found at once. Threads and processes may share an index, and query it while it grows.

    Args:
        path: The index, which the first `index` creates.
        gallery: A `Gallery`, or the path of one. It need not exist.
        engine: For a gallery's path where there is none yet. By default, the index's own.
    """

    def __init__(
        self,
        path: AnyPath = "archive.db",
        gallery: Gallery | AnyPath = "voices.db",
        engine: str | Path | None = None,
    ) -> None:
        self.path = Path(path).expanduser().absolute()
        is_given = isinstance(gallery, Gallery)
        if is_given and engine:
            raise InputError("A Gallery has an engine of its own; leave out `engine`.")
        self._gallery = gallery if isinstance(gallery, Gallery) else Gallery(gallery, engine)
        self._is_engine_chosen = is_given or bool(engine)
        #: The gallery to be, by the name of the index's engine.
        self._unmade: dict[str, Gallery] = {}
        if os.path.realpath(self.path) == os.path.realpath(self._gallery.path):
            raise ArchiveError(f"{path} cannot be both the index and the gallery.")

    @property
    def gallery(self) -> Gallery:
        """Where names come from. Until it exists, it has the index's engine."""
        if self._is_engine_chosen or self._gallery.exists or not (models := self._models()):
            return self._gallery
        if (engine := models.engine.name) not in self._unmade:
            self._unmade[engine] = Gallery(self._gallery.path, engine)
        return self._unmade[engine]

    @property
    def exists(self) -> bool:
        """Whether there is an index yet. Raises `ArchiveError` if the file is something else."""
        return store.stored_format(self.path) is not None

    @property
    def is_outdated(self) -> bool:
        """Whether `index` would start afresh, because the format or the engine has changed."""
        if not self.exists:
            return False
        models, engine = self._models(), self.gallery.for_timelines().recogniser.engine
        return not models or models.fingerprint != engine.fingerprint

    @property
    def is_unfinished(self) -> bool:
        """Whether a run of `index` is under way or was stopped, so that some files are missing."""
        if self._models() is None:
            return False
        with store.opened(self.path) as tables:
            return tables.is_unfinished()

    # Indexing

    def index(
        self,
        folder: AnyPath,
        *,
        segmenter: str | None = None,
        scheduler: str | None = None,
        prune: bool = False,
        progress: Progress = no_progress,
    ) -> IndexReport:
        """Bring the index up to date with the recordings below a folder. Other folders stay.

        Only new, changed and failed files are analysed. An index that has another format or
        other models is rebuilt.

        Args:
            segmenter: `pyannote` or `builtin`. By default the index's own, else a timeline's.
            scheduler: The address of a Dask scheduler, whose workers then do the analysis.
            prune: Drop missing files even where their disk seems only to be unmounted.
            progress: Told the bytes done and to do, several times a second. It may raise, to
                cancel; the files that were finished stay in the index.

        Returns:
            What was done. A file that cannot be read is listed in `failed`, and stops nothing.

        Raises:
            InputError: The folder is missing or has no audio. Nothing is dropped.
            ArchiveError: The index cannot be written, or the file is not an index.
            EarmarkError: The scheduler does not answer, is lost, or has no workers.
        """
        # Imported here, so that a search does not wait for them.
        from earmark.archive import indexing, workers
        from earmark.diarization.segmenters import load_segmenter

        root, found = indexing.survey(Path(folder).expanduser(), self.path, prune)
        gallery, before = self.gallery, self._models()
        recogniser = gallery.for_timelines().recogniser
        chosen = load_segmenter(segmenter or (before.segmenter if before else None))
        models = Models(self._timeline_engine(), recogniser.engine.fingerprint, chosen.name)
        if scheduler:
            remote = workers.RemoteModels(models, recogniser.background, gallery.path.parent)
            hiring = workers.on_cluster(scheduler, remote)
        else:
            hiring = workers.on_this_machine(recogniser.network_engine, chosen)
        with hiring as hired:
            indexing.prepare(self.path, models)
            run = indexing.IndexRun(self.path, models, recogniser, root, found)
            run.analyse(hired, progress)
        return run.finish(prune)

    def files(self) -> list[IndexedFile]:
        """Every file that the index knows, in order of path, the failed ones too."""
        with store.opened(self.path) as tables:
            return tables.files()

    def failed_files(self) -> list[IndexedFile]:
        """Those of `files` that have an `error`, and so are in no search's results."""
        with store.opened(self.path) as tables:
            return tables.failed_files()

    def file(self, file_id: int) -> IndexedFile:
        """The file with this id. Raises `InputError` if there is none."""
        with store.opened(self.path) as tables:
            return _file(tables, file_id)

    # Searching

    def voices(
        self, *, brief: bool = False, false_accept: float = DEFAULT_FALSE_ACCEPT
    ) -> list[ArchiveVoice]:
        """Everybody who is heard, enrolled or not, the longest talk time first.

        Args:
            brief: Also list voices with under 5 s, and under a tenth of the talk, in one file.
            false_accept: How often a name may be given to somebody else as well.

        Raises:
            ArchiveError: There is no index, or it must be rebuilt.
        """
        with self._searching(false_accept) as (tables, namer):
            heard = people.everybody(tables.talk_times(), namer.names(namer.enrolled.names))
        return [each for each in heard if brief or not each.brief]

    def find(
        self, *who: str, like: Source | None = None, false_accept: float = DEFAULT_FALSE_ACCEPT
    ) -> list[Appearance]:
        """Where people speak. No recording of the archive is read.

        Args:
            who: Enrolled names and voices' ids. With neither these nor `like`, all the enrolled.
            like: A clip of somebody, who need not be enrolled.
            false_accept: How often a search for one person may return somebody else as well.

        Returns:
            Each person's turns and talk time in each file, in order of path.

        Raises:
            UnknownSpeakerError: One of `who` is neither enrolled nor a voice of this index.
            AudioError: `like` cannot be read, or holds too little speech.
            ArchiveError: There is no index, or it must be rebuilt.
        """
        if not who and like is None:
            who = tuple(self.gallery.require_speakers().names)
        example = None if like is None else self._example(like)
        with self._searching(false_accept) as (tables, namer):
            enrolled_names = set(namer.enrolled.names)
            wanted = {clean_name(each) for each in who}
            names = namer.names(wanted & enrolled_names)
            voices = {self._voice(tables, each) for each in sorted(wanted - enrolled_names)}
            if example:
                voices.update(namer.with_speakers(example).names(example.names))
            for voice in voices - names.keys():
                names |= namer.person(voice)
            return people.appearances(tables.turns(voices | names.keys()), names)

    def heard_in(
        self, file_id: int, *, false_accept: float = DEFAULT_FALSE_ACCEPT
    ) -> list[Appearance]:
        """Everybody's turns in one file. Raises `InputError` if no file has this id."""
        with self._searching(false_accept) as (tables, namer):
            spoken = tables.turns_in(_file(tables, file_id).id)
            names = {v: name for each in spoken for v, name in namer.person(each.voice).items()}
            return people.appearances(spoken, names)

    # Going back to the audio

    def recording(self, file_id: int) -> Path:
        """The path of an indexed file, to play it, provided that it is still what was indexed.

        Raises:
            UnknownFileError: No file has this id.
            AudioError: The file could not be indexed, or is missing or has changed since.
        """
        with store.opened(self.path) as tables:
            known, identity = _file(tables, file_id), tables.identity(file_id)
        if known.error:
            raise AudioError(known.error)
        clips.require_unchanged(known.file, identity)
        return Path(known.file)

    def enroll(self, name: str, voice: str, *, force: bool = False) -> Enrolment:
        """Enrol a voice from its cleanest turns in several files. Two with one name are joined.

        Args:
            force: Enrol it even if it sounds unlike the name's other clips.

        Raises:
            UnknownSpeakerError: The index has no such voice.
            WrongVoiceError: It sounds like somebody other than the name's other clips.
            AudioError: Its files are missing or changed, or it is never heard alone.
        """
        with store.opened(self.path) as tables:
            number = _known_voice(tables, voice)
            excerpts = clips.cleanest_excerpts(tables, number, _ENROLMENT_FILES, _ENROLMENT_SECONDS)
        enrolment, cut = enrol_excerpts(self.gallery, name, excerpts, force)
        if os.access(self.path, os.W_OK):  # Without this note, the voice is named by its score.
            with store.opened(self.path, write=True) as tables:
                if tables.has_voice(number):
                    tables.add_enrolled_clips(number, cut)
        return enrolment

    def sample(self, voice: str) -> Audio:
        """A few seconds of a voice to listen to, from up to three files.

        Raises:
            UnknownSpeakerError: The index has no such voice.
            AudioError: Its files are missing or changed, or it is never heard alone.
        """
        with store.opened(self.path) as tables:
            number = _known_voice(tables, voice)
            excerpts = clips.cleanest_excerpts(tables, number, _SAMPLE_FILES, _SAMPLE_SECONDS)
        return clips.sample_of(excerpts)

    def save_samples(
        self, voices: Iterable[ArchiveVoice], folder: AnyPath, progress: Progress = no_progress
    ) -> list[Path]:
        """Write each voice's `sample`, as `voice-3.wav` and so on. No file is replaced.

        Raises:
            AudioError: Some could not be read. The others have been written.
        """
        folder, voices = _made(folder), list(voices)
        written, errors = [], []
        for each in reported(voices, progress, len(voices)):
            try:
                written.append(clips.write_audio(self.sample(each.voice), folder, [each.voice]))
            except NotEnoughSpeechError as error:
                _log.warning(str(error))
            except AudioError as error:
                errors.append(error)
        return _unless_any(errors, written)

    def save_clips(
        self, found: Iterable[Appearance], folder: AnyPath, progress: Progress = no_progress
    ) -> list[Path]:
        """Write each turn as a WAV file, named by speaker, file and time. No file is replaced.

        Raises:
            AudioError: Some recordings are missing or changed. The others' clips are written.
        """
        folder = _made(folder)
        by_file = [list(group) for _, group in groupby(found, lambda each: each.file_id)]
        written, errors = list[Path](), []
        for appearances in reported(by_file, progress, len(by_file)):
            with store.opened(self.path) as tables:
                identity = tables.identity(appearances[0].file_id)
            try:
                clips.require_unchanged(appearances[0].file, identity)
                written += clips.write_turns(appearances, folder)
            except AudioError as error:
                errors.append(error)
        return _unless_any(errors, written)

    # The models

    def _models(self) -> Models | None:
        """The index's; None while there is no index of this format."""
        if store.stored_format(self.path) != store.FORMAT_VERSION:
            return None
        with store.opened(self.path) as tables:
            return tables.models()

    def _timeline_engine(self) -> EngineSpec:
        is_own = self.gallery.enrolled().recogniser.follows_conversations
        return EngineSpec(self.gallery.engine if is_own else "builtin")

    def _speakers(self) -> EnrolledSpeakers:
        with store.opened(self.path):  # With no index, no engine need be loaded.
            pass
        return self.gallery.for_timelines()

    @contextmanager
    def _searching(self, false_accept: float) -> Iterator[tuple[Tables, Namer]]:
        rule, enrolled, gallery = DecisionRule(false_accept), self._speakers(), self.gallery
        with store.opened(self.path) as tables:
            if (models := tables.models()).fingerprint != enrolled.recogniser.engine.fingerprint:
                raise ArchiveError(
                    f"{self.path} was made with {models.unlike(self._timeline_engine())}. "
                    "Run `earmark index FOLDER` to rebuild it."
                )
            if tables.is_unfinished():
                _log.warning(f"Indexing has not finished, so {self.path} lacks some files.")
            yield tables, Namer(tables, enrolled, rule, enrolled_as(tables, gallery))

    def _example(self, like: Source) -> EnrolledSpeakers:
        recogniser, name = self._speakers().recogniser, source_name(like)
        speech = read_speech(like, _LIKE_SECONDS)
        if speech.seconds < MIN_SPEECH_SECONDS:
            raise NotEnoughSpeechError(f"{name}: there is too little speech in it to search by.")
        return EnrolledSpeakers.of(recogniser, {name: speech})

    def _voice(self, tables: Tables, text: str) -> int:
        """The voice that is meant by text which is not an enrolled name."""
        if voice_number(text) is None:
            raise unknown_speaker(text, self.gallery.enrolled().names)
        return _known_voice(tables, text)


def _known_voice(tables: Tables, text: str) -> int:
    if (number := voice_number(text)) is None:
        raise UnknownSpeakerError(f"{text!r} is not a voice's id, such as voice-3.")
    if not tables.has_voice(number):
        raise UnknownSpeakerError(f"The index has no {voice_id(number)}; see `earmark voices`.")
    return number


def _file(tables: Tables, file_id: int) -> IndexedFile:
    if not (found := tables.file(file_id)):
        raise UnknownFileError(f"The index has no file with the id {file_id}.")
    return found


def _made(folder: AnyPath) -> Path:
    check_folder(folder)
    Path(folder).mkdir(parents=True, exist_ok=True)
    return Path(folder)


def _unless_any(errors: list[AudioError], written: list[Path]) -> list[Path]:
    if errors:
        more = f" {len(errors) - 1:,} more could not be read either." if errors[1:] else ""
        raise AudioError(f"{errors[0]}{more}") from errors[0]
    return written
