"""Whether clips that are offered for one name hold one person, and that person."""

from collections.abc import Sequence

import numpy as np

from earmark.audio.channels import band_limited
from earmark.audio.signal import SPEECH_RATE
from earmark.diarization import clips
from earmark.engines.probe import Probe
from earmark.scoring.enrolled import EnrolledSpeakers
from earmark.scoring.recogniser import Recogniser, builtin_recogniser
from earmark.speech.clips import Speech

#: So much of each clip is heard, and it is set against at most so many of the others.
_SAMPLE_SECONDS, _MOST_REFERENCES = 6.0, 8
#: Under these standard scores a clip is somebody else. One person's clips from other days and
#: rooms fall that low less than one time in a hundred; short clips and calls fall lower.
_STRANGER_SCORE, _STRANGER_SCORE_IF_DOUBTFUL, _SHORT_SECONDS = 1.7, 0.4, 2.5
#: In one quiet room, one person scores at least this, and this share of what the others score.
_SAME_ROOM_SCORE, _SAME_ROOM_SHARE, _SAME_ROOM_DB = 2.9, 0.5, 2.3


def voices_in(speech: Speech, judge: Recogniser) -> list[list[tuple[float, float]]]:
    """Each voice's stretches, in seconds of the speech, if there are surely several; else none."""
    if speech.seconds < 2 * clips.SHORTEST_SECONDS - clips.WINDOW_SECONDS / 2:
        return []
    screen = builtin_recogniser().network_engine
    windows = clips.windows_of(speech, screen)
    # A large network is only asked where the small one has doubts.
    if judge.engine.fingerprint != screen.fingerprint:
        if len(clips.group_by_voice(windows, clips.SUSPICION)) == 1:
            return []
        windows = clips.windows_of(speech, judge.network_engine)
    groups = clips.group_by_voice(windows, clips.PROOF)
    return [_stretches(group, windows) for group in groups] if len(groups) > 1 else []


def _stretches(
    own: Sequence[clips.Window], every: Sequence[clips.Window]
) -> list[tuple[float, float]]:
    stretches: list[tuple[float, float]] = []
    for before, window in zip([None, *every], every, strict=False):
        if window in own:
            start = stretches.pop()[0] if before in own else window.start / SPEECH_RATE
            stretches.append((start, window.end / SPEECH_RATE))
    return stretches


def sample_of(speech: Speech) -> Speech:
    """A few seconds, from all over."""
    if speech.seconds <= _SAMPLE_SECONDS:
        return speech
    return Speech.join(part.head(_SAMPLE_SECONDS / 3) for part in speech.pieces(speech.seconds / 3))


def strangers_among(
    stored: Sequence[Speech], offered: Sequence[Speech], judge: Recogniser
) -> list[int]:
    """The places of the `offered` clips that are somebody other than the rest.

    The worst is left out first, and the others are then judged without it. Of two that
    disagree, the stored or the earlier one stands.
    """
    stored = stored[-_MOST_REFERENCES:]
    if len(stored) + len(offered) < 2:
        return []
    samples = [sample_of(speech) for speech in (*stored, *offered)]
    has_call = any(sample.narrowband for sample in samples)
    if has_call:  # Only the telephone band is in them all.
        samples = [s if s.narrowband else Speech(band_limited(s.audio).samples) for s in samples]
    probes = [judge.network_engine.probe(sample, narrowband=has_call) for sample in samples]
    kept, strangers = list(range(len(probes))), []
    while len(kept) > 1 and (worst := _worst(probes, kept, len(stored), judge)) is not None:
        kept.remove(worst)
        strangers.append(worst - len(stored))
    return sorted(strangers)


def _worst(
    probes: Sequence[Probe], kept: Sequence[int], first_new: int, judge: Recogniser
) -> int | None:
    trials = {}
    for place in kept:
        others = [probes[other] for other in kept if other != place]
        trials[place] = _trial(probes[place], others[:: -(-len(others) // _MOST_REFERENCES)], judge)
    shortfalls = {}
    for place in (place for place in kept if place >= first_new):
        score, least, is_same_room = trials[place]
        if is_same_room:
            usual = np.median([trials[other][0] for other in kept if other != place])
            least = max(_SAME_ROOM_SCORE, _SAME_ROOM_SHARE * float(usual))
        if score < least:
            shortfalls[place] = least - score
    if not shortfalls:
        return None
    return max(shortfalls) if len(kept) == 2 else max(shortfalls, key=shortfalls.__getitem__)


def _trial(probe: Probe, others: Sequence[Probe], judge: Recogniser) -> tuple[float, float, bool]:
    """A clip's score against the others, the least it may be, and if they share a quiet room."""
    channels = [other.channel for other in others if other.channel]
    voiceprint = judge.network_engine.voiceprint_of(others, channels)
    score = float(EnrolledSpeakers(judge, [""], voiceprint[None]).plain_scores(probe).values[0])
    if probe.narrowband or min(probe.seconds, sum(o.seconds for o in others)) < _SHORT_SECONDS:
        return score, _STRANGER_SCORE_IF_DOUBTFUL, False
    assert probe.channel
    distance_db = probe.channel.distances_db(np.array([[each.floor_db for each in channels]]))[0]
    return score, _STRANGER_SCORE, bool(distance_db < _SAME_ROOM_DB and probe.clarity == 1)
