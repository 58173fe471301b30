"""A self-contained report page. Everything put on it is escaped."""

import base64
import io
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path

from matplotlib.figure import Figure

from earmark.formats.files import csv_text
from earmark.formats.names import printable
from earmark.formats.outputs import Inputs, check_folder, check_output, write_text

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430 }
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.7rem } h2 { font-size: 1.2rem; margin-top: 2.2rem } p { max-width: 48rem }
div { overflow-x: auto } img { max-width: 100% }
table { border-collapse: collapse; font-size: .92rem; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .7rem; text-align: left; border-bottom: 1px solid #dde2e8 }
th { border-bottom: 2px solid #1c2430; vertical-align: bottom } .number { text-align: right }
"""


def _text(value: object) -> str:
    return "\N{EN DASH}" if value is None else escape(printable(str(value)))


def heading(text: str) -> str:
    return f"<h2>{_text(text)}</h2>"


def paragraph(text: str) -> str:
    return f"<p>{_text(text)}</p>"


def table(headings: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    rows = list(rows)
    numeric = [any(isinstance(row[c], int | float) for row in rows) for c in range(len(headings))]

    def line(tag: str, cells: Sequence[object]) -> str:
        kinds = (' class="number"' * is_number for is_number in numeric)
        return "<tr>" + "".join(
            f"<{tag}{k}>{_text(c)}</{tag}>" for k, c in zip(kinds, cells, strict=True)
        )

    body = "".join(line("td", row) for row in rows)
    return f"<div><table>{line('th', headings)}{body}</table></div>"


def picture(figure: Figure, description: str) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png")
    encoded = base64.b64encode(png.getvalue()).decode()
    return f'<img alt="{_text(description)}" src="data:image/png;base64,{encoded}">'


def check_report(folder: Path, inputs: Inputs = ()) -> None:
    """Refuse, before long work, a folder in which the report cannot safely be written."""
    check_folder(folder)
    if folder.exists():
        inputs = tuple(inputs)
        for name in ("results.csv", "report.html"):
            check_output(folder / name, inputs)


def write_report(
    folder: Path, title: str, parts: Iterable[str], rows: Sequence[Mapping[str, object]]
) -> None:
    """report.html from `parts`, and results.csv from `rows`."""
    check_report(folder)
    head = (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
    )
    page = f"{head}<title>{_text(title)}</title><style>{_STYLE}</style><h1>{_text(title)}</h1>"
    report = "\n".join([page, *parts, "</html>"])
    folder.mkdir(parents=True, exist_ok=True)
    write_text(folder / "results.csv", csv_text([rows[0], *(row.values() for row in rows)]))
    write_text(folder / "report.html", report)
