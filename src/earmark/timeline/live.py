"""Who is speaking now."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from earmark.arrays import Floats
from earmark.audio.resample import Resampler
from earmark.audio.signal import SPEECH_RATE, Audio, check_layout
from earmark.errors import InputError
from earmark.results import Event
from earmark.scoring.decision import DecisionRule
from earmark.scoring.enrolled import EnrolledSpeakers, Query
from earmark.speech.clips import Speech
from earmark.speech.detector import HOP, detect
from earmark.timeline.naming import guest_labels

_STEP_FRAMES = 12
_STEP = _STEP_FRAMES * HOP
#: The detector sees this many steps: some before the one it judges, and one after.
_DETECTOR_STEPS = 8
_WINDOW_STEPS, _SHORTEST_STEPS = 5, 4
_STOP_STEPS = 4
#: Windows in a row that fit no known voice before there is a new one.
_DOUBT_STEPS = 3
#: A voice keeps this much speech to be named from, and is tried again each time that grows by half.
_KEPT_STEPS = 64
#: So each is tried several times, and the false-accept rate is shared among the tries.
_TRIES = 3
_MOST_VOICES = 64
#: A window's similarity to a voice, as a share of the similarity of neighbouring windows.
_ANOTHER_VOICE, _SAME_VOICE = 0.5, 0.8
#: Between those two, a named voice goes on while a window gets this standard score for the name.
_STILL_THEM = 1.0
#: Before this, a guest who matches somebody is more likely that person, heard too briefly.
_SETTLED_WINDOWS = 8


@dataclass(eq=False)
class _Voice:
    """Somebody heard in this stream. They are known again by how they sound here."""

    total: Floats
    windows: int = 1
    speech: list[Floats] = field(default_factory=list)
    tried_steps: int = 0
    name: str | None = None
    guest: str | None = None


class Stream:
    """`feed` it audio as it arrives, then `close` it.

    Audio is judged in fixed steps of 0.24 s, so the events do not depend on how it is chunked.
    A voice first announced as a guest gets a `change` if more speech shows who it is.
    """

    def __init__(self, enrolled: EnrolledSpeakers, sample_rate: int, rule: DecisionRule) -> None:
        check_layout(sample_rate, 1)
        self._enrolled, self._sample_rate, self._rule = enrolled, sample_rate, rule
        self._network, self._guests = (
            enrolled.recogniser.network_engine,
            guest_labels(enrolled.names),
        )
        self._resampler: Resampler | None = Resampler(sample_rate, SPEECH_RATE)
        self._waiting = self._context = np.zeros(0, np.float32)
        self._steps = self._quiet_steps = self._doubts = 0
        #: The latest steps of speech, each with its starting time, and their windows' vectors.
        self._window: deque[tuple[float, Floats]] = deque(maxlen=_WINDOW_STEPS)
        self._vectors: deque[Floats] = deque(maxlen=_WINDOW_STEPS)
        self._similarities = deque([0.5] * 8, maxlen=400)
        self._voices: list[_Voice] = []
        self._current: _Voice | None = None
        self._announced: Event | None = None
        self._speech_end = 0.0

    def feed(self, samples: np.ndarray) -> list[Event]:
        """Take the next samples, as floats or integer PCM. Channels are averaged."""
        if self._resampler is None:
            raise InputError("This stream is closed; open another with Gallery.stream.")
        samples = np.asarray(samples)
        if samples.ndim == 2:
            check_layout(self._sample_rate, samples.shape[1])
        floats = Audio(samples.ravel(), self._sample_rate).samples.reshape(samples.shape)
        return self._take(self._resampler.feed(floats.mean(axis=1) if floats.ndim == 2 else floats))

    def close(self) -> list[Event]:
        """The events that the end of the audio brings."""
        if self._resampler is None:
            return []
        tail, self._resampler = self._resampler.flush(), None
        heard = round((self._steps * _STEP + len(self._waiting) + len(tail)) / SPEECH_RATE, 2)
        events = (
            self._take(np.concatenate([tail, np.zeros(2 * _STEP - 1, np.float32)])) + self._stop()
        )
        return [Event(e.kind, min(e.time, heard), e.speaker, e.enrolled, heard) for e in events]

    def _take(self, samples: Floats) -> list[Event]:
        waiting, events = np.concatenate([self._waiting, samples]), []
        whole = len(waiting) // _STEP * _STEP
        self._waiting = waiting[whole:]
        for step in waiting[:whole].reshape(-1, _STEP):
            self._context = np.concatenate([self._context[-(_DETECTOR_STEPS - 1) * _STEP :], step])
            self._steps += 1
            events += self._step() if self._steps > 1 else []
        return events

    def _step(self) -> list[Event]:
        end = len(self._context) // HOP - _STEP_FRAMES
        activity = detect(self._context).frames(end - _STEP_FRAMES, end)
        if activity.speaking.mean() < 0.5:
            self._quiet_steps += 1
            return self._stop() if self._quiet_steps == _STOP_STEPS else []
        start = (self._steps - 2) * _STEP / SPEECH_RATE
        self._quiet_steps, self._speech_end = 0, start + _STEP / SPEECH_RATE
        self._window.append((start, activity.samples))
        if len(self._window) < _SHORTEST_STEPS:
            return []
        before, voice = self._current, self._follow()
        if voice is None:
            return []
        self._current = voice
        self._try_naming(voice)
        # A window goes to a new speaker once they fill about half of it.
        is_fresh = before is None or voice.windows == 1
        began, _ = self._window[0 if is_fresh else len(self._window) // 2]
        return self._announce(voice, began)

    def _follow(self) -> _Voice | None:
        """Whose the latest window is; None while that is in doubt."""
        steps = [samples for _, samples in self._window]
        speech = Speech(np.concatenate(steps))
        vector = self._embed(speech)
        if voice := self._known_voice(speech, vector):
            if voice is not self._current and self._current and self._doubts == 0:
                self._doubts = 1  # One odd window is not a change of speaker.
                return None
            self._doubts = 0
            voice.total, voice.windows = voice.total + vector, voice.windows + 1
            is_kept = any(steps[-3] is kept for kept in voice.speech)
            if len(voice.speech) < _KEPT_STEPS and not is_kept:
                voice.speech.append(steps[-3])
            return voice
        self._doubts += 1
        if self._current and self._doubts < _DOUBT_STEPS:
            return None
        self._doubts = 0
        if len(self._voices) == _MOST_VOICES:
            self._voices.remove(min(self._voices, key=lambda voice: voice.windows))
        self._voices.append(_Voice(vector, speech=steps))
        return self._voices[-1]

    def _embed(self, speech: Speech) -> Floats:
        vector = self._network.voice_vector(speech)
        if len(self._vectors) == _WINDOW_STEPS:
            self._similarities.append(float(vector @ self._vectors[0]))
        self._vectors.append(vector)
        return vector

    def _known_voice(self, speech: Speech, vector: Floats) -> _Voice | None:
        """The voice that a window fits. Where that is a near thing, the gallery has its say."""
        if not self._voices:
            return None
        similarity = [float(vector @ voice.total) / voice.windows for voice in self._voices]
        voice = self._voices[int(np.argmax(similarity))]
        share = max(similarity) / np.percentile(self._similarities, 65)
        if not (_ANOTHER_VOICE <= share < _SAME_VOICE and self._enrolled.names):
            return voice if share >= (_ANOTHER_VOICE + _SAME_VOICE) / 2 else None
        heard = self._enrolled.identify([speech], Query(self._rule, top=1))
        if voice.name is None:
            return voice if heard.speaker is None or voice.windows < _SETTLED_WINDOWS else None
        best = heard.candidates[0]
        return voice if best.speaker == voice.name and best.score >= _STILL_THEM else None

    def _try_naming(self, voice: _Voice) -> None:
        is_due = len(voice.speech) >= min(1.5 * voice.tried_steps, voice.tried_steps + 16)
        if is_due and self._enrolled.names:
            voice.tried_steps = len(voice.speech)
            speech = Speech(np.concatenate(voice.speech))
            query = Query(self._rule.shared_among(_TRIES), top=1)
            voice.name = self._enrolled.identify([speech], query).speaker
        if voice.name is None and voice.guest is None:
            voice.guest = next(self._guests)

    def _announce(self, voice: _Voice, began: float) -> list[Event]:
        speaker, before = voice.name or voice.guest or "", self._announced
        if before and before.speaker == speaker:
            return []
        time = round(max(began, before.time) if before else began, 2)
        self._announced = Event(
            "change" if before else "start", time, speaker, bool(voice.name), self._heard
        )
        return [self._announced]

    def _stop(self) -> list[Event]:
        last, self._announced, self._current, self._doubts = self._announced, None, None, 0
        self._window.clear()
        self._vectors.clear()
        if last is None:
            return []
        return [Event("stop", round(self._speech_end, 2), last.speaker, last.enrolled, self._heard)]

    @property
    def _heard(self) -> float:
        return round(self._steps * _STEP / SPEECH_RATE, 2)
