"""The second paper's tables, plots and claims, from a run of its study."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from earmark.arrays import Floats
from earmark.evaluation import html
from earmark.evaluation.studies.common import (
    PAIRED_TEST,
    Claim,
    Difference,
    all_of,
    claims_table,
    without_speakers,
)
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
from earmark.plots import COLOURS, legend_below, new_figure


def _sweep(cells: Sequence[Cell]) -> dict[tuple[str, int], Cell]:
    return {(c.features, c.order): c for c in cells if c.table == "1"}


def _grid(cells: Sequence[Cell], table: str = "2") -> dict[tuple[str, int, int, int], Cell]:
    return {
        (c.features, c.training_seconds, c.size, c.test_seconds): c
        for c in cells
        if c.table == table
    }


def claims(cells: Sequence[Cell]) -> list[Claim]:
    grid, sweep = _grid(cells), _sweep(cells)

    def rates(seconds: int = 20, size: int = 32, length: int = 3, name: str = PRESET) -> Floats:
        return np.array(grid[name, seconds, size, length].by_speaker)

    def difference(by_speaker: Floats) -> Difference:
        return Difference.of(by_speaker, grid[PRESET, 20, 32, 3].tests)

    def claim(statement: str, compared: list[Floats], labels: str, *gains: Floats) -> Claim:
        """That each of `gains` is above zero."""
        differences = list(map(difference, gains))
        figures = ", ".join(f"{each.mean():.1f}%" for each in compared)
        evidence = f"{figures} {labels} ({', '.join(map(str, differences))})"
        return Claim(statement, all_of(*(each.within(low=0) for each in differences)), evidence)

    usual, plain = rates(), rates(name=PLAIN)
    readings = [c for c in _grid(cells, "readings").values() if c.test_seconds == 3]
    gaussian = max((c for c in readings if "MFCC" not in c.features), key=lambda c: c.identified)
    best = np.array(gaussian.by_speaker)
    by_order = np.array([sweep[SWEEPS[0], order].by_speaker for order in ORDERS])
    is_favoured = np.array([20 <= order <= 24 for order in ORDERS])
    favoured, others = by_order[is_favoured].mean(axis=0), by_order[~is_favoured].mean(axis=0)
    few, many, short, long = rates(size=4), rates(size=64), rates(length=1), rates(length=5)
    return [
        Claim(
            "With 20 s to train, 32 components and 3 s tests, all are identified",
            difference(usual).within(low=99),
            f"{usual.mean():.1f}% ({difference(usual - 100)})",
        ),
        claim(
            "The Gaussian features improve on the MFCC they are made from",
            [best, plain],
            "for the best reading and for MFCC",
            best - plain,
        ),
        claim(
            "The best order is 20 to 24",
            [favoured, others],
            "at those orders and at the others",
            favoured - others,
        ),
        claim(
            "Gains level off at 32 components",
            [few, usual, many],
            "at 4, 32 and 64",
            (usual - few) / 3
            - (many - usual),  # The last doubling gains less than the three before.
        ),
        claim(
            "Tests gain much from 1 s to 3 s, and less from 3 s to 5 s",
            [short, usual, long],
            "at 1, 3 and 5 s",
            usual - short,
            (usual - short) - (long - usual),
        ),
        claim(
            "Longer training is better",
            [rates(10), usual, rates(30)],
            "at 10, 20 and 30 s",
            usual - rates(10),
            rates(30) - usual,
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
    legend_below(figure, columns=4)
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
    legend_below(figure, columns=3)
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
        html.paragraph(PAIRED_TEST),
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
        folder, "Robust features for speaker recognition", parts, list(map(without_speakers, cells))
    )
