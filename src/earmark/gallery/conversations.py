"""`Gallery`'s calls for audio with several people in it."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from earmark.audio.source import Source, source_name
from earmark.gallery.register import Register
from earmark.results import DEFAULT_FALSE_ACCEPT, Progress, Timeline, no_progress
from earmark.scoring.decision import DecisionRule
from earmark.scoring.enrolled import EnrolledSpeakers

if TYPE_CHECKING:
    from earmark.timeline.live import Stream


class Conversations(Register, ABC):
    """Each call imports what it needs, so that naming a clip does not wait for these."""

    @abstractmethod
    def for_timelines(self) -> EnrolledSpeakers:
        """The enrolled speakers, under an engine that can follow a conversation."""

    def timeline(
        self,
        audio: Source,
        *,
        speakers: int | None = None,
        false_accept: float = DEFAULT_FALSE_ACCEPT,
        progress: Progress = no_progress,
    ) -> Timeline:
        """Who speaks when. `speakers` is how many people speak in all, if that is known."""
        from earmark.diarization.pipeline import diarize
        from earmark.timeline.naming import name_diarization

        enrolled, rule = self.for_timelines(), DecisionRule(false_accept)
        diarization = diarize(audio, enrolled.recogniser.network_engine, speakers, progress)
        return name_diarization(diarization, enrolled, rule, source_name(audio))

    def stream(self, sample_rate: int, *, false_accept: float = DEFAULT_FALSE_ACCEPT) -> "Stream":
        """A listener for live audio: `feed` it samples, and it returns events."""
        from earmark.timeline.live import Stream

        return Stream(self.for_timelines(), sample_rate, DecisionRule(false_accept))
