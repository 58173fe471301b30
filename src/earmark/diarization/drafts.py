"""A first answer from the builtin network alone. The engine then hears only what it must."""

import numpy as np

from earmark.arrays import Floats, Ints, as_float32, unit_length
from earmark.diarization.clustering import link
from earmark.diarization.frames import SpeechFrames
from earmark.diarization.resegmentation import label_frames, voice_models, window_evidence
from earmark.diarization.settings import Settings, to_frames
from earmark.models import Mixture

#: Most neighbouring windows hold one voice, so a percentile above the median is one voice's.
_NEIGHBOUR_PERCENTILE = 65


def draft_labels(frames: SpeechFrames, background: Mixture, settings: Settings) -> Ints:
    """The draft voice of each frame, from 0. A person may have several, and one on each channel."""
    window_channels = frames.channels[frames.windows[:, 0]]
    lengths = frames.windows[:, 1] - frames.windows[:, 0]
    centroids, homes = [], []
    for channel in np.unique(window_channels):
        here = window_channels == channel
        # Short windows are noisy, and would gather by the sound in them rather than the voice.
        here &= lengths >= min(to_frames(settings.shortest_voice_seconds), np.median(lengths[here]))
        found = _centroids(frames.embeddings[here], frames.windows[here], settings)
        centroids += found
        homes += [channel] * len(found)
    allowed = np.arange(frames.channels.max() + 1)[:, None] == np.array(homes)
    evidence = [window_evidence(frames, np.array(centroids), settings)]
    rough = label_frames(frames, allowed, evidence, [], settings)
    models = voice_models(frames, rough, len(centroids), background, settings)
    return label_frames(frames, allowed, evidence, models, settings)


def _centroids(embeddings: Floats, windows: Ints, settings: Settings) -> list[Floats]:
    """A unit vector for each sizeable group of windows. There is at least one."""
    least = settings.draft_similarity_share * _neighbour_similarity(embeddings, windows, settings)
    sample = as_float32(embeddings[:: 1 + len(embeddings) // settings.most_linked])
    groups = link(sample @ sample.T, least)
    sizes = np.bincount(groups)
    enough = min(settings.fewest_draft_windows + len(sample) // 200, sizes.max())
    return [unit_length(sample[groups == g].sum(axis=0)) for g in np.flatnonzero(sizes >= enough)]


def _neighbour_similarity(embeddings: Floats, windows: Ints, settings: Settings) -> float:
    """How alike one voice's windows are in this recording, whatever its room and noise."""
    following = np.searchsorted(windows[:, 0], windows[:, 1])  # The next that shares no audio.
    pairs = np.flatnonzero(following < len(windows))[:: 1 + len(windows) // settings.most_linked]
    cosines = np.vecdot(as_float32(embeddings[pairs]), as_float32(embeddings[following[pairs]]))
    assumed = [settings.usual_window_similarity] * 2
    return float(np.percentile([*cosines, *assumed], _NEIGHBOUR_PERCENTILE))
