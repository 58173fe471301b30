"""Calibrating a network on a cohort of strangers, heard apart, in shared rooms and on shared lines.

Only impostors' scores are needed, so every speaker is both enrolled and tried against the rest.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Arrays, Floats, Mask, as_float32
from earmark.assets import ASSETS
from earmark.audio.channels import Room, through_telephone
from earmark.audio.decode import read_audio
from earmark.audio.signal import SPEECH_RATE, Audio
from earmark.engines.cosine import CosineEngine
from earmark.engines.probe import Probe
from earmark.runtime.cosines import to_bytes
from earmark.runtime.threads import parallel_map
from earmark.scoring.calibration import SECONDS, BandStatistics, Calibration
from earmark.scoring.evidence import reliability, sharing
from earmark.scoring.fitting import fit_tail
from earmark.speech.clips import Speech

#: Each speaker gives three pieces of this length.
PIECE_SECONDS = 2.5
_SHORT_SECONDS = 1.0
#: So many neighbours in the cohort share a room, and a line.
_HOUSEHOLD = 5


@dataclass(frozen=True, eq=False)
class Hearing:
    """One speaker in one bandwidth: on a channel of their own, and on their household's."""

    apart: Probe
    together: Probe
    #: The first of each household also gives a short clip.
    short: Probe | None

    @property
    def whole(self) -> Probe:
        return Probe.mean([self.apart, self.together])


def shipped_cohort() -> list[Speech]:
    files = sorted((ASSETS / "cohort").glob("*.opus"))
    return parallel_map(lambda file: Speech(read_audio(file).samples), files)


def hear(engine: CosineEngine, cohort: Sequence[Speech]) -> list[list[Hearing]]:
    """[wideband or narrowband][speaker]. Nearly all of a calibration's time is spent here."""

    def hearing(apart: Audio, together: Audio, speaker: int) -> Hearing:
        own = Speech(apart.samples)
        short = None if speaker % _HOUSEHOLD else engine.probe(own.head(_SHORT_SECONDS))
        return Hearing(engine.probe(own), engine.probe(Speech(together.samples)), short)

    def in_both_bands(speaker: int) -> tuple[Hearing, Hearing]:
        speech = cohort[speaker].head(3 * PIECE_SECONDS)
        first, second, third = (piece.audio for piece in speech.pieces(speech.seconds / 3))
        own, household = np.random.default_rng([0, speaker]), speaker // _HOUSEHOLD
        room = Room.random(SPEECH_RATE, np.random.default_rng([1, household]))
        shared_line = through_telephone(first, np.random.default_rng([2, household]))
        return (
            hearing(first, room(second, own), speaker),
            hearing(through_telephone(third, own), shared_line, speaker),
        )

    heard = parallel_map(in_both_bands, range(len(cohort)))
    return [[each[band] for each in heard] for band in (0, 1)]


def background_of(
    engine: CosineEngine, heard: Sequence[Sequence[Hearing]], centres: Floats | None = None
) -> Arrays:
    """The `centres` to remove, by default the cohort's own, and each speaker's centred vector."""
    if centres is None:
        pieces = [[p.vectors[0] for h in band for p in (h.apart, h.together)] for band in heard]
        centres = as_float32(np.mean(pieces, axis=1))
    engine = engine.using({"centres": centres})
    vectors = [
        [to_bytes(engine.centred(each.whole.vectors, bool(band))[0]) for each in heard[band]]
        for band in (0, 1)
    ]
    return {"centres": centres, "cohort": np.array(vectors)[..., : centres.shape[1]]}


def fit_cohort(
    engine: CosineEngine, heard: Sequence[Sequence[Hearing]], impostors: Mask | None = None
) -> Calibration:
    """`impostors[i, j]` says whether those two may be tried against each other; by default, all."""
    households = np.arange(len(heard[0])) // _HOUSEHOLD
    allowed = ~np.eye(len(households), dtype=bool) & (True if impostors is None else impostors)
    housemates = households[:, None] == households
    wide, narrow = (
        _fit_band(engine, b, allowed & ~housemates, allowed & housemates) for b in heard
    )
    return Calibration(
        [wide.location, narrow.location], [wide.scale, narrow.scale], bands=(wide.band, narrow.band)
    )


@dataclass(frozen=True)
class _BandFit:
    location: list[float]
    scale: list[float]
    band: BandStatistics


def _trials(
    engine: CosineEngine,
    enrolments: Sequence[Sequence[Probe]],
    probes: Sequence[Probe | None],
    pairs: Mask,
) -> tuple[Floats, Floats]:
    """The score of each of the `pairs` of [probe, enrolment], and their `sharing`."""
    voiceprints = [
        engine.voiceprint_of(own, [p.channel for p in own[:1] if p.channel]) for own in enrolments
    ]
    scorer, scores, shares = engine.scorer(np.array(voiceprints)), [], []
    for probe, rows in zip(probes, map(np.flatnonzero, pairs), strict=True):
        if probe:
            scores.append(scorer(probe).values[rows])
            shares.append(sharing(scorer, probe, rows))
    return np.concatenate(scores), np.concatenate(shares)


def _fit_band(
    engine: CosineEngine, heard: Sequence[Hearing], apart: Mask, together: Mask
) -> _BandFit:
    lift, spread = _shared_channel(engine, [each.together for each in heard], apart, together)
    enrolments = [(each.apart, each.together) for each in heard]

    def unshared(probes: list[Probe | None], seconds: float) -> Floats:
        """Some strangers' channels are alike by chance. What that adds is allowed for later."""
        scores, shares = _trials(engine, enrolments, probes, apart)
        if heard[0].apart.narrowband:  # All lines count as shared, so chance plays no part.
            return scores
        return scores - lift * shares * reliability(seconds) * reliability(2 * PIECE_SECONDS)

    lengths = (_SHORT_SECONDS, PIECE_SECONDS, 2 * PIECE_SECONDS)
    clips = zip(*((each.short, each.apart, each.whole) for each in heard), strict=True)
    by_length = [unshared(list(each), length) for each, length in zip(clips, lengths, strict=True)]
    # Few short clips are heard, so all lengths take the shape of their tail from the pieces.
    location, scale = fit_tail(pieces := by_length[1])
    mean, deviation = (float(pieces.mean()) - location) / scale, float(pieces.std()) / scale
    scales = np.array([each.std() for each in by_length]) / deviation
    locations = np.array([each.mean() for each in by_length]) - mean * scales
    return _BandFit(
        np.interp(np.log(SECONDS), np.log(lengths), locations).tolist(),
        np.interp(np.log(SECONDS), np.log(lengths), scales).tolist(),
        BandStatistics(mean, lift, spread),
    )


def _shared_channel(
    engine: CosineEngine, probes: Sequence[Probe], apart: Mask, together: Mask
) -> tuple[float, float]:
    """The lift and spread of housemates' scores, weighted by how surely they share a channel."""
    enrolments = [[probe] for probe in probes]
    others, _ = _trials(engine, enrolments, probes, apart)
    scores, shares = _trials(engine, enrolments, probes, together)
    weight = max(float(shares @ shares), 1e-9)
    lift = float(shares @ (scores - others.mean())) / weight
    variance = float(shares**2 @ (scores - others.mean() - lift * shares) ** 2) / weight
    spread = math.sqrt(variance / float(others.var()))
    return max(0.0, lift) / reliability(PIECE_SECONDS) ** 2, max(1.0, spread)
