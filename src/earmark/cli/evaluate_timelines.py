"""`evaluate --rttm`."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from earmark.cli import options
from earmark.cli.output import count, note, print_json, print_table, progress_bar

if TYPE_CHECKING:
    from earmark.gallery.gallery import Gallery

_RATES = {
    "der": "DER",
    "missed": "Missed",
    "false_alarm": "False alarm",
    "confusion": "Confusion",
    "jer": "JER",
    "wrong_name": "Wrong name",
}


def report_timelines(
    recordings: Path,
    rttm: Path,
    engines: tuple[str, ...],
    gallery_path: Path | None,
    out: Path | None,
    as_json: bool,
    **how: Any,
) -> None:
    """Print each recording's errors, and their total. `how` goes to `evaluate_timelines`."""
    from earmark.evaluation.timelines import evaluate_timelines
    from earmark.formats.files import csv_text
    from earmark.formats.outputs import check_folder, write_text
    from earmark.timeline.companions import find_references

    if out:
        check_folder(out)
    references = find_references(recordings, rttm)
    if references.unlabelled:
        note(f"Passed over {count(len(references.unlabelled), 'recording')} with no reference.")
    if references.unmatched:
        note(f"Passed over {count(len(references.unmatched), 'reference')} with no recording.")
    rows = []
    for gallery in _galleries(engines, gallery_path):
        with progress_bar("Listening") as progress:
            measured = evaluate_timelines(gallery, references, progress=progress, **how)
        rows += [{"engine": gallery.engine} | each.to_dict() for each in measured]
    note(f"Overlaps are scored, with a collar of {how['collar']:g} s in all.")
    if as_json:
        for row in rows:
            print_json(row)
    else:
        print_table(("Engine", "File", "Speech", *_RATES.values()), map(_readable, rows))
    if out:
        out.mkdir(parents=True, exist_ok=True)
        table = csv_text([rows[0].keys(), *(row.values() for row in rows)])
        write_text(out / "results.csv", table, (rttm, gallery_path))


def _galleries(engines: tuple[str, ...], gallery_path: Path | None) -> Iterator["Gallery"]:
    """An empty one for each engine; the user's if it is named, or if no engine is."""
    with tempfile.TemporaryDirectory() as empty:
        for engine in engines:
            yield options.open_gallery(Path(empty, "voices.db"), engine, required=False)
    if gallery_path or not engines:
        yield options.open_gallery(gallery_path, required=gallery_path is not None)


def _readable(row: dict[str, Any]) -> list[str]:
    rates = [f"{row[key]:.1%}" for key in _RATES]
    return [row["engine"], row["file"] or "All", f"{row['speech_seconds']:.1f} s", *rates]
