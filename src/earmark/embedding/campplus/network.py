"""The network from end to end."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.arrays import Floats, as_float32
from earmark.embedding.campplus import front, tdnn
from earmark.embedding.campplus.front import CHANNELS
from earmark.embedding.campplus.tdnn import GROWTH, PANEL, new_panels, to_panels

BANDS = 80
#: The residual stages of the front. Each halves the bands, and so does a last convolution.
STAGES = 2
#: The TDNN starts with a convolution of so many frames, on every other frame, to so many channels.
STEM_FRAMES, STEM_CHANNELS = 5, 128
#: Each dense block's layers, and their dilation. After a block, its channels are halved.
BLOCKS = ((12, 1), (24, 2), (16, 2))
LAYER_PARTS = ("bottleneck", "taps", "squeeze", "excite")


@dataclass(frozen=True, eq=False)
class CamPlusPlus:
    """Called as a `Network` is, from [frames, 80] to an embedding."""

    #: By name, as `read_campplus` makes them. The kernels trust their shapes.
    tables: Mapping[str, Floats]
    dimensions: int
    #: Some exports end in a ReLU.
    is_rectified: bool
    metadata: dict[str, str]

    def __call__(self, clip: Floats) -> Floats:
        if clip.ndim != 2 or clip.shape[1] != BANDS or len(clip) < 3:
            raise ValueError(f"CAM++ takes 3 or more frames of {BANDS} bands, not {clip.shape}")
        panels = self._stem(self._front(clip))
        for block in range(len(BLOCKS)):
            panels = self._dense_block(block, panels)
        embedding = self._transformed(_statistics(panels), "embedding").ravel()[: self.dimensions]
        return np.maximum(embedding, 0) if self.is_rectified else embedding

    def _front(self, clip: Floats) -> Floats:
        """[frames, 10 bands * 32 channels]."""
        tables, frames = self.tables, len(clip)
        # One allocation, which the allocator reuses. Several would be mapped afresh for each clip.
        memory = _image(2 * BANDS, frames)
        image, spare = memory[:BANDS], memory[BANDS:]
        front.widen(as_float32(np.pad(clip.T, 1)), tables["widen"], image)
        for stage in range(STAGES):
            hidden, out = np.split(spare[: len(image)], 2)
            front.halve(image, tables[f"halve{stage}"], hidden)
            front.project(image, tables[f"shortcut{stage}"], out)
            front.convolve(hidden, tables[f"convolve{stage}.0"], out, True)
            front.convolve(out, tables[f"convolve{stage}.1"], hidden, False)
            front.convolve(hidden, tables[f"convolve{stage}.2"], out, True)
            image, spare = out, image
        out = spare[: len(image) // 2]
        front.halve(image, tables[f"halve{STAGES}"], out)
        return out.reshape(len(out), frames, CHANNELS).transpose(1, 0, 2).reshape(frames, -1)

    def _stem(self, rows: Floats) -> Floats:
        padded = np.pad(rows, [(STEM_FRAMES // 2,) * 2, (0, 0)])
        windows = sliding_window_view(padded.ravel(), STEM_FRAMES * rows.shape[1])
        stem = self._transformed(to_panels(windows[:: 2 * rows.shape[1]]), "stem")
        return np.maximum(stem, 0)

    def _dense_block(self, block: int, first_panels: Floats) -> Floats:
        layers, dilation = BLOCKS[block]
        given, frames = first_panels.shape[:2]
        panels = new_panels(given + layers * GROWTH // PANEL, frames)
        panels[:given] = first_panels
        for layer in range(layers):
            tables = (self.tables[f"{part}{block}.{layer}"] for part in LAYER_PARTS)
            tdnn.grow(panels, given * PANEL + layer * GROWTH, dilation, *tables)
        return self._transformed(panels, f"transit{block}")

    def _transformed(self, panels: Floats, name: str) -> Floats:
        table = self.tables[name]
        out = new_panels(table.shape[1], panels.shape[1])
        tdnn.transform(panels, table, out)
        return out


def _image(bands: int, frames: int) -> Floats:
    """Uninitialised, and starting on a cache line."""
    size = bands * frames * CHANNELS
    memory = np.empty(size + 16, np.float32)
    start = -memory.ctypes.data % 64 // memory.itemsize
    return memory[start : start + size].reshape(bands, -1)


def _statistics(panels: Floats) -> Floats:
    """One frame: every rectified channel's mean, then every one's deviation."""
    rectified = np.maximum(panels, 0)
    mean = rectified.mean(axis=1, keepdims=True)
    return np.concatenate([mean, rectified.std(axis=1, ddof=1, keepdims=True, mean=mean)])
