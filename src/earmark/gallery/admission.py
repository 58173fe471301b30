"""Storing enrolments, inside one transaction."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from earmark.arrays import Voiceprints
from earmark.engines.probe import Probe
from earmark.gallery.enrolment import PendingEnrolment, judge_for
from earmark.gallery.records import Records
from earmark.gallery.vetting import sample_of
from earmark.results import Enrolment, Progress, Speaker, reported
from earmark.runtime.threads import stream_map
from earmark.scoring.decision import DecisionRule
from earmark.scoring.enrolled import EnrolledSpeakers
from earmark.scoring.recogniser import Recogniser
from earmark.speech.clips import Speech

#: Somebody is said to sound like another speaker if, by default, they would get that name.
_TWIN_RULE = DecisionRule()
_TWIN_SECONDS = 4


@dataclass(frozen=True, eq=False)
class _Examined:
    pending: PendingEnrolment
    voiceprint: Voiceprints | None = None
    #: Of a new speaker, to look for the same voice under another name.
    probe: Probe | None = None


def admit(
    enrolments: Iterable[PendingEnrolment],
    records: Records,
    recogniser: Recogniser,
    force: bool,
    progress: Progress,
    count: int,
) -> list[Enrolment]:
    """Store each speaker's new clips and, unless the engine is pooled, their new voiceprint."""

    def examine(job: tuple[PendingEnrolment, list[bytes]]) -> _Examined:
        pending, stored = job[0].vetted(job[1], judge_for(recogniser), force), job[1]
        if not pending.clips or recogniser.pooled:
            return _Examined(pending)
        speech = Speech.from_pcm(b"".join([*stored, *(clip.pcm for clip in pending.clips)]))
        voiceprint, probe = recogniser.engine.voiceprint(speech), None
        if recogniser.follows_conversations and not stored:
            probe = recogniser.engine.probe(sample_of(speech).head(_TWIN_SECONDS))
        return _Examined(pending, voiceprint, probe)

    if not force:
        enrolments = _without_shared_clips(enrolments, records)
    jobs = ((each, list(records.pcm(each.name).values())) for each in enrolments)
    stored = [
        (_store(each, records), each.probe)
        for each in reported(stream_map(examine, jobs), progress, count)
    ]
    return _with_twins(stored, records, recogniser)


def _without_shared_clips(
    enrolments: Iterable[PendingEnrolment], records: Records
) -> Iterator[PendingEnrolment]:
    """Speakers are examined ahead of being stored, so the clips on their way count too."""
    offered: dict[bytes, str] = {}
    for pending in enrolments:
        owners = [
            records.owners_of_pcm(clip.pcm)
            or [offered.setdefault(hashlib.sha256(clip.pcm).digest(), pending.name)]
            for clip in pending.clips
        ]
        yield pending.without_others_clips(owners)


def _store(examined: _Examined, records: Records) -> Enrolment:
    pending = examined.pending
    for clip in pending.clips:
        records.add_clip(pending.name, clip.source, clip.pcm)
    if examined.voiceprint is not None:
        records.put_voiceprint(pending.name, examined.voiceprint)
    speaker = next(iter(records.speakers(pending.name)), Speaker("", 0, ()))
    added = zip(pending.clips[::-1], speaker.clips[::-1], strict=False)
    return Enrolment(
        pending.name,
        added=len(pending.clips),
        repeated=pending.repeated,
        clips=len(speaker.clips),
        speech_seconds=speaker.speech_seconds,
        odd_clips=tuple(clip for offered, clip in added if offered in pending.odd)[::-1],
        errors=tuple(map(str, pending.errors)),
    )


def _with_twins(
    stored: Sequence[tuple[Enrolment, Probe | None]], records: Records, recogniser: Recogniser
) -> list[Enrolment]:
    """Say which new speakers would be taken for somebody else who is enrolled."""
    if not any(probe for _, probe in stored):
        return [outcome for outcome, _ in stored]
    names, voiceprints = records.voiceprints(recogniser.engine.voiceprint_type)
    enrolled, needed = (
        EnrolledSpeakers(recogniser, names, voiceprints),
        _TWIN_RULE.threshold(len(names)),
    )

    def twins(name: str, probe: Probe | None) -> tuple[str, ...]:
        if probe is None or len(names) < 2:
            return ()
        rows = np.flatnonzero(enrolled.scores_beside(probe, name) >= needed)
        return tuple(names[row] for row in rows[:3])

    return [replace(each, sounds_like=twins(each.speaker, probe)) for each, probe in stored]
