"""`demo`."""

from dataclasses import replace
from pathlib import Path

import click

from earmark.cli import options
from earmark.cli.output import RESULT_HEADINGS, note, print_json, print_table, result_row

_ENROLLED = ("allison", "carlo", "june")
_CLIPS = {
    "allison-3": "Allison",
    "carlo-3": "Carlo",
    "june-3": "June",
    "allison-spanish": "Allison, in Spanish",
    "carlo-telephone": "Carlo, by telephone",
    "ivrvoice-3": "a stranger",
}


@click.command()
@click.option("--engine", help="Try another engine; see `earmark engine list`.")
@options.as_json
def demo(engine: str | None, as_json: bool) -> None:
    """Enrol three real voices and name other clips of them, leaving nothing behind."""
    import tempfile

    from earmark.assets import ASSETS
    from earmark.gallery.gallery import Gallery

    examples = ASSETS / "examples"
    note(f"Enrolling {', '.join(_ENROLLED)}, then listening to {len(_CLIPS)} other clips.")
    with (
        tempfile.TemporaryDirectory() as folder,
        Gallery(Path(folder, "demo.db"), engine or "builtin") as gallery,
    ):
        gallery.enroll_many(
            {name: sorted(examples.glob(f"{name}-[12].opus")) for name in _ENROLLED}
        )
        results = gallery.identify_many([examples / f"{clip}.opus" for clip in _CLIPS])
        results_by_name = [replace(result, file=Path(result.file).name) for result in results]
    if as_json:
        for result in results_by_name:
            print_json(result)
        return
    rows = [
        [truth, *result_row(r)[1:]]
        for truth, r in zip(_CLIPS.values(), results_by_name, strict=True)
    ]
    print_table(("Who it really is", *RESULT_HEADINGS[1:]), rows)
    note("Now your own: earmark enroll NAME FILE, then earmark identify FILE.")


COMMANDS = (demo,)
