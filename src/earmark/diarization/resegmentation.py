"""Giving each tenth of a second to a voice.

Embeddings say who is there, but are too long to say exactly when. Within one recording the channel
is constant, which is where the papers' GMMs are strongest: one is fitted to each voice, and a
Viterbi search weighs the frames' likelihoods together with the embeddings' evidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Floats, Ints, Mask, as_float32
from earmark.diarization.frames import SpeechFrames
from earmark.diarization.settings import Settings, to_frames
from earmark.models import Mixture
from earmark.runtime.compiling import kernel
from earmark.runtime.threads import parallel_map, slices

#: Evidence against a voice that nothing else outweighs.
RULED_OUT = -1e3
_FRAMES_PER_COMPONENT = 100


@dataclass(frozen=True, eq=False)
class Evidence:
    """How well each of some spans of speech frames fits each voice."""

    #: [spans, 2], in order.
    spans: Ints
    #: [spans, voices], in the unit of the costs in `Settings`.
    scores: Floats
    #: Whether a span speaks mostly for its middle, as a window does that may straddle two turns.
    tapered: bool = False


def window_evidence(frames: SpeechFrames, centroids: Floats, settings: Settings) -> Evidence:
    cosines = as_float32(frames.embeddings) @ centroids.T
    return Evidence(frames.windows, settings.window_weight * cosines, tapered=True)


def background_model(frames: SpeechFrames, settings: Settings) -> Mixture:
    """A GMM of everybody in the recording."""
    cepstra = _sampled_cepstra(frames, np.arange(len(frames)), settings)
    size = min(settings.gmm_components, 1 + len(cepstra) // _FRAMES_PER_COMPONENT)
    return Mixture.fit(cepstra, size, rounds=5)


def voice_models(
    frames: SpeechFrames, labels: Ints, voices: int, background: Mixture, settings: Settings
) -> list[Mixture]:
    """The background, adapted to the frames that `labels` gives to each voice alone."""
    is_clean = (frames.overlap < settings.unclean_probability) & ~frames.lulls
    own = (np.flatnonzero(is_clean & (labels == voice)) for voice in range(voices))
    return [
        background.adapt(_sampled_cepstra(frames, places, settings), settings.gmm_relevance)
        if len(places)
        else background
        for places in own
    ]


def _sampled_cepstra(frames: SpeechFrames, places: Ints, settings: Settings) -> Floats:
    return as_float32(frames.cepstra[places[:: 1 + len(places) // to_frames(settings.gmm_seconds)]])


def label_frames(
    frames: SpeechFrames,
    allowed: Mask,
    evidence: Sequence[Evidence],
    models: Sequence[Mixture],
    settings: Settings,
) -> Ints:
    """The likeliest voice of each speech frame.

    `allowed` is [channels, voices]: who may be heard where. `models` is empty, or one for each.
    """
    if allowed.shape[1] == 1:
        return np.zeros(len(frames), np.int32)

    def search(part: slice) -> Ints:
        starts, costs = _cells(frames, part, settings)
        scores = np.sum([_spread_over_cells(each, starts, part.stop) for each in evidence], axis=0)
        if models:
            fits = _gmm_scores(frames.cepstra[part], starts - part.start, models, settings)
            scores += settings.gmm_weight * fits
        scores[frames.lulls[starts]] = 0  # Silence speaks for nobody.
        scores[~allowed[frames.channels[starts]]] += RULED_OUT
        return np.repeat(viterbi(as_float32(scores), costs), np.diff(starts, append=part.stop))

    parts = slices(len(frames), to_frames(settings.search_seconds))
    return np.concatenate(parallel_map(search, parts))


def _cells(frames: SpeechFrames, part: slice, settings: Settings) -> tuple[Ints, Floats]:
    """The first frame of each cell, and the cost of a change there. Each break starts a cell."""
    places, is_break = np.arange(part.start, part.stop), frames.breaks[part]
    latest_break = np.maximum.accumulate(np.where(is_break, places, part.start))
    starts = places[(places - latest_break) % to_frames(settings.cell_seconds) == 0]
    is_suggested = frames.breaks[starts] | (frames.overlap[starts] > settings.overlap_probability)
    costs = np.where(is_suggested, settings.suggested_change_cost, settings.change_cost)
    return starts, as_float32(
        costs
        / (
            1
            + _pauses(frames, part)[starts - part.start]
            / to_frames(settings.half_cost_pause_seconds)
        )
    )


def _pauses(frames: SpeechFrames, part: slice) -> Ints:
    """For each frame with sound in it, how many frames without any lie just before it."""
    sounding = np.flatnonzero(~frames.lulls[part])
    pauses = np.zeros(part.stop - part.start, int)
    pauses[sounding[1:]] = np.abs(np.diff(frames.times[part][sounding]) - 1)
    return pauses


def _spread_over_cells(evidence: Evidence, starts: Ints, end: int) -> Floats:
    """[cells, voices]: the mean score of the spans over each cell; 0 where there are none."""
    middles = (starts + np.append(starts[1:], end)) / 2
    cell_spans = np.searchsorted(middles, evidence.spans)
    totals = np.zeros((len(starts), evidence.scores.shape[1]))
    weights = np.full((len(starts), 1), 1e-6)
    for span in np.flatnonzero(cell_spans[:, 1] > cell_spans[:, 0]):
        first, last = cell_spans[span]
        weight = np.hanning(last - first + 2)[1:-1, None] if evidence.tapered else 1.0
        totals[first:last] += weight * evidence.scores[span]
        weights[first:last] += weight
    return as_float32(totals / weights)


def _gmm_scores(
    cepstra: Floats, starts: Ints, models: Sequence[Mixture], settings: Settings
) -> Floats:
    """[cells, voices]: each voice's log-likelihood for a frame, less the best voice's."""
    cepstra = as_float32(cepstra)
    fits = np.stack([np.add.reduceat(model.frame_scores(cepstra), starts) for model in models], 1)
    behind = (fits - fits.max(axis=1, keepdims=True)) / to_frames(settings.cell_seconds)
    limited: Floats = np.maximum(behind, -settings.gmm_limit)
    return limited


@kernel
def viterbi(scores: Floats, costs: Floats) -> Ints:
    """The path through [cells, voices] with the highest total, less `costs[cell]` for a change."""
    cells, voices = scores.shape
    came_from = np.zeros((cells, voices), np.int32)
    totals, leader = np.zeros(voices), 0
    for cell in range(cells):
        changing, previous = totals[leader] - costs[cell], leader
        for voice in range(voices):
            came_from[cell, voice] = voice if totals[voice] >= changing else previous
            totals[voice] = max(totals[voice], changing) + scores[cell, voice]
        for voice in range(voices):
            leader = voice if totals[voice] > totals[leader] else leader
    path = np.zeros(cells, np.int32)
    for cell in range(cells - 1, -1, -1):
        path[cell], leader = leader, came_from[cell, leader]
    return path
