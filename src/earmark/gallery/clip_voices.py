"""Judging a clip that may hold more than one voice, such as a command over a television."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from earmark.arrays import Floats
from earmark.diarization import clips
from earmark.diarization.clips import CAUTION, SUSPICION, Tally
from earmark.engines.base import Scores
from earmark.engines.probe import Probe
from earmark.results import Result
from earmark.runtime.threads import stream_map
from earmark.scoring.enrolled import EnrolledSpeakers, Query
from earmark.scoring.recogniser import builtin_recogniser
from earmark.speech.clips import MIN_SPEECH_SECONDS, Speech

#: A claim holds only if this much of the speech is that person's.
NEARLY_ALL = 0.8
#: Once one voice has a name, another is the same person if it scores this for the name, and its
#: plain score is this share of the first one's. The windows alone split too many single voices.
_SAME_PERSON_SCORE, _SAME_PERSON_SHARE = 1.5, 0.55
_MOST_VOICES = 16
#: Closer looks at a brief voice overlap, so all of them count as about this many tries.
_LOOKS_AS_TRIES = 2.5
#: A sound that may not be speech is held to a rate this many times stricter.
_FAINT_TRIES = 1000


@dataclass(frozen=True, eq=False)
class ClipVoice:
    seconds: float
    scores: Scores
    #: None where the clip was not looked at in windows.
    tally: Tally | None = None
    #: How many tries at a name its scores are the best of.
    tries: float = 1

    @classmethod
    def of(cls, probe: Probe, enrolled: EnrolledSpeakers, claimed: str | None) -> "ClipVoice":
        return cls(probe.seconds, enrolled.scores(probe, claimed))

    def __add__(self, other: "ClipVoice") -> "ClipVoice":
        seconds = self.seconds + other.seconds

        def mean(own: Floats, theirs: Floats) -> Floats:
            return own + (theirs - own) * (other.seconds / seconds)

        return ClipVoice(
            seconds,
            replace(
                self.scores,
                values=mean(self.scores.values, other.scores.values),
                unnormalised=mean(self.scores.plain, other.scores.plain),
            ),
            self.tally + other.tally if self.tally and other.tally else None,
            max(self.tries, other.tries),
        )


def judge(enrolled: EnrolledSpeakers, pieces: Iterable[Speech], query: Query, file: str) -> Result:
    """The enrolled person who speaks most in consecutive pieces of speech, in flat memory."""

    def hear(piece: Speech) -> tuple[float, list[ClipVoice]]:
        # Where the closest name is always given, no score could keep a noise from being named.
        if piece.is_faint and (query.rule.closed_set or not enrolled.recogniser.calibration):
            return 0.0, []
        return piece.seconds, _voices_in(piece, enrolled, query.claimed)

    seconds, voices = 0.0, list[ClipVoice]()
    for length, heard in stream_map(hear, pieces):
        seconds += length
        voices = _joined(voices, heard)
    if not voices:
        return Result(file, "not_enough_speech", None, round(seconds, 2))
    return replace(_verdict(enrolled, voices, query, file), speech_seconds=round(seconds, 2))


def _voices_in(speech: Speech, enrolled: EnrolledSpeakers, claimed: str | None) -> list[ClipVoice]:
    if speech.seconds < MIN_SPEECH_SECONDS:
        return []
    recogniser = enrolled.recogniser
    if speech.is_faint:
        return [
            replace(ClipVoice.of(enrolled.probe(speech), enrolled, claimed), tries=_FAINT_TRIES)
        ]
    if speech.seconds < clips.SHORTEST_SECONDS or not recogniser.calibration:
        return [ClipVoice.of(enrolled.probe(speech), enrolled, claimed)]
    has_network = recogniser.follows_conversations
    engine = (recogniser if has_network else builtin_recogniser()).network_engine
    windows = clips.windows_of(speech, engine)

    def heard(own: Sequence[clips.Window]) -> ClipVoice:
        part, embedding = clips.speech_of(own, speech)
        if not has_network:
            return ClipVoice.of(enrolled.probe(part), enrolled, claimed)
        probe = engine.probe(part, enrolled.needs_telephone, embedding, speech.narrowband)
        return ClipVoice.of(probe, enrolled, claimed)

    def voice(own: list[clips.Window]) -> ClipVoice:
        rest = [window for window in windows if window not in own]
        # A claim needs nearly all of the speech, so a brief voice cannot help it.
        looks = [] if claimed else clips.closer_looks(own, rest, speech, engine)
        tried = [heard(own), *(heard([window]) for window in looks)]
        best = max(tried, key=lambda each: float(each.scores.values.max()))
        tries = _LOOKS_AS_TRIES if looks else 1
        return replace(best, seconds=clips.seconds_of(own), tally=Tally.of(own), tries=tries)

    return [voice(own) for own in clips.group_by_voice(windows, CAUTION if claimed else SUSPICION)]


def _joined(earlier: Sequence[ClipVoice], heard: Sequence[ClipVoice]) -> list[ClipVoice]:
    """Each voice of the latest piece joins the earlier voice that it is, if there is one."""
    voices = list(earlier)
    for voice in heard:
        place = _same_voice(voices[: len(earlier)], voice, must=len(voices) >= _MOST_VOICES)
        if place is None:
            voices.append(voice)
        else:
            voices[place] += voice
    return voices


def _same_voice(known: Sequence[ClipVoice], voice: ClipVoice, must: bool) -> int | None:
    tallies = [each.tally for each in known if each.tally]
    if not (tally := voice.tally) or not tallies:
        return 0 if known else None
    nearest = max(range(len(tallies)), key=lambda place: tally.ratio(tallies[place]))
    return None if tally.is_another_voice(tallies[nearest], SUSPICION) and not must else nearest


def _verdict(
    enrolled: EnrolledSpeakers, voices: Sequence[ClipVoice], query: Query, file: str
) -> Result:
    total = sum(voice.seconds for voice in voices)

    def result_of(voice: ClipVoice) -> Result:
        # The rate is for the whole query. Half is shared out by time, and half evenly.
        rule = query.rule.shared_among(2 * voice.tries / (voice.seconds / total + 1 / len(voices)))
        return enrolled.result(voice.scores, voice.seconds, replace(query, rule=rule), file)

    results = [result_of(voice) for voice in voices]
    if len(voices) == 1:
        return replace(results[0], speaker_share=1.0) if results[0].speaker else results[0]
    named = [
        (_seconds_of(enrolled, result, voices, results), voice.seconds, result)
        for voice, result in zip(voices, results, strict=True)
        if result.speaker
    ]
    if not named:
        return max(results, key=lambda result: result.candidates[0].score - (result.threshold or 0))
    seconds, _, result = max(named, key=lambda each: each[:2])
    result = replace(result, speaker_share=round(seconds / total, 2))
    if query.claimed and seconds < NEARLY_ALL * total:
        return replace(result, decision="unknown", speaker=None)
    return result


def _seconds_of(
    enrolled: EnrolledSpeakers,
    named: Result,
    voices: Sequence[ClipVoice],
    results: Sequence[Result],
) -> float:
    """How long the person in a result speaks, over all the voices that are theirs."""
    row = enrolled.names.index(name := named.candidates[0].speaker)
    least_plain = _SAME_PERSON_SHARE * max(float(voice.scores.plain[row]) for voice in voices)

    def is_theirs(voice: ClipVoice, result: Result) -> bool:
        is_alike = (
            voice.scores.values[row] >= _SAME_PERSON_SCORE
            and voice.scores.plain[row] >= least_plain
        )
        return result.candidates[0].speaker == name and (
            result.decision == "closest" or bool(is_alike)
        )

    pairs = zip(voices, results, strict=True)
    return sum(voice.seconds for voice, each in pairs if each is named or is_theirs(voice, each))
