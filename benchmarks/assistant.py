"""How well and how soon a household's commands are named.

    python benchmarks/assistant.py accuracy ../shared/data campplus builtin
    python benchmarks/assistant.py delay campplus builtin

A household is four people in one measured room, each enrolled from five commands of 1 to 2 s.
Their later commands, and their visitors', have the same room and another noise. Adults are read
speech cut to length, and their later commands come from another chapter.
"""

import argparse
import asyncio
import csv
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from live_material import RATE, Room, speech_of, two_chapters
from timing import duration, heading, row
from wyoming.asr import Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.server import AsyncEventHandler, AsyncTcpServer

from earmark import Audio, Gallery
from earmark.assets import ASSETS
from earmark.audio.decode import read_audio
from earmark.audio.wav import to_pcm16

LOOPBACK = "127.0.0.1"
MEMBERS, ENROLLED_COMMANDS, MEMBER_COMMANDS, VISITORS, VISITOR_COMMANDS = 4, 5, 10, 20, 3
#: Aged 6 to 10, by speechocean762's train/spk2age.
CHILDREN = (
    *(1, 5, 6, 26, 48, 53, 54, 56, 70, 75, 103, 104, 131, 145, 1042, 1044, 1092, 1197, 1203),
    *(1418, 1419, 1435, 1439, 1447, 2034, 2179, 3002, 3020, 3021, 3046, 3049, 3068, 3083, 3088),
)
TRANSCRIBING_SECONDS = 0.3


@dataclass(frozen=True)
class Person:
    first_day: np.ndarray
    later: np.ndarray


def groups(data: Path) -> dict[str, dict[str, Person]]:
    with (data / "dev" / "speakers.csv").open() as file:
        sexes = {line["speaker"]: line["sex"] for line in csv.DictReader(file)}
    adults = {
        name: Person(speech_of(second, 10), speech_of(first, 20))
        for name, (first, second) in two_chapters(data / "dev").items()
    }
    adults = {name: each for name, each in adults.items() if len(each.first_day) == 10 * RATE}

    def one_sitting(names: list[str]) -> dict[str, Person]:
        voices = {name: speech_of(data / "train" / "voices" / name, 30) for name in names}
        return {
            name: Person(*np.split(voice, [10 * RATE]))
            for name, voice in voices.items()
            if len(voice) >= 24 * RATE
        }

    return {
        "Women and men": adults,
        "Women": {name: each for name, each in adults.items() if sexes[name] == "F"},
        "Men": {name: each for name, each in adults.items() if sexes[name] == "M"},
        "Children": one_sitting([f"ocean-{number:04}" for number in CHILDREN]),
        "Spoken commands": one_sitting([f"arabic-{number:02}" for number in range(1, 31)]),
    }


def commands(speech: np.ndarray, count: int, room: Room, rng: np.random.Generator) -> list[Audio]:
    """Up to `count`, none overlapping, each with 0.3 s of the room before and after."""
    ends = np.cumsum(rng.uniform(1, 2, count) * RATE).astype(int)
    pieces = np.split(speech, ends[ends <= len(speech)])[:-1]
    return [room(np.pad(piece, round(0.3 * RATE)), rng) for piece in pieces]


def household(people: dict[str, Person], data: Path, engine: str, seed: int) -> Counter:
    rng, counts = np.random.default_rng(seed), Counter()
    names = [str(name) for name in rng.permutation(list(people))]
    members, visitors = names[:MEMBERS], names[MEMBERS:][:VISITORS]
    first_day = later = Room.pick(data / "dev", rng)
    while later.noise is first_day.noise:
        later = replace(first_day, noise=Room.pick(data / "dev", rng).noise)
    with tempfile.TemporaryDirectory() as folder:
        gallery = Gallery(Path(folder, "voices.db"), engine)
        enrolments = gallery.enroll_many(
            {n: commands(people[n].first_day, ENROLLED_COMMANDS, first_day, rng) for n in members}
        )
        counts["refused"] = sum(len(each.errors) for each in enrolments)
        stream = gallery.turns(RATE, pause_seconds=0)
        for name in members + visitors:
            role = "member" if name in members else "visitor"
            count = MEMBER_COMMANDS if name in members else VISITOR_COMMANDS
            for command in commands(people[name].later, count, later, rng):
                (result,) = stream.feed(command.samples) + stream.end()
                counts[role] += 1
                counts[role, "right"] += result.speaker == name
                counts[role, "wrong"] += result.speaker not in (None, name)
                counts[role, "unheard"] += result.decision == "not_enough_speech"
                counts[role, "first"] += any(c.speaker == name for c in result.candidates[:1])
    return counts


def accuracy(arguments: argparse.Namespace) -> None:
    heading(
        *("Engine", "Household", "Named", "Ranked first", "Wrong name", "Visitors named"),
        *("Too little speech found", "Enrolments refused"),
    )
    for group, people in groups(arguments.data).items():
        for engine in arguments.engines:
            seeds = range(arguments.households)
            n = sum((household(people, arguments.data, engine, seed) for seed in seeds), Counter())
            row(
                engine.partition(":")[0],
                group,
                f"{n['member', 'right'] / n['member']:.1%} of {n['member']}",
                f"{n['member', 'first'] / n['member']:.1%}",
                f"{n['member', 'wrong'] / n['member']:.1%}",
                f"{n['visitor', 'wrong'] / n['visitor']:.1%} of {n['visitor']}",
                f"{n['member', 'unheard'] / n['member']:.1%}",
                n["refused"],
            )


class SlowTranscriber(AsyncEventHandler):
    async def handle_event(self, event) -> bool:
        if AudioStop.is_type(event.type):
            await asyncio.sleep(TRANSCRIBING_SECONDS)
            await self.write_event(Transcript("turn on the light").event())
        return True


async def seconds_to_transcript(port: int, pcm: np.ndarray) -> float:
    async with AsyncTcpClient(LOOPBACK, port) as client:
        await client.write_event(AudioStart(RATE, 2, 1).event())
        for chunk in np.array_split(pcm, 100):
            await client.write_event(AudioChunk(RATE, 2, 1, chunk.tobytes()).event())
            await asyncio.sleep(0.002)
        stopped = time.perf_counter()
        await client.write_event(AudioStop().event())
        assert Transcript.is_type((await client.read_event()).type)
        return time.perf_counter() - stopped


async def added_by_the_proxy(gallery: Gallery, pcm: np.ndarray, mqtt: str | None) -> list[float]:
    with socket.create_server((LOOPBACK, 0)) as spare:
        upstream = spare.getsockname()[1]
    server = AsyncTcpServer(LOOPBACK, upstream)
    await server.start(SlowTranscriber)
    command = [sys.executable, "-m", "earmark", "wyoming", "--port", "0", "--prefix", "--keep", "9"]
    command += ["--upstream", f"tcp://{LOOPBACK}:{upstream}", "--gallery", gallery.path]
    command += ["--mqtt", mqtt] if mqtt else []
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as proxy:
        try:
            ports = (re.search(r"tcp://\S+:(\d+)", line) for line in proxy.stderr)
            port = int(next(filter(None, ports))[1])
            return [
                await seconds_to_transcript(port, pcm) - await seconds_to_transcript(upstream, pcm)
                for _ in range(20)
            ]
        finally:
            proxy.terminate()
            await server.stop()


def after_the_end_mark(gallery: Gallery, pcm: np.ndarray) -> list[float]:
    stream, delays = gallery.turns(RATE), []
    for _ in range(20):
        stream.feed(pcm)
        marked = time.perf_counter()
        assert stream.end()[0].speaker == "june"
        delays.append(time.perf_counter() - marked)
    return delays


def delay(arguments: argparse.Namespace) -> None:
    heading("Engine", "Result after the end mark", "Worst", "Added by the proxy", "Worst")
    examples = ASSETS / "examples"
    pcm = to_pcm16(read_audio(examples / "june-2.opus").samples[: 3 * RATE])
    for engine in arguments.engines:
        with tempfile.TemporaryDirectory() as folder:
            gallery = Gallery(Path(folder, "voices.db"), engine)
            gallery.enroll_many({file.stem[:-2]: [file] for file in examples.glob("*-1.opus")})
            gallery.warm_up()
            marks = after_the_end_mark(gallery, pcm)
            added = asyncio.run(added_by_the_proxy(gallery, pcm, arguments.mqtt))
        figures = (np.median(marks), max(marks), np.median(added), max(added))
        row(engine.partition(":")[0], *map(duration, figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(required=True)
    first, second = parts.add_parser("accuracy"), parts.add_parser("delay")
    first.add_argument("data", type=Path)
    first.add_argument("--households", type=int, default=8, help="for each group")
    second.add_argument("--mqtt", help="a broker of your own, to publish to as well")
    for part, function in ((first, accuracy), (second, delay)):
        part.add_argument("engines", nargs="+")
        part.set_defaults(run=function)
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
