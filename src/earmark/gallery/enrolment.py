"""Reading clips to enrol, and deciding which of them to keep."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

import numpy as np

from earmark.arrays import Voiceprints
from earmark.audio.source import Source, source_name
from earmark.audio.wav import to_pcm16
from earmark.errors import AudioError, EarmarkError, InputError, NotEnoughSpeechError
from earmark.formats.names import clean_name, printable
from earmark.gallery.records import Records
from earmark.results import Enrolment, Speaker
from earmark.runtime.threads import parallel_map, stream_map
from earmark.scoring.decision import DecisionRule
from earmark.scoring.enrolled import EnrolledSpeakers
from earmark.scoring.recogniser import Recogniser, builtin_recogniser
from earmark.speech.clips import MIN_SPEECH_SECONDS, Speech, read_speech

#: For a speaker, over all their clips. Ten seconds or more is much better.
MIN_ENROLMENT_SECONDS = 2.0
MAX_CLIP_SECONDS = 1800
_OTHERS_CHECKED, _SECONDS_CHECKED, _AGREEING_SHARE = 8, 6, 0.6


@dataclass(frozen=True)
class NewClip:
    source: str
    pcm: bytes


@dataclass(frozen=True)
class PendingEnrolment:
    """The clips offered for one name, and what was wrong with the others."""

    name: str
    clips: tuple[NewClip, ...] = ()
    errors: tuple[EarmarkError, ...] = ()
    repeated: int = 0

    @classmethod
    def read(cls, name: str, sources: Iterable[Source | NewClip]) -> "PendingEnrolment":
        try:
            name = clean_name(name)
        except InputError as error:
            return cls(printable(str(name)), errors=(error,))
        if not (outcomes := parallel_map(_read_clip, sources)):
            return cls(name, errors=(InputError(f"Give at least one recording of {name}."),))
        return cls(
            name,
            tuple(outcome for outcome in outcomes if isinstance(outcome, NewClip)),
            tuple(outcome for outcome in outcomes if isinstance(outcome, AudioError)),
        )

    def joining(self, stored: Iterable[bytes]) -> "PendingEnrolment":
        """What is left to add beside the `stored` clips: nothing, if it all comes to too little."""
        known, fresh = set(stored), []
        for clip in self.clips:
            if clip.pcm not in known:
                known.add(clip.pcm)
                fresh.append(clip)
        seconds = sum(Speech.from_pcm(pcm).seconds for pcm in known)
        if fresh and seconds < MIN_ENROLMENT_SECONDS:
            error = _too_little(", ".join(clip.source for clip in fresh), seconds)
            return PendingEnrolment(self.name, (), (*self.errors, error))
        return replace(self, clips=tuple(fresh), repeated=len(self.clips) - len(fresh))


def _too_little(where: str, seconds: float) -> NotEnoughSpeechError:
    return NotEnoughSpeechError(
        f"{where}: found {int(seconds * 10) / 10} s of speech, and enrolling needs "
        f"{MIN_ENROLMENT_SECONDS:g} s. Record a few sentences; 10 s or more works best."
    )


def _read_clip(source: Source | NewClip) -> NewClip | AudioError:
    if isinstance(source, NewClip):
        return source
    name = source_name(source)
    try:
        speech = read_speech(source, MAX_CLIP_SECONDS)
    except AudioError as error:
        return error
    if speech.seconds < MIN_SPEECH_SECONDS:
        return _too_little(name, speech.seconds)
    if speech.seconds > MAX_CLIP_SECONDS:
        return AudioError(
            f"{name}: a clip can hold {MAX_CLIP_SECONDS // 60} minutes of speech, and one is "
            "plenty. Enrol part of it, with --range."
        )
    # Folders are left out: they can say more about a person than the user means to store.
    return NewClip(printable(PurePath(name).name), to_pcm16(speech.samples).tobytes())


def admit(
    enrolments: Iterable[PendingEnrolment], records: Records, recogniser: Recogniser
) -> Iterator[Enrolment]:
    """Store each pending's new clips and, unless the engine is pooled, the new voiceprint."""

    def examine(
        job: tuple[PendingEnrolment, list[bytes]],
    ) -> tuple[PendingEnrolment, Voiceprints | None, list[int]]:
        pending = job[0].joining(job[1])
        if not pending.clips:
            return pending, None, []
        clips = job[1] + [clip.pcm for clip in pending.clips]
        vector = (
            None
            if recogniser.pooled
            else recogniser.engine.voiceprint(Speech.from_pcm(b"".join(clips)))
        )
        return pending, vector, _odd_ones(clips, len(pending.clips))

    jobs = ((each, list(records.pcm(each.name).values())) for each in enrolments)
    for pending, vector, odd in stream_map(examine, jobs):
        for clip in pending.clips:
            records.add_clip(pending.name, clip.source, clip.pcm)
        if vector is not None:
            records.put_voiceprint(pending.name, vector)
        speaker = next(iter(records.speakers(pending.name)), Speaker("", 0, ()))
        yield Enrolment(
            pending.name,
            added=len(pending.clips),
            repeated=pending.repeated,
            clips=len(speaker.clips),
            speech_seconds=speaker.speech_seconds,
            odd_clips=tuple(speaker.clips[place] for place in odd),
            errors=tuple(map(str, pending.errors)),
        )


def _odd_ones(clips: Sequence[bytes], added: int) -> list[int]:
    """The places of recent clips that sound like none of the others, where most do agree.

    The builtin engine judges, since the gallery's own may have no notion of a stranger.
    """
    if len(clips) < 3:
        return []
    places = range(max(0, len(clips) - added - _OTHERS_CHECKED), len(clips))
    heads: Mapping[str, Speech] = {
        str(place): Speech.from_pcm(clips[place]).head(_SECONDS_CHECKED) for place in places
    }
    judges = dict(list(heads.items())[:: -(-len(heads) // _OTHERS_CHECKED)])
    enrolled = EnrolledSpeakers.of(builtin_recogniser(), judges)
    is_other = np.array(list(heads))[:, None] != np.array(enrolled.names)
    scores = np.array(
        [enrolled.plain_scores(enrolled.probe(speech)).values for speech in heads.values()]
    )
    # One microphone lifts all scores, so agreeing also means scoring nearly as the others do.
    best = np.where(is_other, scores, -np.inf).max(axis=1)
    agrees = best >= max(DecisionRule().threshold(1), _AGREEING_SHARE * float(np.median(best)))
    return [places[i] for i in np.flatnonzero(~agrees)] if agrees.mean() > 0.5 else []
