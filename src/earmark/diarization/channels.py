"""The first stage: a recording in blocks, each segmented on the channels that people have.

Ordinary stereo is mixed. Channels and tracks with people of their own are followed separately,
and what leaks from one into another counts only where it is loudest. This is decided for each
block, so a programme may open with stereo music and go on with a microphone for each host.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, permutations

import numpy as np

from earmark.arrays import Floats, Mask
from earmark.audio.decode import ChannelBlock, Origin
from earmark.audio.mixing import to_mono
from earmark.diarization.segmenters import Segmentation, Segmenter
from earmark.diarization.settings import Settings, to_frames
from earmark.speech.detector import HOP, Activity, detect

_DB_PER_NEPER = 10 / np.log(10)
#: Channels are compared where the loudest is within 20 dB of its usual peak.
_LOUD_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class Block:
    """[channels, samples], with a margin on either side of the frames that are its `own`."""

    samples: Floats
    origins: tuple[Origin, ...]
    own: slice
    #: Where `samples` begins in the recording.
    first_frame: int

    @property
    def end_sample(self) -> int:
        return self.first_frame * HOP + int(self.samples.shape[1])


@dataclass(frozen=True, eq=False)
class SegmentedChannel:
    """One channel of a block, or the mix of several."""

    origin: Origin
    activity: Activity
    segmentation: Segmentation


def blocks_of(decoded: Iterable[ChannelBlock], settings: Settings) -> Iterator[Block]:
    """Blocks of one length, however the decoder cut the audio. The last takes what is left."""
    length, margin = to_frames(settings.block_seconds), to_frames(settings.margin_seconds)
    shortest_last = to_frames(settings.segmenter_window_seconds)
    held: list[Floats] = []
    first_frame = lead = 0
    for part in decoded:
        held.append(part.samples)
        origins = part.origins
        while sum(each.shape[1] for each in held) >= (lead + length + shortest_last) * HOP:
            samples, end = np.concatenate(held, axis=1), lead + length
            yield Block(samples[:, : (end + margin) * HOP], origins, slice(lead, end), first_frame)
            held = [samples[:, (end - margin) * HOP :]]
            first_frame, lead = first_frame + end - margin, margin
    if held:
        yield Block(np.concatenate(held, axis=1), origins, slice(lead, None), first_frame)


def segment_block(block: Block, segmenter: Segmenter, settings: Settings) -> list[SegmentedChannel]:
    """Each separate channel of a block, with the speech that is its own."""
    channels = []
    for origin, samples in _separate_channels(block, settings):
        activity = detect(samples)
        channels.append(SegmentedChannel(origin, activity, segmenter.segment(activity, settings)))
    if len(channels) == 1 or not len(channels[0].activity.speaking):
        return channels
    return _without_leaks(channels, settings)


def _separate_channels(block: Block, settings: Settings) -> Iterator[tuple[Origin, Floats]]:
    for track, group in groupby(enumerate(block.origins), lambda row: row[1].track):
        rows, origins = zip(*group, strict=True)
        samples = block.samples[rows[0] : rows[-1] + 1]
        if len(rows) == 1 or _are_separate(samples, settings):
            yield from zip(origins, samples, strict=True)
        else:
            yield Origin(track, None), to_mono(samples.T)


def _are_separate(samples: Floats, settings: Settings) -> bool:
    cell = to_frames(settings.cell_seconds) * HOP
    cells = samples.shape[1] // cell
    if cells < 2:
        return False
    powers = samples[:, : cells * cell].reshape(len(samples), cells, cell).var(axis=2) + 1e-20
    runner_up, loudest = np.sort(powers, axis=0)[-2:]
    lead_db = _DB_PER_NEPER * np.log(loudest / runner_up)[_is_loud(loudest)]
    if np.median(lead_db) > settings.separate_channels_db:
        return True
    # People who talk over each other throughout leave no channel in the lead.
    swings = np.sqrt(powers[np.argsort(powers.sum(axis=1))[-2:]])
    first, second = swings - swings.mean(axis=1, keepdims=True)
    in_step = np.linalg.norm(first) * np.linalg.norm(second)
    return bool(first @ second < settings.separate_channels_correlation * in_step)


def _is_loud(powers: Floats) -> Mask:
    return np.asarray(powers >= _LOUD_SHARE * np.percentile(powers, 95))


def _without_leaks(channels: list[SegmentedChannel], settings: Settings) -> list[SegmentedChannel]:
    """Segmenters ignore level, so they also hear each person's leak into the other channels."""
    own = [channel.segmentation.speaking.copy() for channel in channels]
    for source, target in permutations(range(len(channels)), 2):
        spectra = channels[source].activity.energies, channels[target].activity.energies
        own[target] &= ~_is_leak(*spectra, wins_ties=source < target, settings=settings)
    # Where two channels are in use, the second voice that either hears is the other's leak.
    alone = np.sum(own, axis=0) == 1
    return [
        replace(
            channel,
            segmentation=replace(
                channel.segmentation,
                speaking=speaking,
                overlap=channel.segmentation.overlap * alone,
            ),
        )
        for channel, speaking in zip(channels, own, strict=True)
    ]


def _is_leak(source: Floats, target: Floats, wins_ties: bool, settings: Settings) -> Mask:
    """The frames in which `target` holds only what `source` explains. Both are log-mel energies."""
    reach = to_frames(settings.leak_seconds) // 2

    def smoothed(values: Floats) -> Floats:
        return np.convolve(values, np.full(2 * reach + 1, 1 / (2 * reach + 1)))[reach:-reach]

    source_power, target_power = (smoothed(np.exp(each).sum(axis=1)) for each in (source, target))
    target_db = _DB_PER_NEPER * np.log(target_power / source_power)
    is_weaker = target_db <= 0 if wins_ties else target_db < 0
    telling = is_weaker & _is_loud(source_power)
    if not telling.any():
        return np.zeros(len(telling), bool)
    # The target's own speech only ever raises it, so the leak shows in its lower levels.
    leak_db = np.percentile(target_db[telling], 25)
    is_faint = target_db < leak_db + settings.leak_margin_db
    is_copy = smoothed(_DB_PER_NEPER * (target - source).std(axis=1)) < settings.same_sound_db
    return np.asarray(is_weaker & (is_faint | is_copy))
