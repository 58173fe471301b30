"""`Gallery`'s calls for audio with several people in it."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from earmark.audio.source import Source, source_name
from earmark.errors import InputError
from earmark.gallery.register import Register
from earmark.results import DEFAULT_FALSE_ACCEPT, Progress, Timeline, no_progress
from earmark.scoring.decision import DecisionRule
from earmark.scoring.enrolled import EnrolledSpeakers

if TYPE_CHECKING:
    from earmark.diarization.result import Diarization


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
        min_speakers: int | None = None,
        max_speakers: int | None = None,
        segmenter: str | None = None,
        turns: Timeline | None = None,
        false_accept: float = DEFAULT_FALSE_ACCEPT,
        progress: Progress = no_progress,
    ) -> Timeline:
        """Who speaks when: `diarize`, then `name_voices`. Nobody need be enrolled.

        Args:
            audio, speakers, min_speakers, max_speakers, segmenter, progress: As for `diarize`.
            turns: Corrected turns, as from `read_rttm`. They are taken as they are, with their
                labels, in place of diarizing.
            false_accept: How often each guest may be given an enrolled name.

        Returns:
            The turns, which overlap where people do, and each voice with its score.

        Raises:
            AudioError, DownloadError: As for `diarize`.
            InputError: An option is out of range, or `turns` do not fit the audio.
        """
        from earmark.timeline.edited import adopt_turns
        from earmark.timeline.naming import name_diarization

        rule, count = DecisionRule(false_accept), (speakers, min_speakers, max_speakers)
        if turns is not None:
            if segmenter or any(count):
                raise InputError(
                    "Given turns are taken as they are, so leave out the segmenter and the "
                    "number of speakers."
                )
            names = {speaker.name for speaker in self.speakers()} if self.exists else set()
            return adopt_turns(audio, turns, names, progress)
        enrolled = self.for_timelines()
        found = _diarize(audio, enrolled, count, segmenter, progress, enrolled.needs_telephone)
        return name_diarization(found, enrolled, rule, source_name(audio))

    def diarize(
        self,
        audio: Source,
        *,
        speakers: int | None = None,
        min_speakers: int | None = None,
        max_speakers: int | None = None,
        segmenter: str | None = None,
        progress: Progress = no_progress,
    ) -> "Diarization":
        """Separate a recording's voices, with this gallery's engine but none of its names.

        Args:
            audio: The recording. An `Excerpt` keeps the recording's times.
            speakers: How many people speak in all, if that is known.
            min_speakers, max_speakers: Bounds on that number.
            segmenter: `pyannote` or `builtin`. By default `pyannote`, where it can be downloaded.
            progress: Told the seconds read so far, and the total.

        Returns:
            A value that holds no audio, and can be stored with `to_bytes`.

        Raises:
            AudioError: The recording is missing, damaged or past a limit.
            DownloadError: `pyannote` was asked for by name, and cannot be had.
            InputError: An option is out of range.
        """
        count = speakers, min_speakers, max_speakers
        return _diarize(audio, self.for_timelines(), count, segmenter, progress, telephone=True)

    def name_voices(
        self,
        diarization: "Diarization",
        *,
        file: str = "",
        false_accept: float = DEFAULT_FALSE_ACCEPT,
    ) -> Timeline:
        """Put today's names on a diarization. It reads no audio, and takes milliseconds.

        Args:
            diarization: From `diarize`, however long ago.
            file: What the timeline calls the recording.
            false_accept: How often each guest may be given an enrolled name.

        Raises:
            EngineError: The diarization was made with another engine.
        """
        from earmark.timeline.naming import name_diarization

        return name_diarization(diarization, self.for_timelines(), DecisionRule(false_accept), file)


def _diarize(
    audio: Source,
    enrolled: EnrolledSpeakers,
    speakers: tuple[int | None, int | None, int | None],
    segmenter: str | None,
    progress: Progress,
    telephone: bool,
) -> "Diarization":
    from earmark.diarization.pipeline import diarize
    from earmark.diarization.segmenters import load_segmenter
    from earmark.diarization.settings import SpeakerCount

    engine, count = enrolled.recogniser.network_engine, SpeakerCount.of(*speakers)
    return diarize(
        audio, engine, count, progress, segmenter=load_segmenter(segmenter), telephone=telephone
    )
