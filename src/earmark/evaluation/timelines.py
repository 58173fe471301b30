"""Measuring timelines on recordings whose true turns are known."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from earmark.evaluation.diarization_error import DiarizationErrors, diarization_errors
from earmark.gallery.gallery import Gallery
from earmark.results import DEFAULT_FALSE_ACCEPT, Progress, Timeline, no_progress, reported
from earmark.timeline.companions import References
from earmark.timeline.edited import check_fit


@dataclass(frozen=True)
class Measured:
    """One recording's errors, or those of all, where `file` is None."""

    file: str | None
    errors: DiarizationErrors

    def to_dict(self) -> dict[str, Any]:
        """Rates are shares of the reference's speech."""
        errors = self.errors
        figures = {
            "speech_seconds": errors.speech_seconds,
            "der": errors.der,
            "missed": errors.share(errors.missed_seconds),
            "false_alarm": errors.share(errors.false_alarm_seconds),
            "confusion": errors.share(errors.confusion_seconds),
            "jer": errors.jer,
            "wrong_name": errors.share(errors.wrong_name_seconds),
            "wrong_name_seconds": errors.wrong_name_seconds,
        }
        return {"file": self.file} | {key: round(value, 6) for key, value in figures.items()}


def measure(truth: Timeline, found: Timeline, names: Collection[str], collar: float) -> Measured:
    """As `diarization_errors`, but a reference that outlasts the recording is an `InputError`."""
    check_fit(truth, found.file, found.seconds)
    return Measured(found.file, diarization_errors(truth, found, set(names), collar))


def evaluate_timelines(
    gallery: Gallery,
    references: References,
    *,
    collar: float = 0.0,
    segmenter: str | None = None,
    false_accept: float = DEFAULT_FALSE_ACCEPT,
    progress: Progress = no_progress,
) -> list[Measured]:
    """Make each recording's timeline, and score it.

    Args:
        gallery: Gives the engine and the names. Nobody need be enrolled.
        references: From `find_references`.
        collar: Seconds left unscored around each true boundary, half on either side.
        segmenter, false_accept: As for `Gallery.timeline`.
        progress: Told how many recordings are done.

    Returns:
        Each recording's errors, and last those of all together.

    Raises:
        AudioError: A recording cannot be read.
        InputError: A reference goes on past the end of its recording.
    """
    names, measured = gallery.enrolled().names, []
    for file, truth in reported(references.turns.items(), progress, len(references.turns)):
        found = gallery.timeline(file, segmenter=segmenter, false_accept=false_accept)
        measured.append(measure(truth, found, names, collar))
    return [*measured, Measured(None, sum((each.errors for each in measured), DiarizationErrors()))]
