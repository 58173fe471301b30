"""`Gallery`'s calls for live audio, and for learning from what was heard."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from earmark.assets import ASSETS
from earmark.audio.signal import Audio
from earmark.audio.source import Source, source_name
from earmark.errors import InputError
from earmark.gallery import queries
from earmark.gallery.review import MAX_UTTERANCE_SECONDS, ReviewList, check_keep
from earmark.results import DEFAULT_FALSE_ACCEPT, Decision, Enrolment, Result
from earmark.scoring.decision import DecisionRule
from earmark.scoring.enrolled import EnrolledSpeakers, Query
from earmark.speech.clips import MIN_SPEECH_SECONDS, read_speech

if TYPE_CHECKING:
    from earmark.timeline.live import Stream
    from earmark.timeline.utterances import UtteranceStream

DEFAULT_PAUSE_SECONDS = 0.7


class Listening(ReviewList, ABC):
    """Each call imports what it needs, so that naming a clip does not wait for these."""

    @abstractmethod
    def create(self) -> None: ...

    @abstractmethod
    def enroll(self, name: str, *audio: Source, force: bool = False) -> Enrolment: ...

    @abstractmethod
    def enrolled(self) -> EnrolledSpeakers: ...

    @abstractmethod
    def require_speakers(self) -> EnrolledSpeakers: ...

    @abstractmethod
    def for_timelines(self) -> EnrolledSpeakers: ...

    def stream(
        self,
        sample_rate: int,
        *,
        false_accept: float = DEFAULT_FALSE_ACCEPT,
        closed_set: bool = False,
    ) -> "Stream":
        """Follow who is speaking now. The stream keeps the speakers who are enrolled at this call.

        Args:
            sample_rate: Of the samples that will be fed, in Hz.
            false_accept: How often a stranger may be given a name, however long they speak.
            closed_set: Everybody is known to be enrolled, so the closest name is always given.

        Returns:
            A stream whose `feed(samples)` and `close()` return lists of `Event`.

        Raises:
            AudioError: The sample rate is out of range.
            GalleryError: `closed_set` was asked for, and nobody is enrolled.
        """
        from earmark.timeline.live import Stream

        if closed_set:
            self.require_speakers()
        return Stream(self.for_timelines(), sample_rate, DecisionRule(false_accept, closed_set))

    def turns(
        self,
        sample_rate: int,
        *,
        pause_seconds: float = DEFAULT_PAUSE_SECONDS,
        keep: int = 0,
        top: int = 5,
        false_accept: float = DEFAULT_FALSE_ACCEPT,
        closed_set: bool = False,
    ) -> "UtteranceStream":
        """Give `identify`'s result for each utterance of live audio, by the gallery as it is then.

        Args:
            sample_rate: Of the samples that will be fed, in Hz.
            pause_seconds: A pause this long ends an utterance. With 0, only `end()` does. An
                utterance is cut after a minute in either case.
            keep: Let this many of the last utterances wait for review. It makes the gallery's
                file, if there is none.
            top, false_accept, closed_set: As for `identify`.

        Returns:
            A stream whose `feed(samples)`, `end()` and `close()` return lists of `Utterance`.

        Raises:
            AudioError: The sample rate is out of range.
            GalleryError: `closed_set` was asked for, and nobody is enrolled.
            InputError: Another argument is out of range.
        """
        from earmark.timeline.utterances import UtteranceStream

        check_keep(keep)
        query = Query(DecisionRule(false_accept, closed_set), top)

        def judge(audio: Audio) -> tuple[Result, int | None]:
            result = self.identify_utterance(audio, query)
            return result, self.keep(audio, result, keep)

        stream = UtteranceStream(judge, sample_rate, pause_seconds, MAX_UTTERANCE_SECONDS)
        if closed_set:
            self.require_speakers()
        if keep:
            self.create()
        return stream

    def warm_up(self) -> None:
        """Load the voiceprints, the networks and the kernels, so that the first answer is quick."""
        self.identify_utterance(ASSETS / "examples" / "june-3.opus", Query())

    def identify_utterance(self, audio: Source, query: Query) -> Result:
        """`identify`, but an empty gallery is no error: a household can start from nothing."""
        if (enrolled := self.enrolled()).names:
            return queries.identify(enrolled, audio, query)
        seconds = read_speech(audio).seconds
        is_enough = seconds >= MIN_SPEECH_SECONDS
        decision: Decision = "unknown" if is_enough else "not_enough_speech"
        return Result(source_name(audio), decision, None, round(seconds, 2))

    def confirm(self, name: str, *numbers: int, force: bool = False) -> Enrolment:
        """Enrol waiting utterances as `name`, new or not, and take them off the review list.

        Raises:
            InputError: One of the numbers is not waiting.
            WrongVoiceError: One seems to be somebody else's, or two people's, unless `force`.
            EarmarkError: Whatever else `enroll` refuses, such as too little speech for a new
                speaker. After any refusal the utterances go on waiting.
        """
        if not numbers:
            raise InputError(f"Give at least one utterance to add to {name}.")
        clips = [self.utterance_audio(number) for number in dict.fromkeys(numbers)]
        enrolment = self.enroll(name, *clips, force=force)
        # If this never happens, confirming them again is harmless: a clip counts once.
        self.discard(*numbers, missing_ok=True)
        return enrolment
