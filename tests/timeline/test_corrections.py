import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.errors import InputError
from earmark.results import Timeline, Turn, Voice
from earmark.timeline.corrections import reassign_turn, rename_voice

TIMELINE = Timeline(
    "talk.wav",
    20,
    (Turn(0, 5, "ada", True), Turn(4, 9, "guest-1"), Turn(10, 12, "guest-1")),
    (Voice("guest-1", False, 7, "ada", 2.0, 2.5), Voice("ada", True, 5, "ada", 6.0, 2.5)),
)


def test_a_name_given_by_hand_has_no_score():
    named = rename_voice(TIMELINE, "guest-1", "Grace", False)
    assert named.voices == (Voice("Grace", False, 7), TIMELINE.voices[1])


def test_joined_voices_count_their_overlap_once():
    joined = rename_voice(TIMELINE, "guest-1", "ada", True)
    assert joined.turns == (Turn(0, 9, "ada", True), Turn(10, 12, "ada", True))
    assert joined.voices == (Voice("ada", True, 11, "ada", 6.0, 2.5),)


def test_one_turn_moves_and_the_others_stay():
    assert reassign_turn(TIMELINE, 2, "ada", True).talk_seconds == {"ada": 7, "guest-1": 5}


def test_what_is_not_there_cannot_be_corrected():
    with pytest.raises(InputError, match="no speaker 'bob'"):
        rename_voice(TIMELINE, "bob", "Bob", False)
    for place in (-1, 3):
        with pytest.raises(InputError, match="no turn"):
            reassign_turn(TIMELINE, place, "Bob", False)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 9), st.sampled_from("abc"))))
def test_a_join_keeps_exactly_the_seconds_of_both(spans):
    turns = tuple(Turn(a, a + n, who) for a, n, who in sorted([(0, 1, "a"), *spans]))
    seconds = {s for t in turns if t.speaker != "c" for s in range(t.start, t.end)}
    assert rename_voice(Timeline("", 40, turns), "a", "b", False).talk_seconds["b"] == len(seconds)
