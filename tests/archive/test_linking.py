"""Linking and naming, on made-up voices whose owners are known."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from support import clip

from earmark.archive import store
from earmark.archive.people import everybody
from earmark.archive.voice_map import Yardstick


def index(scripts, archive, episodes):
    """Index episodes, and return the people in each voice."""
    first = len(list(scripts.folder.glob("*.wav")))
    for number, people in enumerate(episodes, first):
        scripts.write(f"{number:04}.wav", f"{people} # {number}")
    archive.index(scripts.folder)
    people = defaultdict(list)
    for each in archive.find(*(voice.voice for voice in archive.voices())):
        word = Path(each.file).read_text().split()[int(each.turns[0].start) // 10]
        people[each.voice].append(word.replace("~", "@").rstrip("!").partition("@")[0])
    return dict(people)


def random_episodes(people, count, suffix="", seed=0):
    rng = np.random.default_rng(seed)
    casts = (rng.choice(people, 4, replace=False) for _ in range(count))
    return [" ".join(f"{person}{suffix}" for person in cast) for cast in casts]


def wrong_links(voices):
    return sum(len(set(people)) - 1 for people in voices.values())


def test_ids_last_as_the_index_grows(scripts, archive):
    before = index(scripts, archive, random_episodes(16, 8))
    after = index(scripts, archive, random_episodes(24, 16, seed=1))
    assert not wrong_links(after) and len(after) == len({own[0] for own in after.values()})
    assert all(after[voice][: len(own)] == own for voice, own in before.items())


def test_ids_do_not_depend_on_the_number_of_threads(scripts, archive, monkeypatch):
    monkeypatch.setenv("EARMARK_THREADS", "4")
    several = index(scripts, archive, random_episodes(16, 12))
    archive.path.unlink()
    monkeypatch.setenv("EARMARK_THREADS", "1")
    assert index(scripts, archive, []) == several


def test_two_people_in_one_recording_are_never_linked(scripts, archive):
    voices = index(scripts, archive, ["1 2", "1~0.1 1~0.1", "1 3", "1 1"])
    assert sorted(own for own in voices.values() if "1" in own) in (
        [["1"] * 2, ["1"] * 4],
        [["1"] * 3, ["1"] * 3],
    )
    assert all(each.seconds == 10 * each.files for each in archive.voices())


def test_a_caller_is_linked_with_the_same_person_in_the_studio(scripts, archive):
    voices = index(scripts, archive, ["1! 2", "1 2! 3!", "3! 4!"])
    assert list(voices.values()) == [["1", "1"], ["2", "2"], ["3", "3"], ["4"]]


def test_people_who_share_a_studio_are_not_linked(scripts, archive):
    """Its lift puts one pair in ten above the threshold that suits people recorded apart."""
    voices = index(scripts, archive, random_episodes(60, 24, "@1"))
    assert wrong_links(voices) <= 1
    assert len(voices) <= 1.2 * len({own[0] for own in voices.values()})


def test_one_studio_among_many_is_known_by_who_is_heard_together(scripts, archive):
    studios = [random_episodes(range(100 * s, 100 * s + 99), 2, f"@{s}", s) for s in range(1, 16)]
    assert wrong_links(index(scripts, archive, [e for pair in studios for e in pair])) <= 1


def test_a_host_s_poor_appearances_do_not_crowd_out_the_good_ones(scripts, archive):
    episodes = [f"1~{1.3 if n % 3 == 2 else 0.45} {n + 10}" for n in range(60)]
    voices = index(scripts, archive, episodes)
    assert len(voices["voice-1"]) >= 40 and not wrong_links(voices)


def test_new_voices_are_joined_once_more_is_heard_but_shown_ones_stay(scripts, archive):
    scripts.known = {"x": scripts.direction(7), "y": scripts.direction(8)}
    scripts.known["both"] = scripts.known["x"] + scripts.known["y"]
    bridging = ["both~0.1"] * 6
    assert len(index(scripts, archive, ["x~0.1", "y~0.1"])) == 2
    assert set(index(scripts, archive, bridging)) == {"voice-1", "voice-2"}
    archive.path.unlink()
    assert set(index(scripts, archive, [])) == {"voice-1"}


def test_a_deleted_recording_leaves_no_part_in_a_voice(scripts, archive):
    index(scripts, archive, ["1 2", "1 3"])
    with store.opened(archive.path) as tables:
        before = tables.profile(1)
    index(scripts, archive, ["1~0.9 4"])
    (scripts.folder / "0002.wav").unlink()
    archive.index(scripts.folder)
    with store.opened(archive.path) as tables:
        np.testing.assert_allclose(tables.profile(1).vectors, before.vectors, atol=1e-6)


def test_a_crowd_of_sound_alikes_gets_no_name(scripts, archive):
    """One alone would be named, so the crowd itself is what shows them to be impostors."""
    archive.gallery.enroll("ada", clip("ivrvoice-1"))
    ada = archive.gallery.enrolled().voice_vectors[0, 0]
    scripts.known = {"ada": ada} | {
        f"p{n}": 0.8 * ada + scripts.direction(9, n) for n in range(200)
    }
    index(scripts, archive, ["p0"])
    assert len(archive.find("ada")) == 1
    index(scripts, archive, [f"p{n} p{n + 1} p{n + 2}" for n in range(1, 198, 3)] + ["ada"])
    assert [Path(each.file).read_text()[:3] for each in archive.find("ada")] == ["ada"]


def test_only_a_few_words_beside_much_talk_are_brief():
    talk = [(1, 1, 60), (2, 1, 3), (3, 1, 2), (3, 2, 2), (4, 3, 3), (5, 1, 3), (6, 1, 6)]
    assert [each.voice for each in everybody(talk, {5: "ada"}) if each.brief] == ["voice-2"]


def test_the_yardstick_is_the_naive_one():
    vectors = np.random.default_rng(0).standard_normal((40, 16))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    rows = np.array([sorted(a @ b for b in vectors if a @ b < 0.9999)[::-1] for a in vectors])
    level, step = rows[:, 4].mean(), (rows[:, :4] - rows[:, 4:5]).mean()
    assert tuple(vars(Yardstick.of(vectors)).values()) == pytest.approx((rows.mean(), level, step))
