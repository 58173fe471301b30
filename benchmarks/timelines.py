"""Accuracy, speed and memory of timelines, beside senko where it is installed.

    python benchmarks/timelines.py DATA [--engine ENGINE...] [--only NAME...]

DATA holds voices/<speaker>/<chapter>/ and conversations/ (audio with RTTM). senko's wheel
needs a recent processor; on others, install it with `pip install --no-binary senko senko`.
"""

import argparse
import importlib.util
import subprocess
import tempfile
import time
import wave
from pathlib import Path

import numpy as np
from meetings import RATE, assemble, read_voices
from pyannote.core import Annotation, Segment
from pyannote.core import Timeline as Regions
from pyannote.metrics.diarization import DiarizationErrorRate
from pyannote.metrics.identification import IdentificationErrorRate
from timing import EARMARK, duration, heading, row

from earmark import Gallery
from earmark.audio.decode import read_audio
from earmark.audio.wav import to_pcm16, wav_bytes
from earmark.formats.rttm import read_rttm
from earmark.results import Timeline, Turn

#: pyannote's collar is the whole width: 0.25 s either side.
COLLAR = 0.5


def annotation(timeline, label=lambda speaker: speaker):
    labelled = Annotation()
    for index, turn in enumerate(timeline.turns):
        labelled[Segment(turn.start, turn.end), index] = label(turn.speaker)
    return labelled


def diarization_error(truths, found):
    metric = DiarizationErrorRate(collar=COLLAR)
    for truth, guess in zip(truths, found, strict=True):
        metric(
            annotation(truth),
            annotation(guess),
            uem=Regions([Segment(0, max(truth.seconds, guess.seconds))]),
        )
    return f"{abs(metric):.1%}"


def naming_errors(meetings, found):
    """The wrong-name share, and that plus misses and false alarms. Guests are all "guest"."""
    metric = IdentificationErrorRate(collar=COLLAR)
    for meeting, guess in zip(meetings, found, strict=True):
        pair = (
            annotation(each, lambda who, m=meeting: who if who in m.enrolments else "guest")
            for each in (meeting.truth, guess)
        )
        metric(*pair, uem=Regions([Segment(0, meeting.truth.seconds)]))
    return f"{metric['confusion'] / metric['total']:.1%}", f"{abs(metric):.1%}"


def guests_named(meetings, found):
    """How many guests have an enrolled person's name for most of their speech."""
    named = []
    for meeting, guess in zip(meetings, found, strict=True):
        truth, heard = annotation(meeting.truth), annotation(guess)
        for guest in set(truth.labels()) - set(meeting.enrolments):
            named.append(heard.argmax(truth.label_timeline(guest)) in meeting.enrolments)
    return f"{sum(named)} of {len(named)}"


def galleries(meetings, engine, scratch):
    made = [Gallery(Path(tempfile.mkdtemp(dir=scratch), "voices.db"), engine) for _ in meetings]
    for gallery, meeting in zip(made, meetings, strict=True):
        gallery.enroll_many({name: [audio] for name, audio in meeting.enrolments.items()})
        gallery.enrolled()
    return made


def timed(work, jobs):
    work(jobs[0])
    start = time.perf_counter()
    return list(map(work, jobs)), time.perf_counter() - start


def as_files(audios, scratch):
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for index, audio in enumerate(audios):
        (folder / f"{index}.wav").write_bytes(wav_bytes(audio))
    return [folder / f"{index}.wav" for index in range(len(audios))]


def recorded(meetings, arguments, scratch):
    files = as_files([meeting.audio for meeting in meetings], scratch)
    real = sorted((arguments.data / "conversations").glob("*.rttm"))
    real_files = as_files([read_audio(path.with_suffix(".opus")) for path in real], scratch)
    truths, real_truths = [meeting.truth for meeting in meetings], list(map(read_rttm, real))
    length = sum(truth.seconds for truth in truths)
    heading(
        f"{len(meetings)} meetings, {length / 60:.0f} minutes",
        "Wrong name",
        "With misses",
        "Guests named",
        "DER",
        "Real time",
        "DER on real clips",
    )
    for engine in arguments.engine:
        found, taken = timed(
            lambda job: job[0].timeline(job[1]),
            list(zip(galleries(meetings, engine, scratch), files, strict=True)),
        )
        in_real = diarization_error(
            real_truths, map(Gallery(scratch / "none.db", engine).timeline, real_files)
        )
        row(
            engine.partition(":")[0],
            *naming_errors(meetings, found),
            guests_named(meetings, found),
            diarization_error(truths, found),
            f"{length / taken:.0f}x",
            in_real,
        )
    if importlib.util.find_spec("senko") and not arguments.no_senko:
        import senko

        diarizer = senko.Diarizer(device="cpu", warmup=True, quiet=True)

        def by_senko(file):
            segments = (diarizer.diarize(str(file)) or {}).get("merged_segments", [])
            turns = tuple(Turn(each["start"], each["end"], each["speaker"]) for each in segments)
            return Timeline("", max((turn.end for turn in turns), default=0), turns)

        found, taken = timed(by_senko, files)
        row(
            "senko",
            *["", "", ""],
            diarization_error(truths, found),
            f"{length / taken:.0f}x",
            diarization_error(real_truths, map(by_senko, real_files)),
        )


def live(meetings, arguments, scratch):
    heading("Live", "Median delay", "Turns named", "Real time")
    for engine in arguments.engine:
        delays, taken = [], 0.0
        for gallery, meeting in zip(galleries(meetings, engine, scratch), meetings, strict=True):
            start, stream = time.perf_counter(), gallery.stream(RATE)
            events = [
                e for e in stream.feed(meeting.audio.samples) + stream.close() if e.kind != "stop"
            ]
            taken += time.perf_counter() - start
            for turn in (
                turn for turn in meeting.truth.turns if turn.speaker in meeting.enrolments
            ):
                named = [
                    e.heard_seconds - turn.start
                    for e in events
                    if e.speaker == turn.speaker and turn.start <= e.heard_seconds <= turn.end + 1
                ]
                # A turn never named counts against the median.
                delays.append(min(named, default=np.inf))
        row(
            engine.partition(":")[0],
            duration(np.median(delays)),
            f"{np.isfinite(delays).mean():.0%}",
            f"{sum(m.truth.seconds for m in meetings) / taken:.0f}x",
        )


def long(meetings, arguments, scratch):
    heading("Hours", "Command", "Time", "Peak memory")
    (gallery,) = galleries(meetings[-1:], arguments.engine[0], scratch)
    pcm = b"".join(to_pcm16(meeting.audio.samples).tobytes() for meeting in meetings)
    for hours, command in ((1, "timeline"), (4, "timeline"), (10, "timeline"), (4, "identify")):
        with wave.open(str(scratch / "long.wav"), "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            for start in range(0, size := 2 * RATE * 3600 * hours, len(pcm)):
                file.writeframes(pcm[: size - start])
        start = time.perf_counter()
        with subprocess.Popen(
            [*EARMARK, command, scratch / "long.wav", "--gallery", gallery.path],
            stdout=subprocess.DEVNULL,
        ) as process:
            peak = 0
            while process.poll() is None:
                lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
                peak = max(
                    [peak, *(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))]
                )
                time.sleep(0.02)
        row(
            hours,
            command,
            duration(time.perf_counter() - start),
            f"{peak // 1024} MB" if not process.returncode else "failed",
        )


PARTS = {part.__name__: part for part in (recorded, live, long)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--engine", nargs="+", default=["builtin"])
    parser.add_argument("--seeds", type=int, default=2, help="seven meetings for each")
    parser.add_argument("--no-senko", action="store_true", help="it is slow")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    voices = read_voices(arguments.data / "voices")
    meetings = [
        assemble(voices, speakers, seed)
        for seed in range(arguments.seeds)
        for speakers in range(2, 9)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.only:
            PARTS[name](meetings, arguments, Path(scratch))
