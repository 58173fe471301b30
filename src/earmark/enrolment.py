"""Reading clips to enrol, and deciding which of them to keep."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

import numpy as np

from earmark.audio.source import Source, source_name
from earmark.audio.wav import to_pcm16
from earmark.decision.calibration import threshold
from earmark.decision.recogniser import default_recogniser
from earmark.errors import AudioError, EarmarkError, InputError, NotEnoughSpeechError
from earmark.kernels.threads import parallel_map
from earmark.roster import Roster
from earmark.speech.clips import MIN_SPEECH_SECONDS, Speech, read_speech
from earmark.text.names import clean_name, printable

#: For a speaker, over all their clips. Ten seconds or more is much better.
MIN_ENROLMENT_SECONDS = 2.0
MAX_CLIP_SECONDS = 1800
_OTHERS_CHECKED, _SECONDS_CHECKED = 8, 6


@dataclass(frozen=True)
class NewClip:
    source: str
    pcm: bytes


@dataclass(frozen=True)
class Application:
    """The clips offered for one name, and what was wrong with the others."""

    name: str
    clips: tuple[NewClip, ...] = ()
    errors: tuple[EarmarkError, ...] = ()
    repeated: int = 0

    @classmethod
    def read(cls, name: str, sources: Iterable[Source]) -> "Application":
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

    def joining(self, stored: Iterable[bytes]) -> "Application":
        """What is left to add beside the `stored` clips: nothing, if it all comes to too little."""
        known, fresh = set(stored), []
        for clip in self.clips:
            if clip.pcm not in known:
                known.add(clip.pcm)
                fresh.append(clip)
        seconds = sum(Speech.from_pcm(pcm).seconds for pcm in known)
        if fresh and seconds < MIN_ENROLMENT_SECONDS:
            error = _too_little(", ".join(clip.source for clip in fresh), seconds)
            return Application(self.name, (), (*self.errors, error))
        return replace(self, clips=tuple(fresh), repeated=len(self.clips) - len(fresh))


def _too_little(where: str, seconds: float) -> NotEnoughSpeechError:
    return NotEnoughSpeechError(
        f"{where}: found {int(seconds * 10) / 10} s of speech, and enrolling needs "
        f"{MIN_ENROLMENT_SECONDS:g} s. Record a few sentences; 10 s or more works best."
    )


def _read_clip(source: Source) -> NewClip | AudioError:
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


def odd_ones(clips: Sequence[bytes], added: int) -> list[int]:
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
    roster = Roster.of(default_recogniser(), judges)
    is_other = np.array(list(heads))[:, None] != np.array(roster.names)
    scores = np.array([roster.plain_scores(speech).values for speech in heads.values()])
    agrees = ((scores >= threshold(0.01, 1)) & is_other).any(axis=1)
    return [places[i] for i in np.flatnonzero(~agrees)] if agrees.mean() > 0.5 else []
