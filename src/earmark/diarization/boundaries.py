"""Giving each tenth of a second to a voice.

Windows say who is there, but are too long to say exactly when. Within one recording the channel
is constant, which is where the papers' GMMs are strongest: one is fitted to each voice, and a
Viterbi search weighs the frames' likelihoods together with the windows' evidence.
"""

import numpy as np

from earmark.arrays import Floats, Ints, as_float32
from earmark.diarization.track import Stretch
from earmark.models import Mixture
from earmark.runtime.compiling import kernel
from earmark.runtime.threads import parallel_map, slices

_CELL_FRAMES = 5
_CELLS_AT_ONCE = 6000
_COMPONENTS, _RELEVANCE, _FITTED_FRAMES = 32, 16.0, 12000
_WINDOW_WEIGHT, _GMM_WEIGHT = 10.0, 1.0
#: No cell's likelihood counts against a voice by more than this, a frame.
_GMM_LIMIT = 4.0
_CHANGE_COST, _CHANGE_COST_AT_PAUSE = 8.0, 4.0


def label_frames(stretch: Stretch, voices: Floats) -> Ints:
    """The index of the voice of each speech frame."""
    frames = len(stretch.times)
    if len(voices) == 1:
        return np.zeros(frames, np.int32)
    parts = slices(frames, _CELL_FRAMES * _CELLS_AT_ONCE)

    def search(models: list[Mixture]) -> Ints:
        return np.concatenate(
            parallel_map(lambda part: _search(stretch, part, voices, models), parts)
        )

    def sample(places: Ints) -> Floats:
        return as_float32(stretch.cepstra[places[:: 1 + len(places) // _FITTED_FRAMES]])

    labels = search([])
    everybody = sample(np.arange(frames))
    world = Mixture.fit(everybody, min(_COMPONENTS, 1 + len(everybody) // 100), rounds=5)
    own = (np.flatnonzero(labels == voice) for voice in range(len(voices)))
    return search(
        [world.adapt(sample(places), _RELEVANCE) if len(places) else world for places in own]
    )


def _search(stretch: Stretch, part: slice, voices: Floats, models: list[Mixture]) -> Ints:
    starts = np.arange(0, part.stop - part.start, _CELL_FRAMES)
    evidence = _WINDOW_WEIGHT * _window_evidence(stretch, part, len(starts), voices)
    if models:
        cepstra = as_float32(stretch.cepstra[part])
        fits = np.stack(
            [np.add.reduceat(model.frame_scores(cepstra), starts) for model in models], 1
        )
        fits = (fits - fits.max(axis=1, keepdims=True)) / _CELL_FRAMES
        evidence += _GMM_WEIGHT * np.maximum(fits, -_GMM_LIMIT)
    times = stretch.times[part]
    # A pause counts for the cell boundary nearest to it, and the change is then moved onto it.
    pauses = np.flatnonzero(np.diff(times) > 1) + 1
    nearest = np.minimum(np.round(pauses / _CELL_FRAMES).astype(int), len(starts) - 1)
    costs = np.full(len(starts), _CHANGE_COST, np.float32)
    costs[nearest] = _CHANGE_COST_AT_PAUSE
    starts[nearest[nearest > 0]] = pauses[nearest > 0]
    return np.repeat(_viterbi(as_float32(evidence), costs), np.diff(starts, append=len(times)))


def _window_evidence(stretch: Stretch, part: slice, cells: int, voices: Floats) -> Floats:
    """[cells, voices]: the similarity of the windows over each cell, middles counting most."""
    first = np.searchsorted(stretch.windows[:, 1], part.start, "right")
    inside = slice(first, np.searchsorted(stretch.windows[:, 0], part.stop))
    spans = np.clip(
        (stretch.windows[inside] - part.start + _CELL_FRAMES // 2) // _CELL_FRAMES, 0, cells
    )
    totals, weights = np.zeros((cells, len(voices))), np.full((cells, 1), 1e-6)
    for (start, end), similarity in zip(
        spans, as_float32(stretch.vectors[inside]) @ voices.T, strict=True
    ):
        taper = np.hanning(end - start + 2)[1:-1, None]
        totals[start:end] += taper * similarity
        weights[start:end] += taper
    return as_float32(totals / weights)


@kernel
def _viterbi(evidence: Floats, costs: Floats) -> Ints:
    cells, voices = evidence.shape
    came_from = np.zeros((cells, voices), np.int32)
    totals, leader = np.zeros(voices), 0
    for cell in range(cells):
        changing, previous = totals[leader] - costs[cell], leader
        for voice in range(voices):
            came_from[cell, voice] = voice if totals[voice] >= changing else previous
            totals[voice] = max(totals[voice], changing) + evidence[cell, voice]
        for voice in range(voices):
            leader = voice if totals[voice] > totals[leader] else leader
    path = np.zeros(cells, np.int32)
    for cell in range(cells - 1, -1, -1):
        path[cell], leader = leader, came_from[cell, leader]
    return path
