"""Accuracy, speed and memory of timelines, beside senko where it is installed.

    python benchmarks/timelines.py DATA [--engine ENGINE...] [--only PART...]

DATA holds voices/<speaker>/<chapter>/ and conversations/ (audio with RTTM). senko's wheel
needs a recent processor; on others, install it with `pip install --no-binary senko senko`.
"""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
import wave
from functools import partial
from pathlib import Path

import numpy as np
from meetings import RATE, assemble, read_voices
from timing import duration, heading, row

from earmark import Audio, Gallery
from earmark.audio.decode import read_audio
from earmark.audio.wav import to_pcm16, wav_bytes
from earmark.evaluation.diarization_error import DiarizationErrors, diarization_errors
from earmark.formats.rttm import read_rttm
from earmark.results import Timeline, Turn

#: The whole width: 0.25 s either side.
COLLAR = 0.5


def systems(arguments):
    """Each engine with the default segmenter, and `builtin` with its own too."""
    pairs = [(engine, "pyannote") for engine in arguments.engine]
    pairs += [("builtin", "builtin")] * ("builtin" in arguments.engine)
    return [pair for pair in pairs if arguments.segmenter in (None, pair[1])]


def gallery_of(enrolments, engine, scratch):
    gallery = Gallery(Path(tempfile.mkdtemp(dir=scratch), "voices.db"), engine)
    gallery.enroll_many({name: [audio] for name, audio in enrolments.items()})
    gallery.enrolled()
    return gallery


def as_file(audio, scratch):
    path = Path(tempfile.mkdtemp(dir=scratch), "audio.wav")
    path.write_bytes(wav_bytes(audio))
    return path


def senko_timelines():
    """A function from a WAV file to senko's timeline of it, or None without senko."""
    if not importlib.util.find_spec("senko"):
        return None
    import senko

    diarizer = senko.Diarizer(device="cpu", warmup=False, quiet=True)

    def timeline(file):
        segments = (diarizer.diarize(str(file)) or {}).get("merged_segments", [])
        turns = tuple(Turn(each["start"], each["end"], each["speaker"]) for each in segments)
        with wave.open(str(file)) as sound:
            return Timeline("", sound.getnframes() / RATE, turns)

    return timeline


def speed(arguments, scratch):
    """One meeting, file to named timeline, in a process that has made one before."""
    voices = read_voices(arguments.data / "voices", arguments.speakers + 2)
    share = round(arguments.minutes * 60 * RATE / arguments.speakers)
    voices = {name: (enrolment, talk[:share]) for name, (enrolment, talk) in voices.items()}
    meeting = assemble(voices, arguments.speakers, seed=0)
    file, seconds = as_file(meeting.audio, scratch), meeting.audio.seconds
    opening = as_file(Audio(meeting.audio.samples[: 10 * RATE], RATE), scratch)

    def timed(timeline):
        """The best round's wall-clock and CPU seconds, and the DER."""
        timeline(opening)
        rounds = []
        for _ in range(arguments.rounds):
            start, cpu_start = time.perf_counter(), time.process_time()
            found = timeline(file)
            rounds.append((time.perf_counter() - start, time.process_time() - cpu_start))
        return *min(rounds), diarization_errors(meeting.truth, found, collar=COLLAR).der

    results = {}
    for engine, segmenter in systems(arguments):
        gallery = gallery_of(meeting.enrolments, engine, scratch)
        results[f"{engine}, {segmenter}"] = timed(partial(gallery.timeline, segmenter=segmenter))
    if by_senko := senko_timelines():
        results["senko"] = timed(by_senko)
    title = f"{arguments.speakers} people, {seconds:.0f} s"
    heading(title, "Real time", "Beside senko", "CPU time", "DER")
    for name, (taken, cpu_seconds, der) in results.items():
        ratio = f"{results['senko'][0] / taken:.1f}x" if by_senko else ""
        row(name, f"{seconds / taken:.0f}x", ratio, duration(cpu_seconds), f"{der:.1%}")


def real(arguments, scratch):
    """Clips of real meetings, with overlaps scored."""
    references = sorted((arguments.data / "conversations").glob("*.rttm"))
    files = [as_file(read_audio(path.with_suffix(".opus")), scratch) for path in references]

    def report(name, timeline):
        pairs = zip(map(read_rttm, references), map(timeline, files), strict=True)
        total = sum((diarization_errors(*p, collar=COLLAR) for p in pairs), DiarizationErrors())
        parts = total.missed_seconds, total.false_alarm_seconds, total.confusion_seconds
        row(name, *(f"{rate:.1%}" for rate in (total.der, *map(total.share, parts))))

    heading(f"{len(files)} real clips", "DER", "Missed", "False alarm", "Confusion")
    for engine, segmenter in systems(arguments):
        gallery = Gallery(scratch / "none.db", engine)
        report(
            f"{engine}, {segmenter}", lambda f, g=gallery, s=segmenter: g.timeline(f, segmenter=s)
        )
    if by_senko := senko_timelines():
        report("senko", by_senko)


def visitors(arguments, scratch):
    """A stranger speaks for 1 to 3 s between two enrolled people, who speak for 8 s each."""
    voices = read_voices(arguments.data / "voices")
    hosts, strangers = list(voices)[:4], list(voices)[4:]
    pause = np.zeros(round(0.4 * RATE), np.float32)
    heading(f"{len(strangers)} brief strangers", "Given an enrolled name")
    for engine in arguments.engine:
        gallery = gallery_of(
            {name: Audio(voices[name][0], RATE) for name in hosts}, engine, scratch
        )
        rng, named = np.random.default_rng(0), 0
        for stranger in strangers:
            first, second = (voices[name][1] for name in rng.choice(hosts, 2, replace=False))
            seconds, offset = rng.uniform(1, 3), rng.integers(10 * RATE)
            visit = voices[stranger][1][offset:][: round(seconds * RATE)]
            parts = first[offset:][: 8 * RATE], pause, visit, pause, second[offset:][: 8 * RATE]
            turns = gallery.timeline(Audio(np.concatenate(parts), RATE)).turns
            shared = (min(t.end, 8.4 + seconds) - max(t.start, 8.4) for t in turns if t.enrolled)
            named += sum(max(0, each) for each in shared) > seconds / 2
        row(engine, f"{named} ({named / len(strangers):.0%})")


def long(arguments, scratch):
    """The whole command, on meetings of eight people laid end to end."""
    voices = read_voices(arguments.data / "voices", 20)
    meetings = [assemble(voices, 8, seed) for seed in range(3)]
    pcm = b"".join(to_pcm16(meeting.audio.samples).tobytes() for meeting in meetings)
    with wave.open(str(scratch / "long.wav"), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        for start in range(0, size := 2 * round(RATE * 3600 * arguments.hours), len(pcm)):
            file.writeframes(pcm[: size - start])
    people = {turn.speaker for meeting in meetings for turn in meeting.truth.turns}
    heading(f"{arguments.hours:g} hours, {len(people)} people", "Time", "Peak memory", "Voices")
    for engine, segmenter in systems(arguments):
        gallery = gallery_of(meetings[0].enrolments, engine, scratch)
        options = (
            "--gallery",
            gallery.path,
            "--segmenter",
            segmenter,
            "--out",
            scratch / "long.rttm",
        )
        command = [sys.executable, "-m", "earmark", "timeline", scratch / "long.wav", *options]
        start, peak_kb = time.perf_counter(), 0
        with subprocess.Popen(list(map(os.fspath, command))) as process:
            while process.poll() is None:
                status = Path(f"/proc/{process.pid}/status").read_text().splitlines()
                peak_kb = max([peak_kb, *(int(s.split()[1]) for s in status if "VmHWM" in s)])
                time.sleep(0.05)
        if process.returncode:
            sys.exit("The command failed.")
        found = len(read_rttm(scratch / "long.rttm").talk_seconds)
        taken = duration(time.perf_counter() - start)
        row(f"{engine}, {segmenter}", taken, f"{peak_kb // 1024} MB", found)


PARTS = {part.__name__: part for part in (speed, real, visitors, long)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--engine", nargs="+", default=["campplus", "builtin"])
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--speakers", type=int, default=5, help="in `speed`")
    parser.add_argument("--minutes", type=float, default=4, help="of speech at most, in `speed`")
    parser.add_argument("--rounds", type=int, default=2, help="in `speed`")
    parser.add_argument("--hours", type=float, default=4, help="in `long`")
    parser.add_argument("--segmenter", help="try only this one")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.only:
            PARTS[name](arguments, Path(scratch))
