"""Clips that hold two voices, and true clips that must not be taken for such.

    python benchmarks/mixed_clips.py VOICES [ENGINE] [SPEAKERS]

VOICES has a folder for each speaker, with a folder or a file for each recording. Everybody is
enrolled from one recording, in households of four, and all clips come from another.
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from timing import heading, row

from earmark import Audio, Gallery
from earmark.errors import WrongVoiceError
from earmark.evaluation.corpora import read_corpus
from earmark.evaluation.protocol import Protocol, choose_subjects

RATE, HOUSEHOLD = 16000, 4


def joined(*parts):
    return Audio(np.concatenate([part / part.std() * 0.05 for part in parts if len(part)]), RATE)


def is_refused(gallery, name, audio):
    try:
        gallery.enroll(name, audio)
    except WrongVoiceError:
        return True
    gallery.remove(name, clips[-1].id if len(clips := clips_of(gallery, name)) > 1 else None)
    return False


def clips_of(gallery, name):
    return next(speaker.clips for speaker in gallery.speakers() if speaker.name == name)


def try_member(gallery, name, own, stranger, other, rng):
    """`own` is their speech from another day. The two strangers are not enrolled."""
    before, half = int(rng.uniform(0, 8) * RATE), int(rng.uniform(3, 5) * RATE)
    television = stranger[:before], stranger[before : 8 * RATE]
    command = joined(television[0], own[-2 * RATE :], television[1])
    visit = joined(television[0], other[: 2 * RATE], television[1])
    halves = joined(*[own[:half], stranger[:half]][:: rng.choice([1, -1])])
    alone = joined(own[: 2 * half])
    return {
        "2 s of a member in 8 s of a stranger: named": gallery.identify(command).speaker == name,
        "The same with two strangers: named": gallery.identify(visit).speaker is not None,
        "Half a member, half a stranger: verified": gallery.verify(name, halves).speaker == name,
        "The member alone: verified": gallery.verify(name, alone).speaker == name,
        "Enrolling two voices: refused": is_refused(
            gallery, "new", joined(other[: 2 * half], stranger[: 2 * half])
        ),
        "Adding a stranger's clip: refused": is_refused(
            gallery, name, joined(stranger[: 2 * half])
        ),
        "Adding their own, from another day: refused": is_refused(gallery, name, joined(own)),
    }


def main(voices, engine="builtin", most=500):
    subjects = choose_subjects(read_corpus(Path(voices)), Protocol(15, 2, 7, int(most)))
    later = {
        name: np.concatenate([test.samples for test in subject.tests])
        for name, subject in subjects.items()
        if len(subject.tests) >= 5 and subject.across_recordings
    }
    names, rng, outcomes = list(later), np.random.default_rng(0), defaultdict(list)
    for start in range(0, len(names) - HOUSEHOLD + 1, HOUSEHOLD):
        members = names[start : start + HOUSEHOLD]
        with tempfile.TemporaryDirectory() as folder:
            gallery = Gallery(Path(folder, "voices.db"), engine)
            done = gallery.enroll_many(
                {m: [subjects[m].enrolment.audio] for m in members}, force=True
            )
            outcomes["Enrolling one voice: refused"] += [bool(each.odd_clips) for each in done]
            for name in members:
                strangers = rng.choice([n for n in names if n not in members], 2, replace=False)
                found = try_member(gallery, name, later[name], *map(later.get, strangers), rng)
                for trial, outcome in found.items():
                    outcomes[trial].append(outcome)
    heading("Trial", engine)
    for trial, each in outcomes.items():
        row(trial, f"{sum(each)} of {len(each)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
