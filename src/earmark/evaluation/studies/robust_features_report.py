"""The second paper's tables, plots and claims, from a run of its study."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

from matplotlib.figure import Figure

from earmark.evaluation import html
from earmark.evaluation.studies.common import Claim, claims_table
from earmark.evaluation.studies.robust_features import (
    ORDERS,
    PLAIN,
    PRESET,
    READINGS,
    SIZES,
    SWEEPS,
    TEST_SECONDS,
    TRAINING_SECONDS,
    Cell,
)
from earmark.plots import COLOURS, new_figure


def _sweep(cells: Sequence[Cell]) -> dict[tuple[str, int], Cell]:
    return {(c.features, c.order): c for c in cells if c.table == "1"}


def _grid(cells: Sequence[Cell], table: str = "2") -> dict[tuple[str, int, int, int], Cell]:
    return {
        (c.features, c.training_seconds, c.size, c.test_seconds): c
        for c in cells
        if c.table == table
    }


def claims(cells: Sequence[Cell]) -> list[Claim]:
    def rate(seconds: int = 20, size: int = 32, length: int = 3, name: str = PRESET) -> float:
        return _grid(cells)[name, seconds, size, length].identified

    sweep = _sweep(cells)
    best = max(ORDERS, key=lambda order: sweep[SWEEPS[0], order].identified)
    reading = max(
        (
            c
            for c in _grid(cells, "readings").values()
            if "MFCC" not in c.features and c.test_seconds == 3
        ),
        key=lambda c: c.identified,
    )
    return [
        Claim(
            "With 20 s to train, 32 components and 3 s tests, all are identified",
            rate() >= 99,
            f"{rate()}%",
        ),
        Claim(
            "The Gaussian features improve on the MFCC they are made from",
            reading.identified > rate(name=PLAIN),
            f"{reading.identified}% for the best reading, against {rate(name=PLAIN)}%",
        ),
        Claim(
            "The best order is 20 to 24",
            20 <= best <= 24,
            f"{best}, at {sweep[SWEEPS[0], best].identified}%",
        ),
        Claim(
            "Gains level off at 32 components",
            rate(size=64) - rate() < (rate() - rate(size=4)) / 3,
            f"{rate(size=4)}%, {rate()}% and {rate(size=64)}% at 4, 32 and 64",
        ),
        Claim(
            "Tests gain much from 1 s to 3 s, and less from 3 s to 5 s",
            rate() - rate(length=1) > rate(length=5) - rate() >= 0,
            f"{rate(length=1)}%, {rate()}% and {rate(length=5)}%",
        ),
        Claim(
            "Longer training is better",
            rate(10) < rate() < rate(30),
            f"{rate(10)}%, {rate()}% and {rate(30)}% at 10, 20 and 30 s",
        ),
    ]


def plot_orders(cells: Sequence[Cell]) -> Figure:
    sweep = _sweep(cells)
    figure, (axes,) = new_figure(size=(9, 3.8))
    for name in SWEEPS:
        axes.plot(
            ORDERS, [sweep[name, order].identified for order in ORDERS], marker=".", label=name
        )
    axes.plot(
        ORDERS,
        [sweep[SWEEPS[0], order].paper or 0 for order in ORDERS],
        ":",
        color=COLOURS[6],
        label="The paper, on TIMIT",
    )
    axes.set(xlabel="Order", ylabel="Identified (%)", xticks=ORDERS)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    return figure


def plot_sizes(cells: Sequence[Cell]) -> Figure:
    grid = _grid(cells)
    figure, axes = new_figure(1, 3, (9, 4.2))
    for panel, seconds in zip(axes, TRAINING_SECONDS, strict=True):
        for length, colour in zip(TEST_SECONDS, COLOURS, strict=False):
            ours, plain = (
                [grid[name, seconds, size, length] for size in SIZES] for name in (PRESET, PLAIN)
            )
            panel.plot(
                [c.identified for c in ours],
                marker=".",
                color=colour,
                label=f"Gaussian features, {length} s",
            )
            panel.plot(
                [c.identified for c in plain],
                "--",
                color=colour,
                label=f"12 MFCC alone, {length} s",
            )
            panel.plot(
                [c.paper or 0 for c in ours], ":", color=colour, label=f"The paper, {length} s"
            )
        panel.set_xticks(range(len(SIZES)), map(str, SIZES))
        panel.set(title=f"{seconds} s to train", xlabel="Components", ylim=(0, 102))
        panel.grid(alpha=0.3)
    axes[0].set_ylabel("Identified (%)")
    figure.legend(
        *axes[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=3,
        frameon=False,
        fontsize=9,
    )
    return figure


def write_study(folder: Path, cells: Sequence[Cell], method: str) -> None:
    sweep, grid, readings = _sweep(cells), _grid(cells), _grid(cells, "readings")
    lengths = [f"{length} s" for length in TEST_SECONDS]
    table_2 = []
    for seconds, size in product(TRAINING_SECONDS, SIZES):
        ours, plain = (
            [grid[name, seconds, size, length] for length in TEST_SECONDS]
            for name in (PRESET, PLAIN)
        )
        table_2.append(
            (seconds, size, *(c.identified for c in ours + plain), *(c.paper for c in ours))
        )
    parts = [
        html.paragraph(
            f"Rao, Prasad and Rao's experiment, on {method} Figures are percent identified; "
            "the paper's are on TIMIT."
        ),
        html.heading("Claims"),
        claims_table(claims(cells)),
        html.heading("Readings of the features (20 s to train, 32 components)"),
        html.table(
            ("Features", *lengths),
            [(n, *(readings[n, 20, 32, t].identified for t in TEST_SECONDS)) for n in READINGS],
        ),
        html.heading("Table 1: the order (20 s to train, 32 components, 3 s tests)"),
        html.paragraph(
            "The paper does not say whether its order counts Gaussians or MFCC, so both are swept."
        ),
        html.picture(plot_orders(cells), "Identification rate against order"),
        html.table(
            ("Order", *SWEEPS, "The paper"),
            [
                (o, *(sweep[n, o].identified for n in SWEEPS), sweep[SWEEPS[0], o].paper)
                for o in ORDERS
            ],
        ),
        html.heading("Table 2: training length, components and test length"),
        html.picture(plot_sizes(cells), "Identification rate against components"),
        html.table(
            (
                "Training (s)",
                "Components",
                *(f"{who}, {t}" for who in ("Gaussian", "MFCC", "Paper") for t in lengths),
            ),
            table_2,
        ),
    ]
    html.write_report(
        folder, "Robust features for speaker recognition", parts, [vars(c) for c in cells]
    )
