"""Who is speaking now.

Each step of speech passes through four stages: embed the window that it ends; notice a change of
speaker; find the turn's voice among those of the stream and the gallery; announce it.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Literal

import numpy as np

from earmark.audio.chunks import LiveInput
from earmark.engines.probe import Probe
from earmark.results import Event, Result
from earmark.scoring.decision import DecisionRule
from earmark.scoring.enrolled import EnrolledSpeakers, Query
from earmark.speech.clips import Speech
from earmark.timeline.naming import guest_labels
from earmark.timeline.steps import Step, StepDetector
from earmark.timeline.voices import Centroid, HeardVoice, LiveSettings, Voices, Window

_DEFAULTS = LiveSettings()


def tries_sharing(number: int, early_tries: int) -> float:
    """Try `number`, from 1, spends the false-accept rate divided by this.

    The shares add up to 1 over any number of tries, so the rate holds for an endless stream.
    """
    return (number + early_tries) * (number + early_tries - 1) / early_tries


class Stream:
    """`feed` it audio as it arrives, then `close` it.

    Audio is judged in fixed steps of 0.24 s, so the events do not depend on how it is chunked.
    A voice first announced as a guest gets a `change` if more speech shows who it is.
    """

    def __init__(
        self,
        enrolled: EnrolledSpeakers,
        sample_rate: int,
        rule: DecisionRule,
        settings: LiveSettings = _DEFAULTS,
    ) -> None:
        self._enrolled, self._rule, self._settings = enrolled, rule, settings
        self._input, self._detector = LiveInput(sample_rate), StepDetector()
        self._voices, self._guest_labels = Voices(settings), guest_labels(enrolled.names)
        #: The latest steps of speech, and the windows that they ended, since the last stop.
        self._steps: deque[Step] = deque(maxlen=settings.window_steps)
        self._windows: deque[Window] = deque(maxlen=settings.window_steps)
        self._quiet_steps = 0
        #: The present turn's voice, when the turn began, and its last few windows.
        self._voice: HeardVoice | None = None
        self._turn_start = 0.0
        self._turn_windows: deque[Window] = deque()
        #: The windows that may be somebody else's, and how much they speak for that.
        self._doubtful: list[Window] = []
        self._doubt = 0.0
        self._announced: Event | None = None
        self._heard_seconds = 0.0

    def feed(self, samples: np.ndarray) -> list[Event]:
        """Take the next samples, in any form that `Audio` takes. Channels are mixed as in a file.

        Raises:
            AudioError: The samples are not audio. The stream goes on as if they were never fed.
            InputError: The stream is closed.
        """
        return self._hear(self._detector.feed(self._input.feed(samples)))

    def close(self) -> list[Event]:
        """The events that the end of the audio brings."""
        if self._input.is_closed:
            return []
        last_steps = self._detector.feed(self._input.close()) + self._detector.flush()
        events, end = self._hear(last_steps) + self._stop(), round(self._detector.fed_seconds, 2)
        return [replace(event, time=min(event.time, end), heard_seconds=end) for event in events]

    def _hear(self, steps: Iterable[Step]) -> list[Event]:
        events = []
        for step in steps:
            self._heard_seconds = round(step.heard_seconds, 2)
            self._quiet_steps = 0 if step.is_speech else self._quiet_steps + 1
            if step.is_speech and (window := self._embed(step)):
                events += self._follow(window)
            elif self._quiet_steps == self._settings.stop_steps:
                events += self._stop()
        return events

    # Embedding

    def _embed(self, step: Step) -> Window | None:
        self._steps.append(step)
        if len(self._steps) < self._settings.window_steps:
            return None
        speech = Speech(np.concatenate([each.samples for each in self._steps]))
        engine = self._enrolled.recogniser.network_engine
        window = Window(tuple(self._steps), Centroid(engine.voice_vector(speech)))
        if len(self._windows) == self._settings.window_steps:
            self._voices.note_neighbours(self._windows[0], window)
        self._windows.append(window)
        return window

    # Noticing a change of speaker

    def _follow(self, window: Window) -> list[Event]:
        if self._voice is None:
            return self._begin_turn([window], window.steps)
        self._doubtful.append(window)
        self._doubt = max(0.0, self._doubt + self._shortfall(window, self._voice))
        if self._doubt >= self._settings.change_doubt:
            # A window stops fitting once the new speaker fills about half of it.
            windows = self._doubtful
            first_steps = windows[0].steps[self._settings.window_steps // 2 :]
            return self._end_turn() + self._begin_turn(windows, first_steps)
        # Doubt that neither grows nor clears must not hold speech back for ever.
        if self._doubt > 0 and len(self._doubtful) < 2 * self._settings.window_steps:
            return []
        for each in self._doubtful:
            self._voice.add(each)
        self._turn_windows.extend(self._doubtful)
        self._doubtful, self._doubt = [], 0.0
        return self._recognise(self._voice)

    def _shortfall(self, window: Window, voice: HeardVoice) -> float:
        """How much worse a window fits `voice` than it should. Negative if it fits well."""
        _, to_another = self._voices.nearest(window.centroid, other_than=voice)
        expected = max(self._settings.doubt_similarity, to_another)
        # Windows that share audio with this one would vouch for anybody, so they are left out.
        earlier = voice.centroid
        for added in reversed(self._turn_windows):
            if earlier.windows > 1 and window.steps[0] in added.steps:
                earlier -= added.centroid
        return expected - self._voices.similarity(window.centroid, earlier)

    def _begin_turn(self, windows: Sequence[Window], first_steps: Sequence[Step]) -> list[Event]:
        steps = [*first_steps, *(window.steps[-1] for window in windows[1:])]
        # After a change, the first window still holds much of the last speaker.
        own_windows = windows[1:] or windows
        centroid = reduce(add, (window.centroid for window in own_windows))
        speech = deque((step.samples for step in steps), self._settings.kept_steps)
        self._turn_start, self._doubtful, self._doubt = steps[0].start, [], 0.0
        self._turn_windows = deque(own_windows, self._settings.window_steps)
        return self._recognise(HeardVoice(centroid, speech, len(steps)))

    def _end_turn(self) -> list[Event]:
        events = []
        if self._voice and not self._voice.label:
            events += self._recognise(self._voice, is_last_chance=True)
        voice, self._voice = self._voice, None
        # Too brief for a label, and perhaps two people at once, but no longer the last speaker.
        if voice and not voice.label and voice.steps >= self._settings.interruption_steps:
            events += self._announce_stop(self._turn_start)
        self._voices.note_overlap()
        return events

    def _stop(self) -> list[Event]:
        events = self._end_turn()
        if self._steps:
            events += self._announce_stop(self._steps[-1].end)
        self._steps.clear()
        self._windows.clear()
        return events

    # Recognising the voice

    def _recognise(self, voice: HeardVoice, is_last_chance: bool = False) -> list[Event]:
        """Join a voice of the stream, or else take a name, or else in time a guest's label."""
        nearest, similarity = self._voices.nearest(voice.centroid, other_than=voice)
        is_plausible = similarity >= self._settings.plausible_similarity
        may_be_guest = is_plausible and nearest is not None and nearest.name is None
        needs_label = self._needs_label(voice, may_be_guest, is_last_chance)
        new_probe = None
        if self._enrolled.names and (self._has_grown(voice) or needs_label):
            new_probe = self._enrolled.probe(Speech(np.concatenate(voice.speech)))
            voice.probe, voice.probed_at_steps = new_probe, voice.steps
        if nearest and self._are_one(voice, nearest, similarity, is_last_chance):
            voice = self._voices.join(voice, into=nearest)
        elif new_probe:
            if nearest and may_be_guest:
                # It may be that guest again, who must not get a fresh share of the rate each turn.
                voice.tries = max(voice.tries, nearest.tries)
            voice = self._put_to_gallery(voice, new_probe)
        has_lost_its_name = voice in self._voices.known
        if not voice.label and (needs_label or has_lost_its_name):
            voice.guest = next(self._guest_labels)
        self._voice = voice
        if not voice.label:
            return []
        self._voices.remember(voice)
        return self._announce(voice.label, voice.name is not None)

    def _needs_label(self, voice: HeardVoice, may_be_guest: bool, is_last_chance: bool) -> bool:
        """Whether a turn has waited long enough to join another voice."""
        settings = self._settings
        if voice.label:
            return False
        if is_last_chance:
            stands_alone = self._announced is None
            return stands_alone or voice.steps >= settings.new_voice_steps
        if may_be_guest:
            return voice.steps >= settings.plausible_voice_steps
        return voice.steps >= settings.new_voice_steps

    def _are_one(
        self, voice: HeardVoice, known: HeardVoice, similarity: float, is_last_chance: bool
    ) -> bool:
        settings = self._settings
        needed = settings.join_similarity + settings.brief_margin / voice.windows
        if is_last_chance:
            needed = settings.last_chance_similarity
        if similarity < needed or (voice.name and known.name):
            return False
        name, unnamed = voice.name or known.name, known if voice.name else voice
        is_long = min(voice.steps, known.steps) >= settings.sure_steps
        is_sure = is_long and similarity >= settings.sure_similarity
        return name is None or is_sure or self._verifies(unnamed, name)

    def _has_grown(self, voice: HeardVoice) -> bool:
        """Whether there is enough new speech to ask the gallery again."""
        settings, last = self._settings, voice.probed_at_steps
        due_at = min(last * settings.try_growth, last + settings.kept_steps)
        return voice.steps >= max(due_at, settings.first_try_steps)

    def _put_to_gallery(self, voice: HeardVoice, probe: Probe) -> HeardVoice:
        """Give the voice a name, or take away one that its speech no longer bears out."""
        if voice.name and self._verifies(voice, voice.name):
            return voice
        voice.tries += 1
        rule = self._rule.shared_among(tries_sharing(voice.tries, self._settings.early_tries))
        name = self._identify(probe, rule).speaker
        voice.name = None
        if namesake := self._voices.called(name):
            return self._voices.join(voice, into=namesake)
        voice.name = name
        return voice

    def _verifies(self, voice: HeardVoice, name: str) -> bool:
        """Whether the gallery agrees with a name that there is already other evidence for."""
        if voice.probe is None:
            return False
        best = self._identify(voice.probe, self._rule).candidates[0]
        is_enough = self._rule.closed_set or best.score >= self._rule.threshold(1)
        return best.speaker == name and is_enough

    def _identify(self, probe: Probe, rule: DecisionRule) -> Result:
        return self._enrolled.name_voices([probe], Query(rule, top=1))[0]

    # Announcing

    def _announce(self, speaker: str, is_enrolled: bool) -> list[Event]:
        before = self._announced
        if before and before.speaker == speaker:
            return []
        time = round(max(self._turn_start, before.time if before else 0), 2)
        kind: Literal["start", "change"] = "change" if before else "start"
        self._announced = Event(kind, time, speaker, is_enrolled, self._heard_seconds)
        return [self._announced]

    def _announce_stop(self, time: float) -> list[Event]:
        last, self._announced = self._announced, None
        if last is None:
            return []
        time = round(max(time, last.time), 2)
        return [Event("stop", time, last.speaker, last.enrolled, self._heard_seconds)]
