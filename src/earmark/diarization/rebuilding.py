"""The last stage: from labelled speech frames to segments on the recording's clock."""

from collections.abc import Iterator, Sequence

import numpy as np

from earmark.arrays import Floats, Ints, Mask, unit_length
from earmark.audio.decode import Origin
from earmark.diarization.frames import SpeechFrames
from earmark.diarization.pieces import Piece, mean_embedding, window_centroids
from earmark.diarization.result import Segment
from earmark.diarization.segmenters import NOBODY
from earmark.diarization.settings import FRAME_SECONDS, Settings, to_frames
from earmark.diarization.spans import changes, merged, runs


def without_handovers(frames: SpeechFrames, labels: Ints, settings: Settings) -> Ints:
    """`labels`, with each lull given to the voice around it, or where that changes, to `NOBODY`.

    A voice keeps the edge of the lull beside it, where its words fade in or out.
    """
    labels, gaps = labels.copy(), np.append(_gaps(frames), True)
    gaps[0], fade = True, to_frames(settings.fade_seconds)
    for start, end in runs(changes(frames.lulls) | gaps[:-1]):
        if frames.lulls[start]:
            before = NOBODY if gaps[start] else labels[start - 1]
            after = NOBODY if gaps[end] else labels[end]
            edge = min(fade, (end - start) // 2)
            labels[start:end] = before if before == after else NOBODY
            labels[start : start + edge], labels[end - edge : end] = before, after
    return labels


def second_voices(frames: SpeechFrames, labels: Ints, settings: Settings) -> Ints:
    """For each frame, the voice that speaks at the same time as its label, or `NOBODY`."""
    second = np.full(len(frames), NOBODY)
    is_overlap = frames.overlap > settings.overlap_probability
    of_local = _voices_of_local_speakers(frames, labels, ~is_overlap)
    centroids = window_centroids(frames, np.where(is_overlap, NOBODY, labels), labels.max() + 1)
    for start, end in runs(changes(is_overlap) | _gaps(frames)):
        if not is_overlap[start]:
            continue
        here, near = slice(start, end), _voices_near(frames, labels, start, end, settings)
        if len(near) > 1:  # One takes over from the other.
            second[here] = np.where(labels[here] == near[0], near[1], near[0])
        elif frames.overlap[here].max() > settings.interjection_probability:
            # Somebody cuts in and gives up. The segmenter may know them from another turn.
            first, other = of_local[frames.local_speakers[here]].T
            known = np.where(first == near[0], other, first)
            heard = _voice_within(
                mean_embedding(frames, Piece(start, end)), centroids, near[0], settings
            )
            second[here] = np.where(np.isin(known, (near[0], NOBODY)), heard, known)
    return second


def with_unknown_voice(
    frames: SpeechFrames, second: Ints, new_voice: int, settings: Settings
) -> Ints:
    """`second`, with `new_voice` in the sure overlaps that it leaves open, if there are many.

    That is somebody who speaks only under others. They cannot be embedded, so they stay a guest.
    """
    is_overlap = frames.overlap > settings.overlap_probability
    is_open = is_overlap & (second == NOBODY)
    is_sure = is_open & (frames.overlap > settings.interjection_probability)
    is_little = (
        is_sure.sum() < to_frames(settings.unknown_overlap_seconds)
        or is_sure.mean() < settings.unknown_overlap_share
    )
    is_echo = is_overlap.mean() > settings.most_unclean_share
    if is_little or is_echo or frames.overlap[is_sure].max() < settings.unknown_overlap_probability:
        return second
    second = second.copy()
    for start, end in runs(changes(is_open) | _gaps(frames)):
        if is_sure[start:end].any():
            second[start:end] = new_voice
    return second


def _voice_within(embedding: Floats, centroids: Floats, speaker: int, settings: Settings) -> int:
    """The voice that is left in an embedding once the speaker's is taken out, or `NOBODY`.

    Music and echo also pass for overlap, and a guess would put a name on them.
    """
    own = centroids[speaker]
    others = unit_length(centroids - np.outer(centroids @ own, own))
    traces = others @ unit_length(embedding - (embedding @ own) * own)
    traces[speaker] = 0
    return int(traces.argmax()) if traces.max() > settings.interjection_cosine else NOBODY


def _gaps(frames: SpeechFrames) -> Mask:
    """Where a frame does not follow the one before it directly, on the same channel."""
    return np.asarray((np.diff(frames.times, prepend=0) != 1) | changes(frames.channels))


def _voices_near(
    frames: SpeechFrames, labels: Ints, start: int, end: int, settings: Settings
) -> Ints:
    """The voices in some frames and just around them, the most heard first."""
    reach = to_frames(settings.overlap_reach_seconds)
    around = slice(max(0, start - reach), end + reach)
    times = frames.times[around]
    is_near = (frames.times[start] - reach <= times) & (times <= frames.times[end - 1] + reach)
    is_near &= frames.channels[around] == frames.channels[start]
    voices, counts = np.unique(labels[around][is_near], return_counts=True)
    return np.asarray(voices[np.argsort(-counts, kind="stable")])


def _voices_of_local_speakers(frames: SpeechFrames, labels: Ints, is_clean: Mask) -> Ints:
    """The voice that each local speaker mostly has when alone. The last entry is for `NOBODY`."""
    votes = np.zeros((frames.local_speakers.max() + 2, labels.max() + 1), np.int32)
    np.add.at(votes, (frames.local_speakers[is_clean, 0], labels[is_clean]), 1)
    votes[NOBODY] = 0
    return np.where(votes.any(axis=1), votes.argmax(axis=1), NOBODY)


def segments_of(
    frames: SpeechFrames, layers: Sequence[Ints], origins: Sequence[Origin], settings: Settings
) -> tuple[Segment, ...]:
    """Each voice's segments, in order of starting time. A layer is a voice for each frame."""
    spans: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for labels in layers:
        for start, end in runs(_gaps(frames) | changes(labels)):
            if labels[start] != NOBODY:
                owner = int(labels[start]), int(frames.channels[start])
                span = int(frames.times[start]), int(frames.times[end - 1]) + 1
                spans.setdefault(owner, []).append(span)

    def segments() -> Iterator[Segment]:
        for (voice, channel), own in spans.items():
            origin = origins[channel]
            for span in merged(own):
                start, end = (round(frame * FRAME_SECONDS, 2) for frame in span)
                # Less is a sliver where two boundaries nearly agree, and nobody's speech.
                if span[1] - span[0] >= to_frames(settings.cell_seconds):
                    yield Segment(start, end, voice, origin.channel, origin.track)

    return tuple(sorted(segments(), key=lambda segment: (segment.start, segment.end)))
