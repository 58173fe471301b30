"""Who speaks when in a recording: segment, embed, cluster, rebuild.

The recording is read once, and memory stays nearly flat.
"""

from contextlib import closing

from earmark.arrays import Floats
from earmark.audio.decode import Origin, read_channels
from earmark.audio.signal import SPEECH_RATE
from earmark.audio.source import Source
from earmark.diarization.channels import Block, blocks_of, segment_block
from earmark.diarization.clustering import cluster
from earmark.diarization.drafts import draft_labels
from earmark.diarization.frames import SpeechFrames, SpeechStore, describe
from earmark.diarization.pieces import worth_embedding
from earmark.diarization.rebuilding import (
    second_voices,
    segments_of,
    with_unknown_voice,
    without_handovers,
)
from earmark.diarization.resegmentation import background_model
from earmark.diarization.result import Diarization
from earmark.diarization.segmenters import BuiltinSegmenter, Segmenter, load_segmenter
from earmark.diarization.settings import DEFAULT_SETTINGS, Settings, SpeakerCount
from earmark.diarization.voices import PieceProbes, final_labels
from earmark.engines.cosine import CosineEngine
from earmark.engines.shipped import shipped_engine
from earmark.results import Progress, no_progress
from earmark.runtime.threads import stream_map

_ANY_COUNT = SpeakerCount()


def diarize(
    source: Source,
    engine: CosineEngine,
    count: SpeakerCount = _ANY_COUNT,
    progress: Progress = no_progress,
    *,
    segmenter: Segmenter | None = None,
    telephone: bool = True,
    settings: Settings = DEFAULT_SETTINGS,
) -> Diarization:
    """Separate a recording's voices, without naming them.

    Args:
        source: The recording. An `Excerpt` keeps the recording's times.
        engine: Decides who is who, and makes the voices' probes.
        count: How many people speak in all, as far as that is known.
        progress: Told the seconds read, also during the later stages. It may raise, to cancel.
        segmenter: By default, that of `load_segmenter()`.
        telephone: Whether the probes must also serve people who were enrolled from calls alone.
        settings: The method's constants.

    Raises:
        AudioError: The recording is missing, damaged or past a limit.
    """
    segmenter = segmenter or load_segmenter()
    with closing(SpeechStore()) as store:
        seconds = _segment_and_embed(source, segmenter, store, progress, settings)
        if (frames := store.gathered()) is None:
            return Diarization(seconds, engine.fingerprint, (), (), segmenter.name)

        def still_working() -> None:
            progress(seconds, seconds)

        # Cluster: the builtin network drafts, and the engine decides.
        background = background_model(frames, settings)
        drafts = draft_labels(frames, background, settings)
        still_working()
        least_seconds = _least_heard_seconds(engine, segmenter, settings)
        pieces = worth_embedding(frames, drafts, count.least, least_seconds, settings)
        probes = PieceProbes(engine, store, still_working)
        embedded = probes.embedded(pieces, frames, drafts, settings)
        voices, agreements = cluster(embedded, count, settings)

        # Rebuild.
        still_working()
        labels = final_labels(frames, drafts, pieces, voices, agreements, background, settings)
        still_working()
        found = probes.of_voices(frames, labels, telephone, settings)
    second = second_voices(frames, labels, settings)
    if len(found) < count.most:
        second = with_unknown_voice(frames, second, len(found), settings)
    if second.max() == len(found):
        found.append(None)
    layers = without_handovers(frames, labels, settings), second
    segments = segments_of(frames, layers, store.origins, settings)
    return Diarization(seconds, engine.fingerprint, segments, tuple(found), segmenter.name)


def _least_heard_seconds(engine: CosineEngine, segmenter: Segmenter, settings: Settings) -> float:
    is_small = engine.folder is not None  # The shipped network, or one from `earmark train`.
    if is_small and not isinstance(segmenter, BuiltinSegmenter):
        return settings.least_heard_cheaply_seconds
    return settings.least_heard_seconds


def _segment_and_embed(
    source: Source, segmenter: Segmenter, store: SpeechStore, progress: Progress, settings: Settings
) -> float:
    """Fill `store`, a block to a core. Returns the recording's length in seconds."""
    embedder = shipped_engine("builtin").embedders[0]

    def analyse(block: Block) -> tuple[int, list[tuple[Origin, SpeechFrames, Floats]]]:
        channels = segment_block(block, segmenter, settings)
        described = [(c.origin, *describe(block, c, embedder, settings)) for c in channels]
        return block.end_sample, described

    samples = 0
    for end, channels in stream_map(analyse, blocks_of(read_channels(source, progress), settings)):
        samples = end
        for channel in channels:
            store.add(*channel)
    return round(samples / SPEECH_RATE, 2)
