"""Enrolling a voice of the index, and knowing afterwards who it became."""

import logging
from collections.abc import Sequence
from pathlib import Path

from earmark.archive.tables import Tables
from earmark.audio.source import Excerpt, source_name
from earmark.errors import WrongVoiceError
from earmark.formats.names import printable
from earmark.gallery.gallery import Gallery
from earmark.results import Clip, Enrolment


def enrol_excerpts(
    gallery: Gallery, name: str, excerpts: Sequence[Excerpt], force: bool
) -> tuple[Enrolment, list[Clip]]:
    """Enrol one voice's excerpts, and return also the clips that they became.

    The user did not choose the excerpts, so one that the gallery refuses is left out. If it
    refuses half of them, the voice is the wrong one, and nothing is enrolled.
    """
    kept = list(excerpts)
    while True:
        try:
            enrolment = gallery.enroll(name, *kept, force=force)
            break
        except WrongVoiceError as error:
            refused = [each for each in kept if str(error).startswith(f"{_clip_source(each)}: ")]
            if not refused or 2 * (len(kept) - 1) <= len(excerpts):
                raise
            kept.remove(refused[0])
    for excerpt in excerpts:
        if excerpt not in kept:
            logging.getLogger("earmark").warning(
                f"Left out {_clip_source(excerpt)}, where somebody else may be speaking."
            )
    (speaker,) = (each for each in gallery.speakers() if each.name == enrolment.speaker)
    sources = set(map(_clip_source, kept))
    return enrolment, [clip for clip in speaker.clips if clip.source in sources][-len(kept) :]


def _clip_source(excerpt: Excerpt) -> str:
    """What the gallery calls it."""
    return printable(Path(source_name(excerpt)).name)


def enrolled_as(tables: Tables, gallery: Gallery) -> dict[int, str]:
    """Who now has the clips that were cut from each voice. That follows renames and removals."""
    if not (cut := tables.enrolled_clips()):
        return {}
    owners = {clip: speaker.name for speaker in gallery.speakers() for clip in speaker.clips}
    return {voice: owners[clip] for voice, clip in cut if clip in owners}
