"""Named voiceprints in memory: where an engine's scores become results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from earmark.arrays import Floats, Ints, Voiceprints, as_float32, unit_length
from earmark.engines.base import Engine, Scorer, Scores, fingerprint_of
from earmark.engines.probe import Probe
from earmark.errors import InputError
from earmark.results import Candidate, Result
from earmark.runtime.threads import parallel_map
from earmark.scoring.decision import DecisionRule, Verdict
from earmark.scoring.normalisation import Normaliser
from earmark.scoring.recogniser import Recogniser
from earmark.speech.clips import Speech


@dataclass(frozen=True)
class Query:
    """What is asked of a voice."""

    rule: DecisionRule = DecisionRule()  # noqa: RUF009  # It is immutable.
    #: How many candidates to list.
    top: int = 5
    #: Ask about this speaker alone. The others still serve as a cohort.
    claimed: str | None = None

    def __post_init__(self) -> None:
        if self.top < 1:
            raise InputError(f"top is {self.top}; ask for at least one candidate.")


@dataclass(frozen=True, eq=False)
class EnrolledSpeakers:
    recogniser: Recogniser
    names: Sequence[str]
    #: A row for each name.
    voiceprints: Voiceprints

    @classmethod
    def of(cls, engine: Engine | Recogniser, voices: Mapping[str, Speech]) -> "EnrolledSpeakers":
        """Enrol `voices` with no gallery file."""
        speeches = list(voices.values())
        if isinstance(engine, Engine):
            engine = Recogniser.prepare(engine, lambda: speeches)
        return cls(engine, list(voices), np.array(parallel_map(engine.engine.voiceprint, speeches)))

    @cached_property
    def scorer(self) -> Scorer:
        return self.recogniser.engine.scorer(self.voiceprints)

    @cached_property
    def _normaliser(self) -> Normaliser | None:
        calibration = self.recogniser.calibration
        if calibration is None:
            return None
        return Normaliser(self.scorer, len(self.names), calibration, self._novelty)

    def _novelty(self, row: int) -> float:
        wideband, narrowband = self._vectors(slice(row, row + 1))[:, 0]
        is_caller = not wideband.any()
        return self.recogniser.novelty[is_caller](narrowband if is_caller else wideband)

    @property
    def voice_vectors(self) -> Floats:
        """[wideband or narrowband, names, size]: centred unit vectors, or zeros, by the network."""
        return self._vectors(slice(None))

    def _vectors(self, rows: slice) -> Floats:
        engine = self.recogniser.network_engine
        stored = [self.voiceprints[rows, engine.columns(band)[0]] for band in (False, True)]
        return unit_length(as_float32(stored)[..., : engine.embedders[0].size(False)])

    @property
    def digest(self) -> str:
        """Equal for sets of speakers that give the same answers."""
        calibration = self.recogniser.calibration
        settings = repr((self.names, calibration and calibration.to_json()))
        return fingerprint_of(settings.encode(), self.voiceprints.tobytes())

    @property
    def needs_telephone(self) -> bool:
        """Whether somebody was enrolled from calls alone, so that probes need telephone vectors."""
        return bool(self.names) and self.scorer.needs_telephone

    def probe(self, speech: Speech) -> Probe:
        """A clip, with no more computed than these speakers need."""
        return self.recogniser.engine.probe(speech, self.needs_telephone)

    def plain_scores(self, probe: Probe) -> Scores:
        """One for each name: standard scores if calibrated, else the engine's own."""
        scores = self.scorer(probe)
        if (calibration := self.recogniser.calibration) is None:
            return scores
        return replace(scores, values=calibration.standardise(scores, probe.seconds))

    def scores(self, probe: Probe, claimed: str | None = None) -> Scores:
        """`plain_scores`, less what the channel and the gallery show of impostors."""
        return self._normalised(self.plain_scores(probe), probe, claimed)

    def _normalised(self, scores: Scores, probe: Probe, claimed: str | None = None) -> Scores:
        """`scores`, from the `plain_scores` of the same probe."""
        if self._normaliser is None:
            return scores
        row = None if claimed is None else self.names.index(claimed)
        return Scores(self._normaliser(scores, probe, row), scores.narrowband, scores.values)

    def scores_beside(self, probe: Probe, name: str) -> Floats:
        """`scores` for a clip of `name`, as if they were not enrolled. Their own is -inf."""
        plain, row = self.plain_scores(probe), self.names.index(name)
        plain.values[row] = 0  # What any impostor would score.
        values = self._normalised(plain, probe).values
        values[row] = -np.inf
        return values

    def result(self, scores: Scores, seconds: float, query: Query, file: str = "") -> Result:
        """The answer for one voice with these `scores`."""
        return self._results([scores], [seconds], query, file)[0]

    def name_voices(self, probes: Sequence[Probe], query: Query, file: str = "") -> list[Result]:
        """Judge the different voices of one recording together. No audio is needed."""
        if not probes:
            return []
        scores = [self.scores(probe, query.claimed) for probe in probes]
        return self._results(scores, [probe.seconds for probe in probes], query, file)

    def _results(
        self, scores: Sequence[Scores], seconds: Sequence[float], query: Query, file: str
    ) -> list[Result]:
        rule = query.rule if self.recogniser.calibration else DecisionRule(closed_set=True)
        claimed = np.array([self.names.index(query.claimed)]) if query.claimed else None
        table = np.array([each.values for each in scores])
        verdicts = rule.decide(table if claimed is None else table[:, claimed])

        def result(own: Scores, length: float, verdict: Verdict) -> Result:
            listed = _best_first(own.values, query.top) if claimed is None else claimed
            candidates = self._candidates(own, length, listed)
            speaker = None if verdict.decision == "unknown" else candidates[0].speaker
            return Result(
                file, verdict.decision, speaker, round(length, 2), candidates, verdict.threshold
            )

        return list(map(result, scores, seconds, verdicts))

    def _candidates(self, scores: Scores, seconds: float, rows: Ints) -> tuple[Candidate, ...]:
        listed = Scores(scores.values[rows], scores.narrowband[rows], scores.plain[rows])
        calibration = self.recogniser.calibration
        llrs = calibration.llrs(listed, seconds) if calibration else None
        return tuple(
            Candidate(
                self.names[row],
                round(float(listed.values[place]), 5),
                None if llrs is None else round(float(llrs[place]), 3),
            )
            for place, row in enumerate(rows.tolist())
        )


def _best_first(values: Floats, top: int) -> Ints:
    """The places of the `top` highest values. Ties go to the earlier."""
    best = np.argpartition(-values, top - 1)[:top] if top < len(values) else np.arange(len(values))
    return np.asarray(best[np.lexsort((best, -values[best]))])
