"""`features`."""

import sys
from contextlib import nullcontext
from pathlib import Path

import click

from earmark.cli import options
from earmark.cli.output import note

_KINDS = ("mfcc", "fbank", "lpc", "lpcep", "lsp")


@click.command()
@click.argument("file")
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    type=click.Choice(_KINDS, False),
    help="Repeat to concatenate.  [default: mfcc]",
)
@click.option(
    "--engine", help="Start from the front end of lda-vq, lda-gmm, gaussian-gmm or FILE.toml."
)
@click.option("--deltas", type=click.IntRange(0, 2), help="Append this many orders of deltas.")
@click.option("--voiced-only", is_flag=True, default=None, help="Keep voiced frames alone.")
@click.option(
    "--out",
    "-o",
    type=options.PATH,
    help="A .npy, .csv, .png, .svg or .pdf file.  [default: CSV on standard output]",
)
@options.channel
@options.track
def features(
    file: str,
    kinds: tuple[str, ...],
    engine: str | None,
    deltas: int | None,
    voiced_only: bool | None,
    out: Path | None,
    channel: int | None,
    track: int | None,
) -> None:
    """Write or plot a file's MFCC, LPC cepstra or LSP, a row for each frame."""
    from dataclasses import replace

    import numpy as np

    from earmark.audio.decode import read_audio
    from earmark.engines.catalogue import EngineSpec
    from earmark.features import FrontEnd
    from earmark.formats.outputs import check_output, output_file, write_figure

    suffix = out.suffix.lower() if out else ".csv"
    if suffix not in (".npy", ".csv", ".png", ".svg", ".pdf"):
        raise click.UsageError("--out must end in .npy, .csv, .png, .svg or .pdf.")
    check_output(out, inputs := (file, engine))
    asked = {"kinds": kinds or None, "deltas": deltas, "voiced_only": voiced_only}
    front_end = EngineSpec.of(engine).arrangement().features if engine else FrontEnd()
    front_end = replace(front_end, **{k: v for k, v in asked.items() if v is not None})  # type: ignore[arg-type]
    frames = front_end(read_audio(options.source(file, channel, track), front_end.sample_rate))
    if suffix == ".csv":
        with output_file(out, inputs) if out else nullcontext(sys.stdout) as table:
            np.savetxt(table, frames, "%.7g", ",", header=",".join(front_end.columns), comments="")
    elif out and suffix == ".npy":
        with output_file(out, inputs) as binary:
            np.save(binary, frames)
    elif out:
        from earmark.plots.features import plot_features

        write_figure(out, plot_features(frames, front_end), inputs)
    if out:
        note(f"Wrote {len(frames):,} frames of {frames.shape[1]} values to {out}.")


COMMANDS = (features,)
