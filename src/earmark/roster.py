"""Named voiceprints in memory: where an engine's scores become a decision."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from earmark.arrays import Voiceprints
from earmark.audio.source import Source, several, source_name
from earmark.decision.calibration import check_rate, threshold
from earmark.decision.normalisation import against_rivals
from earmark.decision.recogniser import Recogniser
from earmark.engines.base import Engine, Scorer, Scores, fingerprint_of
from earmark.engines.catalogue import DEFAULT_ENGINE, EngineSpec
from earmark.errors import AudioError, InputError, NotCalibratedError
from earmark.kernels.threads import parallel_map, stream_map
from earmark.results import DEFAULT_FALSE_ACCEPT, Candidate, Progress, Result, no_progress, reported
from earmark.speech.clips import MIN_SPEECH_SECONDS, Speech, read_speech, speech_pieces

_COMPARED_SECONDS = 300


@dataclass(frozen=True)
class Question:
    """How to decide: how many candidates to list, and how rarely to name a stranger."""

    top: int = 5
    false_accept: float = DEFAULT_FALSE_ACCEPT
    closed_set: bool = False
    #: Ask about this speaker alone. The others still serve as a cohort.
    claimed: str | None = None

    def __post_init__(self) -> None:
        check_rate(self.false_accept)
        if self.top < 1:
            raise InputError(f"top is {self.top}; ask for at least one candidate.")


@dataclass(frozen=True, eq=False)
class Roster:
    recogniser: Recogniser
    names: Sequence[str]
    voiceprints: Voiceprints

    @classmethod
    def of(cls, engine: Engine | Recogniser, voices: Mapping[str, Speech]) -> "Roster":
        """Enrol `voices` with no gallery file."""
        speeches = list(voices.values())
        ready = (
            engine
            if isinstance(engine, Recogniser)
            else Recogniser.prepare(engine, lambda: speeches)
        )
        return cls(ready, list(voices), np.array(parallel_map(ready.engine.voiceprint, speeches)))

    @cached_property
    def _scorer(self) -> Scorer:
        return self.recogniser.engine.scorer(self.voiceprints)

    @property
    def digest(self) -> str:
        """Equal for rosters that give the same answers."""
        calibration = self.recogniser.calibration
        settings = repr((self.names, calibration and calibration.to_json()))
        return fingerprint_of(settings.encode(), self.voiceprints.tobytes())

    def require_calibration(self) -> None:
        if self.recogniser.calibration is None:
            raise NotCalibratedError(
                "This engine ranks speakers, but cannot tell a stranger from them until it is "
                "calibrated. Run `earmark calibrate CORPUS`, or use the builtin engine."
            )

    def plain_scores(self, speech: Speech) -> Scores:
        """One for each name: standard scores if calibrated, else the engine's own."""
        scores = self._scorer(speech)
        if (calibration := self.recogniser.calibration) is None:
            return scores
        return replace(scores, values=calibration.standardise(scores, speech.seconds))

    def scores(self, speech: Speech) -> Scores:
        """`plain_scores`, corrected by how the clip scores against the rest of the roster."""
        scores = self.plain_scores(speech)
        if (calibration := self.recogniser.calibration) is None:
            return scores
        return replace(scores, values=against_rivals(scores.values, calibration))

    def identify(self, source: Source, question: Question) -> Result:
        return self.decide(speech_pieces(source), question, source_name(source))

    def identify_many(
        self, audio: Iterable[Source], question: Question, progress: Progress = no_progress
    ) -> Iterator[Result]:
        """On all cores, in order. A bad file gives an `error` result."""
        sources = several(audio)
        total = len(sources) if isinstance(sources, Sized) else None

        def answer(source: Source) -> Result:
            try:
                # A lone file may be hours long, so it reports its own progress.
                pieces = speech_pieces(source, progress if total == 1 else no_progress)
                return self.decide(pieces, question, source_name(source))
            except AudioError as error:
                return Result(source_name(source), "error", error=str(error))

        return reported(stream_map(answer, sources, ahead=16), progress, total)

    def decide(self, pieces: Iterable[Speech], question: Question, file: str = "") -> Result:
        """Judge one voice, given as consecutive pieces of its speech."""

        def judge(piece: Speech) -> tuple[float, Scores | None]:
            is_enough = piece.seconds >= MIN_SPEECH_SECONDS
            return piece.seconds, self.scores(piece) if is_enough else None

        seconds, mean = 0.0, None
        for length, scores in stream_map(judge, pieces):
            seconds += length
            if mean and scores:
                scores = replace(
                    scores, values=mean.values + (scores.values - mean.values) * length / seconds
                )
            mean = scores or mean
        if mean is None:
            return Result(file, "not_enough_speech", None, round(seconds, 2))
        candidates = self._rank(mean, seconds, question)
        result = Result(file, "closest", candidates[0].speaker, round(seconds, 2), candidates)
        if question.closed_set or self.recogniser.calibration is None:
            return result
        needed = round(
            threshold(question.false_accept, 1 if question.claimed else len(self.names)), 4
        )
        if candidates[0].score >= needed:
            return replace(result, decision="match", threshold=needed)
        return replace(result, decision="unknown", speaker=None, threshold=needed)

    def _rank(self, scores: Scores, seconds: float, question: Question) -> tuple[Candidate, ...]:
        values, top = scores.values, question.top
        best = (
            np.argpartition(-values, top - 1)[:top] if top < len(values) else np.arange(len(values))
        )
        if question.claimed:
            best = np.array([self.names.index(question.claimed)])
        best = best[np.lexsort((best, -values[best]))]
        calibration = self.recogniser.calibration
        ranked = Scores(values[best], scores.narrowband[best])
        llrs = calibration.llrs(ranked, seconds) if calibration else None
        return tuple(
            Candidate(
                self.names[index],
                round(score, 5),
                None if llrs is None else round(float(llrs[place]), 3),
            )
            for place, (index, score) in enumerate(
                zip(best.tolist(), ranked.values.tolist(), strict=True)
            )
        )


def compare(
    first: Source,
    second: Source,
    *,
    engine: str | Recogniser = DEFAULT_ENGINE,
    false_accept: float = DEFAULT_FALSE_ACCEPT,
) -> Result:
    """Whether two recordings hold one voice: `match` or `unknown`. Their order does not matter.

    The one with more speech is enrolled. The result is about the other, with the first's name
    as the candidate.
    """
    question = Question(false_accept=false_accept)
    heard = [(read_speech(s, _COMPARED_SECONDS), source_name(s)) for s in (first, second)]
    heard.sort(key=lambda pair: (pair[0].seconds, float(np.abs(pair[0].samples).sum())))
    (test, test_name), (known, known_name) = heard
    ready = Recogniser.prepare(EngineSpec.of(engine).load()) if isinstance(engine, str) else engine
    Roster(ready, [], np.zeros((0, 0))).require_calibration()
    if test.seconds < MIN_SPEECH_SECONDS:
        return Result(test_name, "not_enough_speech", None, round(test.seconds, 2))
    return Roster.of(ready, {known_name: known}).decide(test.pieces(20), question, test_name)
