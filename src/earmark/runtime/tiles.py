"""Moving between rows of frames, [frames, values], and tiles, [values, 16 frames]."""

from earmark.arrays import Floats
from earmark.runtime.compiling import inlined
from earmark.runtime.simd import LANES


@inlined
def load_tile(rows: Floats, first: int, tile: Floats) -> None:
    """Give a lane to each row from `first`. Lanes past the last row keep what they held."""
    for lane in range(min(LANES, len(rows) - first)):
        row = rows[first + lane]
        for column in range(len(row)):
            tile[column, lane] = row[column]


@inlined
def unload(tile: Floats, first: int, rows: Floats) -> None:
    """Copy each lane to its row, dropping lanes past the last."""
    for lane in range(min(LANES, len(rows) - first)):
        row = rows[first + lane]
        for column in range(len(row)):
            row[column] = tile[column, lane]
