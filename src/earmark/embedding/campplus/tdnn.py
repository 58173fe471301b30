"""The densely connected TDNN.

Every layer normalises its input and rectifies it, which leaves about half of the values zero, and
those are never multiplied. Channels are kept in panels, [panels, frames, 64]: the weights from
one panel to another fit the first-level cache, and one frame's sums fit the registers.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from earmark.arrays import Floats, Ints, as_float32
from earmark.runtime.compiling import inlined, kernel
from earmark.runtime.simd import LANES, lanes_above, load, maximum, prefetch, scratch, splat, store

PANEL = 64
#: The channels that a layer adds, and those in its bottleneck.
GROWTH, BOTTLENECK = 32, 128
#: Context-aware masking looks at the whole clip, and at segments of this many frames.
SEGMENT_FRAMES = 100
#: The rows that follow the 64 of weights, in each block of a table.
_SCALE, _SHIFT, _BIAS = PANEL, PANEL + 1, PANEL + 2


def table_of(weights: Floats, bias: Floats, scale: Floats, shift: Floats) -> Floats:
    """[input panels, output panels, 67, 64], from weights of [outputs, inputs].

    The layer is `weights @ relu(scale * x + shift) + bias`. Channels are padded with zeros.
    """
    weights, bias, scale, shift = (
        np.pad(each, [(0, -size % PANEL) for size in each.shape])
        for each in (weights, bias, scale, shift)
    )
    inputs, outputs = len(scale) // PANEL, len(bias) // PANEL
    table = np.empty((inputs, outputs, _BIAS + 1, PANEL), np.float32)
    table[:, :, :PANEL] = weights.reshape(outputs, PANEL, inputs, PANEL).transpose(2, 0, 3, 1)
    table[:, :, _SCALE] = scale.reshape(inputs, 1, PANEL)
    table[:, :, _SHIFT] = shift.reshape(inputs, 1, PANEL)
    table[:, :, _BIAS] = bias.reshape(outputs, PANEL)
    return table


def to_panels(rows: Floats) -> Floats:
    """From [frames, channels]."""
    return as_float32(rows.reshape(len(rows), -1, PANEL).transpose(1, 0, 2))


@kernel
def new_panels(count: int, frames: int) -> Floats:
    panels: Floats = scratch(count * frames, PANEL).reshape(count, frames, PANEL)
    return panels


@inlined
def _rectify(panel: Floats, block: Floats, values: Floats, nonzero: Ints) -> None:
    """Bit c of a frame's `nonzero` is set where its channel c is above zero."""
    for frame in range(len(panel)):
        bits = 0
        for channel in range(0, PANEL, LANES):
            scale, shift = load(block, _SCALE, channel), load(block, _SHIFT, channel)
            vector = load(panel, frame, channel) * scale + shift
            store(values, frame, channel, vector)
            bits |= lanes_above(vector, 0.0) << channel
        nonzero[frame] = bits


@inlined
def _add_products(values: Floats, nonzero: Ints, block: Floats, sums: Floats) -> None:
    for frame in range(len(values)):
        # The weights come from main memory, in no order that the processor could foresee. So
        # each frame asks for a row of the next block.
        for column in range(0, PANEL, LANES):
            prefetch(block, len(block) + min(frame, _BIAS), column)
        first, second = load(sums, frame, 0), load(sums, frame, LANES)
        third, fourth = load(sums, frame, 2 * LANES), load(sums, frame, 3 * LANES)
        waiting = nonzero[frame]
        while waiting:
            channel = np.uint64(trailing_zeros(waiting))
            waiting &= waiting - 1
            value = splat(values[frame, channel])
            first += value * load(block, channel, 0)
            second += value * load(block, channel, LANES)
            third += value * load(block, channel, 2 * LANES)
            fourth += value * load(block, channel, 3 * LANES)
        store(sums, frame, 0, first)
        store(sums, frame, LANES, second)
        store(sums, frame, 2 * LANES, third)
        store(sums, frame, 3 * LANES, fourth)


@kernel
def transform(panels: Floats, table: Floats, out: Floats) -> None:
    """The layer that `table_of` describes. Panels past those of the table are left alone."""
    frames, (inputs, outputs) = panels.shape[1], table.shape[:2]
    values, nonzero = scratch(frames, PANEL), np.empty(frames, np.int64)
    for target in range(outputs):
        sums, block = out[target], table[0, target]
        for frame in range(frames):
            for channel in range(0, PANEL, LANES):
                store(sums, frame, channel, load(block, _BIAS, channel))
    for source in range(inputs):
        _rectify(panels[source], table[source, 0], values, nonzero)
        for target in range(outputs):
            _add_products(values, nonzero, table[source, target], out[target])


@inlined
def _context(hidden: Floats) -> Floats:
    """[panels, segments, 64]: each segment's rectified mean, plus the whole clip's."""
    frames = hidden.shape[1]
    starts = range(0, frames, SEGMENT_FRAMES)
    context = new_panels(len(hidden), len(starts))
    for index in range(len(hidden)):
        panel, means = hidden[index], context[index]
        for channel in range(0, PANEL, LANES):
            whole = splat(0.0)
            for segment, start in enumerate(starts):
                total, end = splat(0.0), min(frames, start + SEGMENT_FRAMES)
                for frame in range(start, end):
                    total += maximum(load(panel, frame, channel), 0.0)
                store(means, segment, channel, total / (end - start))
                whole += total
            for segment in range(len(starts)):
                store(means, segment, channel, load(means, segment, channel) + whole / frames)
    return context


@kernel
def grow(
    panels: Floats,
    channels: int,
    dilation: int,
    bottleneck: Floats,
    taps: Floats,
    squeeze: Floats,
    excite: Floats,
) -> None:
    """One layer: from the first `channels` of `panels`, write the 32 that follow them.

    The last four are tables. That of `taps` gives 96 outputs: what a frame adds to the frame
    `dilation` after it, to itself, and to the frame `dilation` before it.
    """
    frames = panels.shape[1]
    hidden, tapped = new_panels(BOTTLENECK // PANEL, frames), new_panels(2, frames)
    transform(panels, bottleneck, hidden)
    transform(hidden, taps, tapped)

    context = _context(hidden)
    squeezed, excited = new_panels(1, context.shape[1]), new_panels(1, context.shape[1])
    transform(context, squeeze, squeezed)
    transform(squeezed, excite, excited)
    masks = excited[0]
    for segment in range(len(masks)):
        for channel in range(GROWTH):
            masks[segment, channel] = 1 / (1 + np.exp(-masks[segment, channel]))

    past_and_present, future = tapped[0], tapped[1]
    out, first = panels[channels // PANEL], channels % PANEL
    for frame in range(frames):
        for channel in range(0, GROWTH, LANES):
            local = load(past_and_present, frame, GROWTH + channel)
            if frame >= dilation:
                local += load(past_and_present, frame - dilation, channel)
            if frame + dilation < frames:
                local += load(future, frame + dilation, channel)
            mask = load(masks, frame // SEGMENT_FRAMES, channel)
            store(out, frame, first + channel, local * mask)
