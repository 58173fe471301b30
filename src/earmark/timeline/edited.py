"""Taking turns that somebody has corrected, in place of diarizing again."""

from collections.abc import Collection
from dataclasses import replace

from earmark.audio.decode import read_channels
from earmark.audio.signal import SPEECH_RATE
from earmark.audio.source import Source, source_name
from earmark.errors import InputError
from earmark.formats.names import composed
from earmark.results import Progress, Timeline, Voice

#: Editors and other tools round the last turn's end by less than this.
_SLACK_SECONDS = 1.0


def adopt_turns(
    audio: Source, edited: Timeline, names: Collection[str], progress: Progress
) -> Timeline:
    """The timeline of `audio` with exactly these turns and labels. `names` are the enrolled.

    Raises:
        InputError: The turns run past the end of the audio, so they are another recording's.
    """
    samples = sum(block.samples.shape[1] for block in read_channels(audio, progress))
    file, seconds = source_name(audio), round(samples / SPEECH_RATE, 2)
    check_fit(edited, file, seconds)
    spelled = (replace(turn, speaker=composed(turn.speaker)) for turn in edited.turns)
    turns = (replace(t, enrolled=t.speaker in names) for t in spelled if t.end > t.start)
    timeline = Timeline(file, seconds, tuple(sorted(turns, key=lambda turn: turn.start)))
    voices = (Voice(label, label in names, talk) for label, talk in timeline.talk_seconds.items())
    return replace(timeline, voices=tuple(voices))


def check_fit(edited: Timeline, file: str, seconds: float) -> None:
    """Raises `InputError` if the turns go on past the end of a recording of `seconds`."""
    if (last := max((turn.end for turn in edited.turns), default=0)) > seconds + _SLACK_SECONDS:
        raise InputError(
            f"The turns go on until {last:.1f} s, but {file} ends at {seconds:.1f} s. "
            "Are they of another recording?"
        )
