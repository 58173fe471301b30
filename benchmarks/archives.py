"""How well an index links voices across recordings.

    python benchmarks/archives.py episodes DATA/dev ENGINE [--people 16] [--rooms studio|own]
    python benchmarks/archives.py growth DATA/train ENGINE [--people 512]

`episodes` indexes simulated episodes, in which each appearance of a person is another of their
recordings. `growth` links two short pieces of each of hundreds of people, with no diarization,
and counts the mistakes as the archive grows. `--keep FOLDER` keeps the slow part for another run.
"""

import argparse
import json
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from synthetic_index import add_episode, new_index
from timing import heading, row

from earmark import Archive, Audio, Gallery
from earmark.archive import store
from earmark.archive.linking import Linker
from earmark.archive.naming import Namer
from earmark.audio.channels import through_room, with_noise
from earmark.audio.decode import read_audio
from earmark.audio.folders import find_audio
from earmark.audio.wav import wav_bytes
from earmark.engines.probe import Probe
from earmark.formats.packing import pack, unpack
from earmark.runtime.threads import parallel_map
from earmark.scoring.decision import DecisionRule
from earmark.scoring.enrolled import EnrolledSpeakers
from earmark.speech.clips import Speech, read_speech

RATE = 16000
PEOPLE_IN_AN_EPISODE, APPEARANCE_SECONDS = 3, 25
PIECE_SECONDS, ABSENT_PEOPLE = 8, 60


def speech_of(files, seconds):
    parts = []
    for file in files:
        parts.append(read_speech(file, seconds))
        if sum(part.seconds for part in parts) >= seconds:
            break
    return Speech.join(parts).head(seconds)


def casts(appearances, size, rng):
    """Deal (person, ...) tuples into episodes, with nobody twice in one."""
    episodes = []
    for place in rng.permutation(len(appearances)):
        person = appearances[place][0]
        free = (e for e in episodes if len(e) < size and all(each[0] != person for each in e))
        if (episode := next(free, None)) is None:
            episodes.append(episode := [])
        episode.append(appearances[place])
    return episodes


def conversation(voices, rng):
    """Turns of 2 to 10 s with short pauses, and the (person, start, end) of each."""
    left = {person: 0.05 * samples / samples.std() for person, samples in voices.items()}
    parts, truth, now, last = [], [], 0.0, None
    while able := [p for p in left if len(left[p]) > RATE]:
        last = rng.choice([p for p in able if p != last] or able)
        turn, left[last] = np.split(left[last], [int(rng.uniform(2, 10) * RATE)])
        pause = np.zeros(int(rng.uniform(0.1, 0.7) * RATE), np.float32)
        truth.append((str(last), now, now + len(turn) / RATE))
        parts += [turn, pause]
        now += (len(turn) + len(pause)) / RATE
    return Audio(np.concatenate(parts), RATE), truth


def write_episodes(data, folder, people, rooms):
    rng = np.random.default_rng(0)
    chapters = {s.name: sorted(s.iterdir()) for s in sorted((data / "voices").iterdir())}
    chosen = sorted(chapters, key=lambda person: -len(chapters[person]))[:people]
    appearances = [(person, chapter) for person in chosen for chapter in chapters[person]]
    responses, truth = find_audio(data / "rooms").files, {}
    folder.mkdir(parents=True)
    for number, cast in enumerate(casts(appearances, PEOPLE_IN_AN_EPISODE, rng)):
        voices = {p: speech_of(find_audio(c).files, APPEARANCE_SECONDS).samples for p, c in cast}
        audio, truth[f"{number:03}.wav"] = conversation(voices, rng)
        if rooms:
            place = np.random.default_rng(0 if rooms == "studio" else number)
            response = read_audio(place.choice(responses)).samples[:12000]
            audio = with_noise(through_room(audio, place, response), place, 20)
        (folder / f"{number:03}.wav").write_bytes(wav_bytes(audio))
    (folder / "truth.json").write_text(json.dumps(truth))


def episodes(arguments, work):
    folder = work / f"episodes-{arguments.people}-{arguments.rooms}"
    if not folder.exists():
        write_episodes(arguments.data, folder, arguments.people, arguments.rooms)
    truth = json.loads((folder / "truth.json").read_text())
    archive = Archive(f"{folder}-{Path(arguments.engine).stem}.db", work / "none", arguments.engine)
    archive.index(folder)
    listed, voices = archive.voices(), [each.voice for each in archive.voices(brief=True)]
    people = sorted({person for turns in truth.values() for person, _, _ in turns})
    shared, owners = np.zeros((len(people), len(voices))), defaultdict(list)
    for appearance in archive.find(*voices):
        seconds = Counter()
        for person, start, end in truth[Path(appearance.file).name]:
            overlaps = (min(end, t.end) - max(start, t.start) for t in appearance.turns)
            seconds[person] += sum(overlap for overlap in overlaps if overlap > 0)
        for person, overlap in seconds.items():
            shared[people.index(person), voices.index(appearance.voice)] += overlap
        owners[appearance.voice].append(seconds.most_common(1)[0][0])
    talk = sum(end - start for turns in truth.values() for _, start, end in turns)
    right = shared[linear_sum_assignment(shared, maximize=True)].sum() / talk
    wrong = sum(len(own) - Counter(own).most_common(1)[0][1] for own in owners.values())
    heading(
        "Episodes",
        "People",
        "Voices",
        "Brief ones",
        "Talk time with the right voice",
        "Wrong links",
    )
    row(len(truth), len(people), len(listed), len(voices) - len(listed), f"{right:.1%}", wrong)


def two_pieces(speaker):
    """The start and the end of a person's speech, which are other files where there are several."""
    speech = Speech.join(Speech(read_audio(f).samples) for f in find_audio(speaker).files[:12])
    length = min(len(speech.samples) // 2, PIECE_SECONDS * RATE)
    return Speech(speech.samples[:length]), Speech(speech.samples[-length:])


def growth(arguments, work):
    rng = np.random.default_rng(0)
    gallery = Gallery(work / "none", arguments.engine)
    recogniser = gallery.for_timelines().recogniser
    engine, count = recogniser.engine, arguments.people
    # LibriSpeech's readers are left out, since the shipped cohort is cut from them.
    speakers = [
        each
        for each in sorted((arguments.data / "voices").iterdir())
        if each.name.startswith(tuple(arguments.corpora.split(",")))
        and sum(file.stat().st_size for file in each.iterdir()) > 30_000
    ]
    speakers = list(rng.permutation(speakers)[: count + ABSENT_PEOPLE])

    def kept(speaker, what, make, kind):
        path = work / f"{speaker.name}-{what}-{engine.fingerprint[:12]}"
        if not path.exists():
            path.write_bytes(pack(make(two_pieces(speaker))))
        return unpack(path.read_bytes(), kind)

    def probes_of(speaker):
        return kept(speaker, "probes", lambda pieces: list(map(engine.probe, pieces)), list[Probe])

    def stranger(speaker):
        voiceprint = kept(speaker, "print", lambda pieces: engine.voiceprint(pieces[0]), np.ndarray)
        return EnrolledSpeakers(recogniser, [speaker.name], voiceprint[None])

    probes = parallel_map(probes_of, speakers[:count])
    strangers = parallel_map(stranger, speakers[count:])

    heading("People", "Voices", "Wrong links", "Missed links", "Searches with a wrong name")
    for size in (count // 32, count // 8, count // 2, count):
        totals = Counter()
        for first in range(0, count - size + 1, size):  # Everybody is tried at every size.
            with tempfile.TemporaryDirectory() as scratch:
                index = new_index(Path(scratch, "archive.db"), gallery)
                with store.opened(index, write=True) as tables:
                    group = probes[first : first + size]
                    totals += link_and_search(tables, recogniser, group, strangers, rng)
        archives = count // size
        wrong, missed, people = totals["wrong"], totals["missed"], archives * size
        named = totals["named"] / (archives * len(strangers))
        voices = round(totals["voices"] / archives)
        row(size, voices, f"{wrong / people:.1%}", f"{missed / people:.1%}", f"{named:.1%}")


def link_and_search(tables, recogniser, probes, strangers, rng):
    """Link everybody's two pieces, count the mistakes, and search for people who are not there."""
    linker, people_of = Linker(recogniser), {}
    pieces = [(person, probe) for person, own in enumerate(probes) for probe in own]
    for number, cast in enumerate(casts(pieces, 4, rng)):
        recording = add_episode(tables, number, [probe for _, probe in cast], turns=4)
        linker.link(tables, recording)
        people_of[recording] = [person for person, _ in cast]
    linker.reconsider(tables, range(1, tables.last_voice() + 1), 0)
    voices_of, members = defaultdict(set), defaultdict(set)
    for recording, people in people_of.items():
        for person, appearance in zip(people, tables.appearances_in(recording), strict=True):
            voices_of[person].add(appearance.voice)
            members[appearance.voice].add(person)
    namer = Namer(tables, strangers[0], DecisionRule(), {})
    return Counter(
        voices=len(members),
        wrong=sum(len(people) - 1 for people in members.values()),
        missed=sum(len(voices) - 1 for voices in voices_of.values()),
        named=sum(bool(namer.with_speakers(each).names(each.names)) for each in strangers),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measure", choices=("episodes", "growth"))
    parser.add_argument("data", type=Path)
    parser.add_argument("engine")
    parser.add_argument("--people", type=int)
    parser.add_argument("--rooms", choices=("studio", "own"), help="One for all, or one each.")
    parser.add_argument("--corpora", default="cv,ocean", help="Prefixes of speakers' names.")
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    measure, people = (episodes, 16) if arguments.measure == "episodes" else (growth, 512)
    arguments.people = arguments.people or people
    with tempfile.TemporaryDirectory() as scratch:
        (work := arguments.keep or Path(scratch)).mkdir(exist_ok=True)
        measure(arguments, work)


if __name__ == "__main__":
    main()
