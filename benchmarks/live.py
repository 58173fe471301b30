"""How well a live stream names people, keeps guests' labels, and leaves strangers unnamed.

    python benchmarks/live.py ../shared/data/dev campplus builtin

Each conversation has two enrolled people and two guests, with 25 s of speech each. Three more
people are enrolled who never speak. Enrolments come from another chapter. In a shared room they
have the conversation's reverberation and noise too.
"""

import argparse
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from live_material import RATE, Room, conversation, speech_of, two_chapters
from timing import heading, row

from earmark import Audio, Gallery
from earmark.results import Event, Turn

SPOKEN_SECONDS, ENROLLED_SECONDS, LONG_TURN_SECONDS = 25, 12, 2
ROOMS = "apart", "shared"


@dataclass(frozen=True)
class Scene:
    audio: Audio
    turns: list[Turn]
    enrolments: dict[str, Audio]
    #: People who are not enrolled, each to speak alone in a stream of their own.
    strangers: list[Audio]


def scene(data: Path, seed: int, shared_room: bool, strangers: int = 0) -> Scene:
    rng = np.random.default_rng([seed, shared_room])
    chapters = two_chapters(data)
    chosen = [chapters[name] for name in rng.permutation(list(chapters))[: 7 + strangers]]
    room = Room.pick(data, rng)

    def heard(samples: np.ndarray) -> Audio:
        return room(samples, rng) if shared_room else Audio(samples, RATE)

    talk, turns = conversation(
        {own[0].parent.name: speech_of(own[0], SPOKEN_SECONDS) for own in chosen[:4]}, rng
    )
    return Scene(
        heard(talk),
        turns,
        {own[0].parent.name: heard(speech_of(own[1], ENROLLED_SECONDS)) for own in chosen[2:7]},
        [heard(speech_of(own[0], SPOKEN_SECONDS)) for own in chosen[7:]],
    )


def label_of(turn: Turn, events: list[Event]) -> Event | None:
    """The event whose speaker covers most of a turn, going by the events' own times."""
    seconds, by_speaker = Counter(), {}
    for event, following in pairwise(events):
        overlap = min(following.time, turn.end) - max(event.time, turn.start)
        if event.kind != "stop" and overlap > 0:
            seconds[event.speaker] += overlap
            by_speaker[event.speaker] = event
    return by_speaker[seconds.most_common(1)[0][0]] if seconds else None


def delay_of(turn: Turn, events: list[Event]) -> float:
    """How long after a turn began its name was on show, up to 1 s after it ended."""
    for event, following in pairwise(events):
        is_own = event.kind != "stop" and event.speaker == turn.speaker
        if is_own and following.time > turn.start + 0.5 and event.heard_seconds <= turn.end + 1:
            return max(0, event.heard_seconds - turn.start)
    return np.inf


def tally(scene: Scene, events: list[Event], counts: dict[str, list]) -> None:
    guests = defaultdict(list)
    successors = {label: event.speaker for event in events for label in event.replaces or ()}

    def lasting(label: str) -> str:
        return lasting(successors[label]) if label in successors else label

    for turn in scene.turns:
        if turn.end - turn.start < LONG_TURN_SECONDS:
            continue
        label = label_of(turn, events)
        if turn.speaker in scene.enrolments:
            counts["delays"].append(delay_of(turn, events))
            counts["mostly named"].append(bool(label and label.speaker == turn.speaker))
        else:
            guests[turn.speaker].append(label.speaker if label else None)
        counts["wrong"].append(bool(label and label.enrolled and label.speaker != turn.speaker))
    for labels in guests.values():
        usual = Counter(labels).most_common(1)[0][0]
        is_shared = sum(usual == Counter(each).most_common(1)[0][0] for each in guests.values()) > 1
        counts["labels each"].append(len({lasting(label) for label in labels if label}))
        counts["own label"] += [label == usual and not is_shared for label in labels]
    counts["labels"].append(len({event.speaker for event in events if not event.enrolled}))


def listen(gallery: Gallery, audio: Audio) -> list[Event]:
    stream = gallery.stream(RATE)
    return stream.feed(audio.samples) + stream.close()


def measure(scenes: list[Scene], engine: str) -> list[str]:
    counts, cpu_seconds = defaultdict(list), 0.0
    for each in scenes:
        with tempfile.TemporaryDirectory() as folder:
            gallery = Gallery(Path(folder, "voices.db"), engine)
            gallery.enroll_many({name: [audio] for name, audio in each.enrolments.items()})
            started = time.process_time()
            tally(each, listen(gallery, each.audio), counts)
            cpu_seconds += time.process_time() - started
            for stranger in each.strangers:
                counts["strangers"].append(any(e.enrolled for e in listen(gallery, stranger)))
    delay = np.median(counts["delays"])
    return [
        f"{np.isfinite(counts['delays']).mean():.0%} of {len(counts['delays'])}",
        f"{np.mean(counts['mostly named']):.0%}",
        f"{delay:.1f} s" if np.isfinite(delay) else "never",
        f"{sum(counts['wrong'])} of {len(counts['wrong'])}",
        f"{np.mean(counts['own label']):.0%}",
        f"{np.mean(counts['labels each']):.2f}",
        f"{np.mean(counts['labels']):.1f}",
        f"{sum(counts['strangers'])} of {len(counts['strangers'])}",
        f"{sum(each.audio.seconds for each in scenes) / cpu_seconds:.0f}x",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("engines", nargs="+")
    parser.add_argument("--conversations", type=int, default=8, help="for each setting")
    parser.add_argument("--strangers", type=int, default=6, help="for each conversation")
    parser.add_argument("--rooms", nargs="+", choices=ROOMS, default=ROOMS)
    arguments = parser.parse_args()
    heading(
        *("Engine", "Rooms", "Turns named", "For most of the turn", "Median delay", "Wrong name"),
        *("Guests' turns under their own label", "Labels to a guest", "Guest labels in all"),
        *("Strangers named", "Real time"),
    )
    for setting in arguments.rooms:
        scenes = [
            scene(arguments.data, seed, setting == "shared", arguments.strangers)
            for seed in range(arguments.conversations)
        ]
        for engine in arguments.engines:
            row(engine.partition(":")[0], setting, *measure(scenes, engine))


if __name__ == "__main__":
    main()
