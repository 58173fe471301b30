"""Pieces of turns, and the choice of those that are worth the engine's time.

A pretrained network costs ten times what the builtin one does. So it hears a sample of each draft
voice, and the pieces about which the drafts are in doubt.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from earmark.arrays import Floats, Ints, as_float32, unit_length
from earmark.diarization.frames import SpeechFrames
from earmark.diarization.segmenters import NOBODY
from earmark.diarization.settings import FRAME_SECONDS, Settings, to_frames
from earmark.diarization.spans import changes, runs


@dataclass(frozen=True, order=True)
class Piece:
    """Speech frames that seem to hold one voice, with no pause or overlap among them."""

    start: int
    end: int

    @property
    def seconds(self) -> float:
        return (self.end - self.start) * FRAME_SECONDS

    def label(self, labels: Ints) -> int:
        """The label that most of its frames have."""
        return int(np.bincount(labels[self.start : self.end]).argmax())


def cut_pieces(frames: SpeechFrames, labels: Ints, settings: Settings) -> list[Piece]:
    """Each turn's clean stretches, cut into equal pieces. Failing any, the first window."""
    pieces = []
    for start, end in _clean_stretches(frames, labels, settings):
        if end - start >= to_frames(settings.shortest_embedding_seconds):
            count = math.ceil((end - start) / to_frames(settings.piece_seconds))
            edges = np.linspace(start, end, count + 1).astype(int).tolist()
            pieces += [Piece(*span) for span in pairwise(edges)]
    return pieces or [Piece(*frames.windows[0].tolist())]


def _clean_stretches(
    frames: SpeechFrames, labels: Ints, settings: Settings
) -> list[tuple[int, int]]:
    """They end at every break, except that a few words on either side of a lull stay together."""
    is_overlap = frames.overlap > settings.unclean_probability
    if is_overlap[~frames.lulls].mean() > settings.most_unclean_share:
        is_overlap[:] = False
    stretches: list[Piece] = []
    for start, end in runs(frames.breaks | changes(labels) | changes(is_overlap)):
        if frames.lulls[start] or is_overlap[start]:
            continue
        stretch = Piece(start, end)
        if stretches and _are_one_phrase(stretches[-1], stretch, frames, labels, settings):
            stretch = Piece(stretches.pop().start, end)
        stretches.append(stretch)
    return [(each.start, each.end) for each in stretches]


def _are_one_phrase(
    first: Piece, second: Piece, frames: SpeechFrames, labels: Ints, settings: Settings
) -> bool:
    """Whether two clean stretches are a few words of one voice, with only a short lull between."""
    between = frames.lulls[first.end : second.start]
    # By the clock, since frames that were not speech at all are left out.
    pause_frames = frames.times[second.start] - frames.times[first.end - 1] - 1
    longer_seconds = max(first.seconds, second.seconds)
    if (
        not (len(between) and between.all())
        or not 0 < pause_frames < to_frames(settings.phrase_pause_seconds)
        or longer_seconds >= settings.few_words_seconds
    ):
        return False
    if labels[first.start] == labels[second.start]:
        return True
    # The draft voice of a word or two is little more than a guess, so the segmenter decides.
    local = [frames.local_speakers[(each.start + each.end) // 2, 0] for each in (first, second)]
    return bool(longer_seconds < settings.shortest_voice_seconds and NOBODY != local[0] == local[1])


def by_label(pieces: Iterable[Piece], labels: Ints) -> dict[int, list[Piece]]:
    groups: dict[int, list[Piece]] = {}
    for piece in pieces:
        groups.setdefault(piece.label(labels), []).append(piece)
    return groups


def sample_of(pieces: Sequence[Piece], seconds: float, settings: Settings) -> list[Piece]:
    """About `seconds` of the pieces: the longest from each part of them, then the next longest."""
    count = max(1, min(len(pieces), math.ceil(seconds / settings.piece_seconds)))
    parts = np.array_split(np.arange(len(pieces)), count)
    firsts = [
        max((pieces[i] for i in part), key=lambda p: p.seconds) for part in parts if len(part)
    ]
    rest = sorted(set(pieces) - set(firsts), key=lambda piece: (-piece.seconds, piece))
    return _first_seconds(firsts + rest, seconds)


def worth_embedding(
    frames: SpeechFrames, drafts: Ints, fewest: int, least_seconds: float, settings: Settings
) -> list[Piece]:
    """The pieces for the engine to hear, in order: `fewest` and `least_seconds`, or more."""
    pieces = cut_pieces(frames, drafts, settings)
    chosen: set[Piece] = set()
    for own in by_label(pieces, drafts).values():
        # Somebody who talks for long has more ways of sounding.
        minutes = sum(piece.seconds for piece in own) / 60
        seconds = settings.draft_sample_seconds * max(1, math.sqrt(minutes))
        chosen.update(sample_of(own, seconds, settings))

    leads = dict(zip(pieces, _leads(frames, pieces, drafts), strict=True))
    others = sorted(set(pieces) - chosen, key=lambda piece: (leads[piece], piece))
    doubtful = [piece for piece in others if leads[piece] < settings.doubtful_lead]
    budget = max(settings.doubtful_seconds, settings.doubtful_share * len(frames) * FRAME_SECONDS)
    lacking = least_seconds - sum(piece.seconds for piece in chosen)
    wanted = max(len(_first_seconds(doubtful, budget)), len(_first_seconds(others, lacking)))
    return sorted(
        [*chosen, *others[: max(min(wanted, settings.most_linked), fewest - len(chosen))]]
    )


def _first_seconds(pieces: Sequence[Piece], seconds: float) -> list[Piece]:
    """As many of the first pieces as it takes to reach `seconds`."""
    before = np.cumsum([0, *(piece.seconds for piece in pieces)])[:-1]
    return list(pieces[: int(np.searchsorted(before, seconds))])


def _leads(frames: SpeechFrames, pieces: Sequence[Piece], drafts: Ints) -> Floats:
    """By what cosine each piece fits its draft voice better than another's, or a stranger's."""
    embeddings = np.array([mean_embedding(frames, piece) for piece in pieces])
    own = np.array([piece.label(drafts) for piece in pieces])
    cosines = embeddings @ window_centroids(frames, drafts, int(drafts.max()) + 1).T
    rows = np.arange(len(pieces))
    fits = cosines[rows, own]
    # A stranger fits no draft, so a poor fit is doubtful even where no other draft comes near.
    cosines[rows, own] = np.median(fits) / 2
    leads: Floats = fits - cosines.max(axis=1)
    return leads


def mean_embedding(frames: SpeechFrames, piece: Piece) -> Floats:
    """Of the windows that share frames with a piece, weighted by how many."""
    first = np.searchsorted(frames.windows[:, 1], piece.start, "right")
    near = slice(first, np.searchsorted(frames.windows[:, 0], piece.end))
    shared = np.diff(np.clip(frames.windows[near], piece.start, piece.end), axis=1)[:, 0]
    return unit_length(as_float32(shared) @ as_float32(frames.embeddings[near]))


def window_centroids(frames: SpeechFrames, labels: Ints, voices: int) -> Floats:
    """[voices, size]: the mean direction of the windows whose middle frames have each label."""
    owners = labels[frames.windows.sum(axis=1) // 2]
    sums = [frames.embeddings[owners == v].sum(axis=0, dtype=np.float32) for v in range(voices)]
    return unit_length(np.array(sums))
