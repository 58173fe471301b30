"""A picture of who speaks when."""

from pathlib import PurePath

from matplotlib.figure import Figure

from earmark.formats.names import printable
from earmark.formats.times import clock
from earmark.plots import COLOURS, literal, new_figure
from earmark.results import Timeline


def plot_timeline(timeline: Timeline) -> Figure:
    talk = timeline.talk_seconds
    figure, (axes,) = new_figure(size=(10, 1.3 + 0.4 * max(len(talk), 1)))
    for row, name in enumerate(talk):
        spans = [
            (turn.start, turn.end - turn.start) for turn in timeline.turns if turn.speaker == name
        ]
        axes.broken_barh(spans, (row - 0.35, 0.7), color=COLOURS[row % len(COLOURS)])
    axes.set_yticks(range(len(talk)), [literal(f"{name} ({talk[name]:.0f} s)") for name in talk])
    axes.xaxis.set_major_formatter(lambda seconds, _: clock(seconds)[:-4].removeprefix("00:"))
    axes.set(
        xlim=(0, max(timeline.seconds, 1)), title=literal(printable(PurePath(timeline.file).name))
    )
    axes.invert_yaxis()
    axes.grid(axis="x", alpha=0.3)
    return figure
