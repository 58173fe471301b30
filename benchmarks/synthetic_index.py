"""Indexes filled from probes, with no audio."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from earmark.archive import store
from earmark.archive.analysis import Analysis, heard_voice, packed_spans
from earmark.archive.records import Models
from earmark.diarization.result import Segment
from earmark.engines.catalogue import EngineSpec

TURN_SECONDS = 12


def new_index(path, gallery, segmenter="builtin"):
    fingerprint = gallery.for_timelines().recogniser.engine.fingerprint
    store.create(path, Models(EngineSpec(gallery.engine), fingerprint, segmenter))
    return path


@cache
def _packed_turns(place, people, turns):
    starts = range(place * TURN_SECONDS, turns * TURN_SECONDS, people * TURN_SECONDS)
    segments = [Segment(start + 0.26, start + TURN_SECONDS - 0.02, 0) for start in starts]
    return sum(each.end - each.start for each in segments), packed_spans(segments)


def add_episode(tables, number, probes, turns):
    """A recording in which the probes' voices take turns. It is not linked yet."""
    voices = []
    for place, probe in enumerate(probes):
        seconds, spans = _packed_turns(place, len(probes), turns)
        voices.append(
            replace(heard_voice(probe, [], []), seconds=seconds, turns=spans, clean=spans)
        )
    analysis = Analysis(number.to_bytes(8), turns * TURN_SECONDS, tuple(voices))
    recording = tables.add_recording(analysis, size=1)
    tables.put_file(Path(f"/synthetic/episode-{number:05}.mp3"), Path("/"), "", recording, None)
    return recording
