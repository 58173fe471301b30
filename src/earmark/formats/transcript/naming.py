"""Putting a timeline's names on a transcript."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, groupby, pairwise

from earmark.errors import InputError
from earmark.formats.times import clock
from earmark.formats.transcript.model import (
    Cue,
    Transcript,
    Word,
    ends_sentence,
    is_anonymous,
    joined,
)
from earmark.formats.transcript.subtitles import has_several_voices, with_prefixes_as_speakers
from earmark.results import Timeline

#: A cue or word that falls in a pause goes to a turn no further off than this.
_NEAR_SECONDS = 0.5
#: Word times are out by about this much, so less of another voice in mid-sentence splits no cue.
_LEAST_PIECE_SECONDS = 0.3
#: Whisper can invent cues up to the end of its last 30 s window.
_OVERRUN_SECONDS = 30
#: The shares of cues that may lie past the end of the audio, and that must be on speech.
_MOST_PAST_THE_END, _LEAST_ON_SPEECH = 0.05, 0.1


class _Speakers:
    """Who speaks in a span of time."""

    def __init__(self, timeline: Timeline) -> None:
        self._turns = sorted(timeline.turns, key=lambda turn: turn.start)
        self._starts = [turn.start for turn in self._turns]
        self._latest_ends = list(accumulate((turn.end for turn in self._turns), max))
        self.enrolled = {turn.speaker for turn in self._turns if turn.enrolled}

    def seconds_in(self, start: float, end: float) -> dict[str, float]:
        for slack in (0.001, _NEAR_SECONDS):
            low, high = start - slack, end + slack
            first, last = bisect_right(self._latest_ends, low), bisect_left(self._starts, high)
            seconds: defaultdict[str, float] = defaultdict(float)
            for turn in self._turns[first:last]:
                if (overlap := min(turn.end, high) - max(turn.start, low)) > 0:
                    seconds[turn.speaker] += overlap
            if seconds:
                return seconds
        return {}

    def most_in(self, start: float, end: float, preferred: str | None) -> str | None:
        """Where two talk at once for all of the span, `preferred` wins."""
        seconds = self.seconds_in(start, end)
        ranks = {name: (round(seconds[name], 3), name == preferred) for name in seconds}
        return max(ranks, key=ranks.__getitem__, default=None)


def name_transcript(transcript: Transcript, timeline: Timeline) -> Transcript:
    """The transcript with a speaker on each cue and word. Naming it again changes nothing.

    A cue with word times is split where the speaker changes. Labels such as SPEAKER_00 are
    replaced. A real name stays, unless an enrolled person is speaking: then it moves to
    `original_speaker`.

    Raises:
        InputError: The cues' times do not fit the recording.
    """
    speakers = _Speakers(timeline)
    _check_fit(transcript, timeline, speakers)
    transcript = with_prefixes_as_speakers(transcript, timeline.talk_seconds)
    cues = (piece for cue in transcript.cues for piece in _named_pieces(cue, speakers))
    return replace(transcript, cues=tuple(cues))


def _check_fit(transcript: Transcript, timeline: Timeline, speakers: _Speakers) -> None:
    if not (cues := transcript.cues):
        return
    starts = [cue.start for cue in cues]
    late = sum(start > timeline.seconds for start in starts) / len(cues)
    far = sum(start > timeline.seconds + _OVERRUN_SECONDS for start in starts) / len(cues)
    on_speech = sum(bool(speakers.seconds_in(cue.start, cue.end)) for cue in cues) / len(cues)
    if late > 0.5 or far > _MOST_PAST_THE_END:
        fault = f"run from {clock(min(starts))} to {clock(max(cue.end for cue in cues))}, but "
        fault += f"{timeline.file} ends at {clock(timeline.seconds)}"
    elif on_speech < _LEAST_ON_SPEECH:
        fault = f"fall where nobody speaks in {timeline.file}"
    else:
        return
    remedy = (
        "If its timecode starts at a whole hour, export it again from 00:00:00."
        if min(starts) >= 3600
        else "Is it this recording's transcript?"
    )
    raise InputError(f"{transcript.name}: its cues {fault}. {remedy}")


def _named_pieces(whole: Cue, speakers: _Speakers) -> Iterator[Cue]:
    waiting = [whole]
    while waiting:
        cue = waiting.pop()
        main = speakers.most_in(cue.start, cue.end, cue.speaker)
        runs = _runs(cue.words, main, speakers)
        if len(runs) > 1:  # Each piece is judged afresh, as it would be if named a second time.
            waiting += reversed(_split(cue, [words for _, words in runs]))
        elif has_several_voices(cue):
            yield cue
        elif runs:
            yield _named(cue, runs[0][0], speakers)
        else:
            is_confirmed = cue.speaker in speakers.enrolled.intersection(
                speakers.seconds_in(cue.start, cue.end)
            )
            yield _named(cue, cue.speaker if is_confirmed else main, speakers)


def _named(cue: Cue, heard: str | None, speakers: _Speakers) -> Cue:
    given = cue.speaker if cue.speaker and not is_anonymous(cue.speaker) else None
    speaker, former = heard, cue.original_speaker
    if given and (heard is None or (is_anonymous(heard) and heard not in speakers.enrolled)):
        speaker = given
    elif given and given.startswith(f"{heard} (") and given.endswith(")"):  # As `label` wrote it.
        former = given.removeprefix(f"{heard} (")[:-1]
    elif given and heard and given.casefold() != heard.casefold():
        former = former or given
    words = tuple(replace(word, speaker=speaker) for word in cue.words)
    return replace(cue, speaker=speaker, original_speaker=former, words=words)


def _runs(
    words: tuple[Word, ...], main: str | None, speakers: _Speakers
) -> list[tuple[str | None, list[Word]]]:
    """The words, in runs of one speaker. A word that has no time or no voice stays in its run."""
    heard = [speakers.most_in(*word.span, main) if word.span else None for word in words]
    current = next(filter(None, heard), main)
    labels = [current := label or current for label in heard]
    runs = [
        (label, [word for _, word in run])
        for label, run in groupby(zip(labels, words, strict=True), lambda pair: pair[0])
    ]
    kept: list[tuple[str | None, list[Word]]] = []
    early: list[Word] = []
    for index, (label, run) in enumerate(runs):
        is_sentence = ends_sentence(run[-1].text) and (
            index == 0 or ends_sentence(runs[index - 1][1][-1].text)
        )
        start, end = _extent(run)
        is_slip = len(runs) > 1 and end - start < _LEAST_PIECE_SECONDS and not is_sentence
        if kept and (is_slip or label == kept[-1][0]):
            kept[-1][1].extend(run)
        elif is_slip:
            early += run
        else:
            kept.append((label, early + run))
            early = []
    return kept or [(main, early)] * bool(early)


def _extent(words: list[Word]) -> tuple[float, float]:
    spans = [word.span for word in words if word.span] or [(0.0, 0.0)]
    return min(start for start, _ in spans), max(end for _, end in spans)


def _split(cue: Cue, runs: list[list[Word]]) -> list[Cue]:
    pieces = []
    for index, (run, text) in enumerate(zip(runs, _texts(cue.text, runs), strict=True)):
        start, end = _extent(run)
        start = min(start, cue.start) if index == 0 else start
        end = max(end, cue.end) if index == len(runs) - 1 else end
        pieces.append(replace(cue, start=start, end=end, text=text, words=tuple(run)))
    return pieces


def _texts(text: str, runs: list[list[Word]]) -> list[str]:
    """`text` cut where each run starts, which keeps punctuation that the words may lack."""
    cuts, position = [], 0
    for run in runs:
        for index, word in enumerate(run):
            if (found := text.find(word.text.strip(), position)) < 0:
                return [joined([word.text for word in run]) for run in runs]
            if index == 0:  # An opening quotation mark goes with the word that it touches.
                space = text.rfind(" ", position, found)
                cuts.append(found if space < 0 else space)
            position = found + len(word.text.strip())
    return [text[start:end].strip() for start, end in pairwise([0, *cuts[1:], len(text)])]
