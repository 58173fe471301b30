"""Results go to standard output; progress and errors go to standard error."""

import json
import math
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import click

from earmark.formats.names import printable
from earmark.results import Progress, Record, Result

_QUIET_SECONDS = 0.5
_LOG_SECONDS = 30


def note(message: str) -> None:
    with suppress(OSError):  # A closed standard error must not change the exit status.
        click.echo(printable(message), err=True)


def complain(message: str) -> None:
    with suppress(OSError):
        click.secho(f"earmark: {printable(message)}", err=True, fg="red")


def print_json(record: Record | dict[str, Any]) -> None:
    print(json.dumps(record.to_dict() if isinstance(record, Record) else record), flush=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Cells are never taken for markup, and never cut short."""
    from rich.cells import cell_len

    cells = [list(headings), *([printable(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for index, row in enumerate(cells):
        padded = (
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        )
        click.secho("  ".join(padded).rstrip(), bold=index == 0 or None)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _how_far(done: float, total: float | None, elapsed_seconds: float) -> str:
    if not total or not done:
        return f"{done:.0f}"
    hours, minutes = divmod(math.ceil(elapsed_seconds * max(0, total - done) / done / 60), 60)
    return f"{done / total:.0%}, about {f'{hours} h ' * bool(hours)}{minutes} min left"


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """A bar once the work has lasted a moment; in a log, a line every half minute."""
    began = shown = time.monotonic()
    bar, task = None, None

    def report(done: float, total: float | None) -> None:
        nonlocal shown, bar, task
        if not sys.stderr.isatty():
            if time.monotonic() - shown > _LOG_SECONDS:
                shown = time.monotonic()
                note(f"{label}: {_how_far(done, total, shown - began)}")
        elif bar and task is not None:
            bar.update(task, completed=done, total=total)
        elif time.monotonic() - shown > _QUIET_SECONDS:
            from rich.console import Console
            from rich.progress import Progress as Bar

            console = Console(stderr=True, soft_wrap=True)
            bar = stack.enter_context(
                Bar(console=console, transient=True, redirect_stdout=sys.stdout.isatty())
            )
            task = bar.add_task(label, total=total, completed=int(done))

    with ExitStack() as stack:
        yield report


def result_row(result: Result) -> list[str]:
    candidates = ", ".join(f"{c.speaker} {c.score:.1f}" for c in result.candidates)
    speech = "" if result.error else f"{result.speech_seconds:.1f} s"
    if result.speaker and result.speaker_share is not None and result.speaker_share < 1:
        speech += f", {result.speaker_share:.0%} theirs"
    return [
        result.file,
        result.speaker or "-",
        result.decision.replace("_", " "),
        speech,
        candidates,
    ]


RESULT_HEADINGS = ("File", "Speaker", "Decision", "Speech", "Scores")


def print_results(results: Iterable[Result], as_json: bool) -> set[str]:
    """Print them, and return the decisions that were met."""
    decisions, rows = set(), []
    for result in results:
        decisions.add(str(result.decision))
        if result.error:
            complain(result.error)
        if as_json:
            print_json(result)
        else:
            rows.append(result_row(result))
    if rows:
        print_table(RESULT_HEADINGS, rows)
    return decisions
