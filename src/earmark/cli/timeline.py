"""`timeline`."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import click

from earmark.cli import options
from earmark.cli.output import complain, count, note, print_json, progress_bar
from earmark.errors import AudioError, InputError
from earmark.results import Progress, Result, Timeline, no_progress, reported

if TYPE_CHECKING:
    from earmark.formats.transcript import Transcript
    from earmark.gallery.gallery import Gallery

_FORMATS = ("text", "txt", "json", "rttm", "srt", "vtt", "csv", "tsv", "png", "svg", "pdf")
#: From a recording, and its corrected turns if any, to its timeline.
_Finder: TypeAlias = Callable[[str, Timeline | None, Progress], Timeline]

segmenter_option = click.option(
    "--segmenter", type=click.Choice(("pyannote", "builtin"), False),
    help="pyannote hears overlaps; builtin is faster.  [default: pyannote, if it downloads]",
)  # fmt: skip


@dataclass(frozen=True)
class _Job:
    """One recording, and where its result goes. An `out` of None is standard output."""

    file: str
    out: Path | None
    form: str
    words: "Transcript | None"
    turns: Timeline | None
    #: The files that it reads, which it must not write over.
    inputs: tuple[str | Path | None, ...]

    def run(self, gallery: "Gallery", find: _Finder, progress: Progress) -> Timeline:
        """Refuse a bad output before the long work, then do that."""
        from earmark.formats.outputs import check_output
        from earmark.formats.timelines import PICTURES
        from earmark.formats.transcript.replacing import check_words_are_kept

        if self.form in PICTURES:
            if not self.out:
                raise click.UsageError("A picture needs a file; give --out.")
            import earmark.plots.timeline  # noqa: F401  # Says so now if the extra is missing.
        check_output(self.out, self.inputs)
        if self.out and self.out.exists():
            names = [speaker.name for speaker in gallery.speakers()] if gallery.exists else []
            check_words_are_kept(self.out, self.file, self.words, names)
        return find(self.file, self.turns, progress)

    def write(self, found: Timeline) -> None:
        from earmark.formats.outputs import write_figure, write_text
        from earmark.formats.timelines import PICTURES, timeline_text

        if self.out and self.form in PICTURES:
            from earmark.plots.timeline import plot_timeline

            write_figure(self.out, plot_timeline(found), self.inputs, self.form)
        else:
            write_text(self.out, timeline_text(found, self.form, self.words), self.inputs)


@dataclass(frozen=True)
class _Request:
    """What the command line says of inputs and outputs. For a folder, the paths are folders."""

    gallery: "Gallery"
    form: str | None
    out: Path | None
    transcript: Path | None
    rttm: Path | None

    def for_file(self, file: str) -> _Job:
        from earmark.formats.rttm import read_rttm
        from earmark.formats.timelines import output_format
        from earmark.formats.transcript import read_transcript

        words = read_transcript(self.transcript) if self.transcript else None
        turns = read_rttm(self.rttm, file) if self.rttm else None
        inputs = file, self.gallery.path, self.transcript, self.rttm
        return _Job(file, self.out, output_format(self.out, self.form, words), words, turns, inputs)

    def for_folder(self, folder: Path, find: _Finder, as_json: bool) -> int:
        """Do each recording, going on after a bad one. Returns how many were bad."""
        from earmark.audio.folders import find_audio
        from earmark.formats.outputs import check_folder
        from earmark.timeline.companions import find_references

        if not (files := find_audio(folder).files):
            raise InputError(f"{folder} has no recordings.")
        if self.out:
            check_folder(self.out)
        elif self.transcript or self.form not in (None, "text", "json", "rttm"):
            raise click.UsageError("Each recording needs a file for that; give --out FOLDER.")
        transcripts = self._transcripts(files, folder)
        turns = find_references(folder, self.rttm).turns if self.rttm else {}
        failures = 0
        with progress_bar("Listening") as progress:
            for file, stem in reported(_with_output_stems(files, folder), progress, len(files)):
                try:
                    job = self._in_folder(file, stem, transcripts.get(file), turns.get(file))
                    found = job.run(self.gallery, find, no_progress)
                    if not job.out and job.form == "text":
                        note(f"\n{file}")
                    job.write(found)
                except (AudioError, InputError) as error:
                    failures += 1
                    complain(str(error))
                    if as_json:
                        print_json(Result(str(file), "error", error=str(error)))
        if self.out:
            note(
                f"Wrote {count(len(files) - failures, 'file')} in {self.out}. "
                f"{len(transcripts)} of {count(len(files), 'recording')} had a transcript."
            )
        return failures

    def _transcripts(self, files: tuple[Path, ...], folder: Path) -> dict[Path, Path]:
        from earmark.formats.transcript import WRITERS
        from earmark.timeline.companions import find_transcripts

        if self.transcript or (self.out and self.form in (None, *WRITERS)):
            return find_transcripts(files, folder, self.transcript or folder)
        return {}

    def _in_folder(
        self, file: Path, stem: Path, transcript: Path | None, turns: Timeline | None
    ) -> _Job:
        from earmark.formats.timelines import output_format
        from earmark.formats.transcript import read_transcript

        words = read_transcript(transcript) if transcript else None
        form, out = output_format(None, self.form, words), None
        if self.out:
            out = self.out / f"{stem}.{'txt' if form == 'text' else form}"
            out.parent.mkdir(parents=True, exist_ok=True)
        edited = self.rttm and (self.rttm / f"{stem}.rttm" if self.rttm.is_dir() else self.rttm)
        return _Job(str(file), out, form, words, turns, (self.gallery.path, transcript, edited))


def _with_output_stems(files: tuple[Path, ...], folder: Path) -> Iterator[tuple[Path, Path]]:
    """talk.mp4 gives talk.txt, unless talk.wav lies beside it: then talk.mp4.txt."""
    places = [file.relative_to(folder) for file in files]
    uses = Counter(str(place.with_suffix("")).casefold() for place in places)
    for file, place in zip(files, places, strict=True):
        stem = place.with_suffix("")
        yield file, stem if uses[str(stem).casefold()] == 1 else place


@click.command()
@click.argument("file", metavar="FILE|FOLDER")
@options.gallery
@click.option(
    "--format",
    "form",
    type=click.Choice(_FORMATS, False),
    help="[default: by --out's suffix, else the transcript's, else text]",
)
@click.option("--out", "-o", type=options.PATH, help="Write to this file, or for a folder, folder.")
@click.option(
    "--speakers", type=click.IntRange(1), help="How many people speak in all, if you know."
)
@click.option("--min-speakers", type=click.IntRange(1), help="At least this many speak.")
@click.option("--max-speakers", type=click.IntRange(1), help="At most this many speak.")
@click.option(
    "--transcript",
    type=options.PATH,
    help="Put names on this SRT, VTT or Whisper file. For a folder: where its transcripts are, "
    "if not beside the recordings.",
)
@click.option("--rttm", type=options.PATH, help="Take the turns and names from this edited RTTM.")
@segmenter_option
@options.false_accept
@options.channel
@options.track
@options.as_json
def timeline(
    file: str,
    gallery_path: Path | None,
    form: str | None,
    out: Path | None,
    speakers: int | None,
    min_speakers: int | None,
    max_speakers: int | None,
    transcript: Path | None,
    rttm: Path | None,
    segmenter: str | None,
    false_accept: float,
    channel: int | None,
    track: int | None,
    as_json: bool,
) -> None:
    """Show who speaks when. People who are not enrolled become guest-1, guest-2 and so on."""
    from earmark.diarization.settings import SpeakerCount

    gallery = options.open_gallery(gallery_path, required=gallery_path is not None)
    SpeakerCount.of(speakers, min_speakers, max_speakers)  # Said once, not for each recording.
    form = "json" if as_json else "text" if form == "txt" else form
    request = _Request(gallery, form, out, transcript, rttm)

    def find(recording: str, turns: Timeline | None, progress: Progress) -> Timeline:
        return gallery.timeline(
            options.source(recording, channel, track),
            speakers=speakers,
            min_speakers=min_speakers,
            max_speakers=max_speakers,
            segmenter=segmenter,
            turns=turns,
            false_accept=false_accept,
            progress=progress,
        )

    if file != "-" and Path(file).is_dir():
        sys.exit(2 if request.for_folder(Path(file), find, as_json) else 0)
    job = request.for_file(file)
    with progress_bar("Listening") as progress, options.errors_as_json(as_json, file):
        found = job.run(gallery, find, progress)
    job.write(found)


COMMANDS = (timeline,)
