"""Reading clips to enrol, and deciding which of them to keep."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from earmark.arrays import Floats
from earmark.audio.source import Source, source_name
from earmark.audio.wav import to_pcm16
from earmark.errors import (
    AudioError,
    EarmarkError,
    InputError,
    NotEnoughSpeechError,
    WrongVoiceError,
)
from earmark.formats.names import clean_name, printable
from earmark.formats.times import clock
from earmark.gallery import vetting
from earmark.runtime.threads import parallel_map
from earmark.scoring.recogniser import Recogniser, builtin_recogniser
from earmark.speech.clips import MIN_SPEECH_SECONDS, Speech, read_timed_speech

#: For a speaker, over all their clips. Ten seconds or more is much better.
MIN_ENROLMENT_SECONDS = 2.0
MAX_CLIP_SECONDS = 1800
_LISTED_STRETCHES = 4
_INSIST = "To enrol it anyway, give --force."


@dataclass(frozen=True, eq=False)
class NewClip:
    source: str
    pcm: bytes
    #: When each 20 ms of it was heard in its recording, in seconds. A backup's clips have no
    #: times, and are taken as they are: they were enrolled before.
    times: Floats | None = None

    @property
    def speech(self) -> Speech:
        return Speech.from_pcm(self.pcm)


@dataclass(frozen=True)
class PendingEnrolment:
    """The clips offered for one name, and what was wrong with the others."""

    name: str
    clips: tuple[NewClip, ...] = ()
    errors: tuple[EarmarkError, ...] = ()
    repeated: int = 0
    #: Whether its voices have been checked.
    is_vetted: bool = False
    #: Clips that are kept, though they may be somebody else.
    odd: tuple[NewClip, ...] = ()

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
        repeated = self.repeated + len(self.clips) - len(fresh)
        return replace(self, clips=tuple(fresh), repeated=repeated)

    def without_others_clips(self, owners: Sequence[Sequence[str]]) -> "PendingEnrolment":
        """`owners` has, for each clip, the names that it is enrolled under already."""
        return self._refusing(
            {
                clip: f"this very clip is enrolled as {others[0]}. If they are one person, enrol "
                f"it under that name, or rename them. {_INSIST}"
                for clip, names in zip(self.clips, owners, strict=True)
                if clip.times is not None and self.name not in names and (others := list(names))
            }
        )

    def vetted(self, stored: Sequence[bytes], judge: Recogniser, force: bool) -> "PendingEnrolment":
        """`joining`, less the clips that hold two voices or somebody else's."""
        pending = self.joining(stored)
        if self.is_vetted:
            return pending
        checked = [clip for clip in pending.clips if clip.times is not None]
        found = parallel_map(lambda clip: vetting.voices_in(clip.speech, judge), checked)
        faults = {
            c: _several_voices(c, each) for c, each in zip(checked, found, strict=True) if each
        }
        single = [clip for clip in checked if clip not in faults]
        references = [Speech.from_pcm(pcm) for pcm in stored] if single else []
        agreement = vetting.agreement(references, [clip.speech for clip in single], judge)
        odd = tuple(single[place] for place in agreement.odd)
        for place in agreement.strangers:
            faults[single[place]] = (
                f"this sounds like somebody other than {self.name}'s other clips. {_INSIST}"
            )
        if force:
            return replace(pending, is_vetted=True, odd=(*odd, *faults))
        return replace(pending._refusing(faults).joining(stored), is_vetted=True, odd=odd)

    def _refusing(self, faults: dict[NewClip, str]) -> "PendingEnrolment":
        errors = (WrongVoiceError(f"{clip.source}: {fault}") for clip, fault in faults.items())
        kept = tuple(clip for clip in self.clips if clip not in faults)
        return replace(self, clips=kept, errors=(*self.errors, *errors))


def _too_little(where: str, seconds: float) -> NotEnoughSpeechError:
    return NotEnoughSpeechError(
        f"{where}: found {int(seconds * 10) / 10} s of speech, and enrolling needs "
        f"{MIN_ENROLMENT_SECONDS:g} s. Record a few sentences; 10 s or more works best."
    )


def _several_voices(clip: NewClip, voices: list[list[tuple[float, float]]]) -> str:
    assert clip.times is not None
    times, frame_seconds = clip.times, clip.speech.seconds / len(clip.times)

    def heard_at(speech_seconds: float) -> str:
        frame = min(round(speech_seconds / frame_seconds), len(times) - 1)
        return clock(round(float(times[frame])))[:-4].removeprefix("00:").removeprefix("0")

    def listed(stretches: list[tuple[float, float]]) -> str:
        ranges = [f"{heard_at(start)}-{heard_at(end - frame_seconds)}" for start, end in stretches]
        return ", ".join(ranges[:_LISTED_STRETCHES]) + " and more" * (
            len(ranges) > _LISTED_STRETCHES
        )

    return (
        f"this holds {len(voices)} voices: one at {'; another at '.join(map(listed, voices))}. "
        f"Enrol one person's part, with --range. {_INSIST}"
    )


def _read_clip(source: Source | NewClip) -> NewClip | AudioError:
    if isinstance(source, NewClip):
        return source
    name = source_name(source)
    try:
        speech, times = read_timed_speech(source, MAX_CLIP_SECONDS)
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
    return NewClip(printable(PurePath(name).name), to_pcm16(speech.samples).tobytes(), times)


def judge_for(recogniser: Recogniser) -> Recogniser:
    """The gallery's own engine, unless it has no network or no notion of a stranger."""
    return recogniser if recogniser.follows_conversations else builtin_recogniser()
