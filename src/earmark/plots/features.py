"""A picture of feature frames."""

import numpy as np
from matplotlib.figure import Figure

from earmark.arrays import Floats
from earmark.errors import AudioError
from earmark.features import FrontEnd
from earmark.plots import new_figure

_MOST_FRAMES = 4000


def plot_features(frames: Floats, front_end: FrontEnd) -> Figure:
    """A panel for each kind. LSP are frequencies, and are drawn as tracks."""
    if not len(frames):
        raise AudioError("The audio is shorter than one frame, so there is nothing to plot.")
    kinds = np.array([column.rstrip("0123456789") for column in front_end.columns])
    panels = list(dict.fromkeys(kinds))
    seconds = len(frames) * front_end.hop_ms / 1000
    frames = frames[:: 1 + len(frames) // _MOST_FRAMES]
    figure, axes = new_figure(len(panels), size=(10, 0.6 + 2.2 * len(panels)))
    for panel, kind in zip(axes, panels, strict=True):
        values = frames[:, kinds == kind]
        if kind == "lsp" and not front_end.remove_mean:
            hz = values * front_end.sample_rate / (2 * np.pi)
            panel.plot(np.linspace(0, seconds, len(hz)), hz, linewidth=0.7)
            panel.set(ylabel="lsp (Hz)", xlim=(0, seconds))
            continue
        if kind != "fbank":  # Else the first cepstra, which are far larger, hide the rest.
            values = (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-9)
        extent = (0, seconds, 0.5, values.shape[1] + 0.5)
        panel.imshow(
            values.T, "magma", aspect="auto", origin="lower", extent=extent, interpolation="nearest"
        )
        panel.set_ylabel(kind if kind == "fbank" else f"{kind}, standardised")
    axes[-1].set_xlabel("Voiced seconds" if front_end.voiced_only else "Seconds")
    return figure
