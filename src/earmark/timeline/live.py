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

from earmark.arrays import Floats
from earmark.audio.chunks import LiveInput
from earmark.engines.probe import Probe
from earmark.results import Event, Result
from earmark.scoring.decision import DecisionRule
from earmark.scoring.enrolled import EnrolledSpeakers, Query
from earmark.scoring.recogniser import builtin_recogniser
from earmark.speech.clips import Speech
from earmark.timeline.naming import guest_labels
from earmark.timeline.steps import Step, StepDetector
from earmark.timeline.tries import ROUND_STEPS, rule_for_round
from earmark.timeline.voices import Centroid, HeardVoice, LiveSettings, Voices, Window

_DEFAULTS = LiveSettings()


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
        self._second_opinion = builtin_recogniser().network_engine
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
        #: How often a turn with no label yet was put to the gallery in vain.
        self._brief_tries = 0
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
        window = Window(tuple(self._steps), Centroid(self._vector_of(speech)))
        if len(self._windows) == self._settings.window_steps:
            self._voices.note_neighbours(self._windows[0], window)
        self._windows.append(window)
        return window

    def _vector_of(self, speech: Speech) -> Floats:
        """The engine's embedding, and beside it the builtin network's, which errs elsewhere."""
        engine, builtin = self._enrolled.recogniser.network_engine, self._second_opinion
        vector = engine.voice_vector(speech)
        if engine.fingerprint == builtin.fingerprint:
            return vector
        share = self._settings.second_opinion_share
        return np.hstack([(1 - share) ** 0.5 * vector, share**0.5 * builtin.voice_vector(speech)])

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
        """`first_steps` are the first window's that belong to the turn."""
        # After a change, the first window still holds much of the last speaker.
        own_windows = windows[1:] or windows
        voice = HeardVoice(reduce(add, (window.centroid for window in own_windows)))
        for step in (*first_steps, *(window.steps[-1] for window in windows[1:])):
            voice.hear(step)
        self._turn_start, self._doubtful, self._doubt = first_steps[0].start, [], 0.0
        self._turn_windows = deque(own_windows, self._settings.window_steps)
        return self._recognise(voice)

    def _end_turn(self) -> list[Event]:
        events = []
        if self._voice and not self._voice.label:
            events += self._recognise(self._voice, is_last_chance=True)
        voice, self._voice = self._voice, None
        # Too brief for a label, and perhaps two people at once, but no longer the last speaker.
        if voice and not voice.label and self._interrupts(voice):
            events += self._announce_stop(self._turn_start)
        self._voices.note_overlap()
        return events

    def _interrupts(self, voice: HeardVoice) -> bool:
        """Whether a turn is long enough, and unlike enough, to end the one that is on show."""
        nearest, similarity = self._voices.nearest(voice.centroid, other_than=voice)
        is_on_show = nearest and self._announced and nearest.label == self._announced.speaker
        goes_on = is_on_show and similarity >= self._settings.last_chance_similarity
        return voice.steps >= self._settings.interruption_steps and not goes_on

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
        may_be_known = similarity >= self._plausible_similarity(nearest)
        needs_label = self._needs_label(voice, may_be_known, is_last_chance)
        # A turn that ends unlike every known voice is somebody new, even if it gets no label.
        is_enough = voice.steps >= self._settings.first_try_steps
        ends_as_newcomer = is_last_chance and is_enough and not may_be_known
        new_probe = None
        if self._enrolled.names and (self._has_grown(voice) or needs_label or ends_as_newcomer):
            new_probe = voice.speech.probe(self._enrolled)
            voice.probe, voice.probed_at_steps = new_probe, voice.steps
        if nearest and self._are_one(voice, nearest, similarity, is_last_chance):
            voice = self._voices.join(voice, into=nearest)
        elif new_probe:
            is_brief = not (voice.label or needs_label or ends_as_newcomer)
            voice = self._put_to_gallery(voice, new_probe, is_brief)
        has_lost_its_name = voice in self._voices.known
        if not voice.label and (needs_label or has_lost_its_name):
            voice.guest = next(self._guest_labels)
        self._voice = voice
        if not voice.label:
            # Whoever this is, the last speaker's label must not stay on show meanwhile.
            is_overdue = voice.steps >= self._settings.new_voice_steps
            return self._announce_stop(self._turn_start) if is_overdue else []
        self._voices.remember(voice)
        return self._announce(voice, voice.label)

    def _plausible_similarity(self, known: HeardVoice | None) -> float:
        """The gallery would often have known an enrolled person by now, so they need more."""
        settings = self._settings
        return (
            settings.plausible_name_similarity
            if known and known.name
            else settings.plausible_similarity
        )

    def _needs_label(self, voice: HeardVoice, may_be_known: bool, is_last_chance: bool) -> bool:
        """Whether a turn has waited long enough to join another voice."""
        if voice.label:
            return False
        if may_be_known:
            return voice.steps >= self._settings.plausible_voice_steps
        stands_alone = is_last_chance and self._announced is None
        return stands_alone or voice.steps >= self._settings.new_voice_steps

    def _are_one(
        self, voice: HeardVoice, known: HeardVoice, similarity: float, is_last_chance: bool
    ) -> bool:
        settings = self._settings
        needed = settings.join_name_similarity if known.name else settings.join_similarity
        needed += settings.brief_margin / voice.windows
        if is_last_chance:
            needed = settings.last_chance_similarity
        if similarity < needed or (voice.name and known.name):
            return False
        name, unnamed = voice.name or known.name, known if voice.name else voice
        is_long = min(voice.steps, known.steps) >= settings.sure_steps
        is_sure = is_long and similarity >= settings.sure_similarity
        return name is None or self._verifies(unnamed, name, is_sure)

    def _has_grown(self, voice: HeardVoice) -> bool:
        """Whether there is enough new speech to ask the gallery again."""
        settings, last = self._settings, voice.probed_at_steps
        longest_wait = settings.recheck_steps if voice.name else settings.retry_steps
        due_at = min(last * settings.try_growth, last + longest_wait)
        return voice.steps >= max(due_at, settings.first_try_steps)

    def _put_to_gallery(self, voice: HeardVoice, probe: Probe, is_brief: bool) -> HeardVoice:
        """Give the voice a name, or take away one that its speech no longer bears out."""
        if voice.name and self._identify(probe, self._rule).speaker == voice.name:
            return voice
        # A brief turn may be a guest again, who must not get a fresh share of the rate each time.
        earlier_rounds = self._brief_tries if is_brief else voice.steps // ROUND_STEPS
        name = self._identify(probe, rule_for_round(self._rule, 1 + earlier_rounds)).speaker
        self._brief_tries += is_brief and name is None
        voice.name = None
        if namesake := self._voices.called(name):
            return self._voices.join(voice, into=namesake)
        voice.take_name(name)
        return voice

    def _verifies(self, voice: HeardVoice, name: str, is_sure: bool) -> bool:
        """Whether the gallery agrees with a name that the voice's sound in the stream suggests."""
        if voice.probe is None:
            return False
        best = self._identify(voice.probe, self._rule).candidates[0]
        needed = self._settings.sure_score if is_sure else self._rule.threshold(1)
        return best.speaker == name and (self._rule.closed_set or best.score >= needed)

    def _identify(self, probe: Probe, rule: DecisionRule) -> Result:
        return self._enrolled.name_voices([probe], Query(rule, top=1))[0]

    # Announcing

    def _announce(self, voice: HeardVoice, speaker: str) -> list[Event]:
        before = self._announced
        if before and before.speaker == speaker and not voice.former_labels:
            return []
        time = round(max(self._turn_start, before.time if before else 0), 2)
        kind: Literal["start", "change"] = "change" if before else "start"
        replaces, voice.former_labels = tuple(voice.former_labels) or None, []
        is_enrolled = voice.name is not None
        self._announced = Event(kind, time, speaker, is_enrolled, self._heard_seconds, replaces)
        return [self._announced]

    def _announce_stop(self, time: float) -> list[Event]:
        last, self._announced = self._announced, None
        if last is None:
            return []
        time = round(max(time, last.time), 2)
        return [Event("stop", time, last.speaker, last.enrolled, self._heard_seconds)]
