"""An archive's voices as unit vectors, and how high impostors score among them.

No fixed threshold will do. The more voices there are, the nearer the nearest impostor comes, and
children, a language or one studio make whole crowds of people who sound alike. So a score is
judged against the scores just below it, which are impostors'. The top of any list of impostors'
scores thins out about exponentially, whatever the list's length. A score that stands some number
of those exponential *steps* above the fifth highest is therefore as rare in a large archive as in
a small one. The shipped cohort gives the size of a step, and stands in while voices are few.
"""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from earmark.archive.records import Profile
from earmark.archive.tables import Tables
from earmark.arrays import Floats, Ints, as_float32
from earmark.scoring.recogniser import Recogniser

WIDEBAND, NARROWBAND = 0, 1
#: The impostors' level is the score of this rank. Higher ones may be the same person, unlinked.
_RANK = 5
#: Neighbours too may be one person, unlinked, so they are believed only as the archive grows:
#: they can add this many steps for each time that it grows e-fold past `_FEW_VOICES`.
_STEPS_PER_GROWTH, _FEW_VOICES = 2.0, 8
#: A mean of few scores is drawn towards nought, as if there were this many more at nought.
_PRIOR_SCORES = 2
#: Known impostors are taken from this many of a voice's recordings.
_COMPANY_RECORDINGS = 6


@dataclass(frozen=True)
class Yardstick:
    """How the cohort's speakers score against each other in one bandwidth, as cosines."""

    mean: float
    #: A speaker's score of rank `_RANK`, and how far those above it exceed it, on average.
    level: float
    step: float

    @classmethod
    def of(cls, cohort: Floats) -> "Yardstick":
        others = np.sort(cohort @ cohort.T, axis=1)[:, :-1]  # The highest is with oneself.
        levels, above = others[:, -_RANK], others[:, 1 - _RANK :]
        step = float(above.mean() - levels.mean())
        return cls(float(others.mean()), float(levels.mean()), step)

    def lift(self, scores: Floats) -> float:
        """How far some impostors' scores lie above the cohort's, on average, if they do."""
        # One of them is now and then the same person heard as two, so none counts fully.
        excess = np.minimum(scores, self.level + 2 * self.step) - self.mean
        return max(0.0, float(excess.sum()) / (len(scores) + _PRIOR_SCORES))


@dataclass(frozen=True)
class Candidate:
    """A voice that is near a query, in the widest band that they share."""

    voice: int
    band: int
    score: float


@dataclass(frozen=True)
class Surroundings:
    """What impostors score around a query and a candidate, as cosines."""

    #: The cohort's level.
    level: float
    #: How much the archive's other voices raise that level.
    crowding: float
    #: The mean score of the archive's other voices, which one studio lifts.
    archive_lift: float
    #: The same for people who were heard beside either of the two, and so are surely impostors.
    known_lift: float


class VoiceMap:
    """Every voice's centred unit vector in each bandwidth; zeros where it was never heard so."""

    def __init__(self, recogniser: Recogniser, tables: Tables) -> None:
        self._engine, self._cohort = recogniser.network_engine, recogniser.cohort
        self.yardsticks = [Yardstick.of(band) for band in self._cohort]
        self._numbers, recordings, means = tables.profiles(self._cohort.shape[-1])
        self._rows = {voice: row for row, voice in enumerate(self._numbers)}
        self._recordings = np.array(recordings, np.int64)
        self._vectors = self.centred(means)

    def __len__(self) -> int:
        return len(self._rows)

    def centred(self, embeddings: Floats) -> Floats:
        """Stored embeddings, [band, ..., size], as they are scored."""
        centred = np.empty(embeddings.shape, np.float32)
        for band, raw in enumerate(embeddings):
            was_heard = raw.any(axis=-1, keepdims=True)
            centred[band] = self._engine.centred([raw], bool(band))[0] * was_heard
        return centred

    @property
    def archive_share(self) -> float:
        """The share of the impostors who are the archive's. Only those can be taken by mistake."""
        return len(self) / (len(self) + int(self._cohort.shape[1]))

    def steps_for(self, false_accept: float) -> float:
        """How far above the impostors' level the best of them comes, at this rate."""
        return math.log(_RANK * self.archive_share / false_accept)

    def vectors(self, voice: int) -> Floats:
        return self._vectors[:, self._rows[voice]]

    def prevalence(self, voice: int) -> float:
        """How many times as often as the median voice this one is heard; at least 1."""
        counts = self._recordings[self._recordings > 0]
        return max(1.0, float(self._recordings[self._rows[voice]] / np.median(counts)))

    def put(self, voice: int, profile: Profile) -> None:
        if voice not in self._rows:
            self._rows[voice] = len(self._numbers)
            self._numbers.append(voice)
            if (room := len(self._recordings)) < len(self._numbers):
                more = 16 + room // 4  # Growing by a share keeps the copying linear.
                self._recordings = np.pad(self._recordings, (0, more))
                self._vectors = np.pad(self._vectors, ((0, 0), (0, more), (0, 0)))
        row = self._rows[voice]
        self._vectors[:, row] = self.centred(profile.vectors)
        self._recordings[row] = profile.recordings

    def remove(self, voice: int) -> None:
        row = self._rows.pop(voice)
        self._vectors[:, row], self._recordings[row] = 0, 0

    def nearest(self, query: Floats, leaving_out: Collection[int] = ()) -> Iterator[Candidate]:
        """The voices that score above the cohort's level against [band, size], the best first."""
        scores = self._vectors[WIDEBAND] @ query[WIDEBAND]
        # Only a zero vector scores exactly nought: one of the two was heard in calls alone.
        by_telephone = (scores == 0) & (self._recordings > 0)
        if by_telephone.any():
            scores = np.where(by_telephone, self._vectors[NARROWBAND] @ query[NARROWBAND], scores)
        scores[self._rows_of(leaving_out)] = 0
        near = np.flatnonzero(scores > min(each.level for each in self.yardsticks))
        for row in near[np.argsort(-scores[near], kind="stable")].tolist():
            yield Candidate(self._numbers[row], int(by_telephone[row]), float(scores[row]))

    def surroundings(
        self,
        tables: Tables,
        query: Floats,
        candidate: Candidate,
        company: Iterable[Floats] = (),
        own_voice: int | None = None,
    ) -> Surroundings:
        """Measure the impostors of one pair.

        Args:
            query: [band, size], as given to `nearest`.
            company: The same for the people who were heard beside the query.
            own_voice: The query's number, if it is itself on the map.
        """
        band, yardstick = candidate.band, self.yardsticks[candidate.band]
        pair = np.stack([query[band], self.vectors(candidate.voice)[band]])
        in_cohort = pair @ self._cohort[band].T
        in_archive = np.stack([self._vectors[band] @ vector for vector in pair])
        is_other = in_archive[0] != 0
        is_other[self._rows_of([candidate.voice, own_voice])] = False
        in_archive = in_archive[:, is_other]

        # Voices unlike the cohort's score low against it, but no lower against their own kind.
        level = max(_level(in_cohort), yardstick.level)
        crowding = _level(np.concatenate([in_cohort, in_archive], axis=1)) - level
        believed_steps = _STEPS_PER_GROWTH * math.log1p(in_archive.shape[1] / _FEW_VOICES)
        known = [other[band] @ pair[1] for other in company]
        known += [other[band] @ pair[0] for other in self.company(tables, candidate.voice)]
        return Surroundings(
            level,
            crowding=float(np.clip(crowding, 0, believed_steps * yardstick.step)),
            archive_lift=yardstick.lift(in_archive.mean(axis=0)),
            known_lift=yardstick.lift(as_float32([score for score in known if score])),
        )

    def company(self, tables: Tables, voice: int) -> list[Floats]:
        """The vectors of people who were heard beside a voice."""
        others = tables.heard_with(voice, _COMPANY_RECORDINGS)
        return [self.centred(other.vectors) for other in others]

    def _rows_of(self, voices: Iterable[int | None]) -> Ints:
        return np.array([self._rows[v] for v in voices if v is not None and v in self._rows], int)


def _level(scores: Floats) -> float:
    """The score of rank `_RANK` in each row, on average."""
    return float(np.partition(scores, -_RANK, axis=1)[:, -_RANK].mean())
