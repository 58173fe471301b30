"""Channel-aware enrolment: hearing one recording as rooms and telephone lines would change it."""

from itertools import cycle

import numpy as np

from earmark.audio.channels import through_room, through_telephone, with_noise
from earmark.speech.clips import Speech

_PIECE_SECONDS = 2.5
#: A voiceprint stops improving well before this many pieces.
_MOST_PIECES = 48


def enrolment_views(speech: Speech, with_rooms: bool = True) -> list[tuple[Speech, bool]]:
    """Pieces of speech through several channels, each with whether it is narrowband."""
    pieces = speech.pieces(_PIECE_SECONDS)
    chosen = np.linspace(0, len(pieces) - 1, min(len(pieces), _MOST_PIECES)).astype(int)
    calls = [pieces[index].narrowband for index in chosen]
    if np.mean(calls) < 0.2:  # A few dull pieces do not make a telephone call.
        calls = [False] * len(calls)
    rng = np.random.default_rng(0)
    views = []
    for index, is_call, in_room in zip(chosen, calls, cycle([True, False]), strict=False):
        audio = pieces[index].audio
        views.append((pieces[index], is_call))
        if not is_call:
            views.append((Speech(through_telephone(audio, rng).samples), True))
            if in_room and with_rooms:
                heard = with_noise(through_room(audio, rng), rng, rng.uniform(10, 25))
                views.append((Speech(heard.samples), False))
    return views
