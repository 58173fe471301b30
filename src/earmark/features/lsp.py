"""Line spectrum pairs: the roots of A(z) +- z^-(p+1) A(1/z), as angles on the unit circle.

In x = 2 cos(w / 2), the sum and difference polynomials of rising order obey the three-term
recurrence of the split Levinson algorithm (Delsarte and Genin). That makes them a Sturm
sequence: its changes of sign count the roots above x. Bisecting on the count finds each root
however close its neighbour lies, where the usual grid search can miss a pair.
"""

import numpy as np

from earmark.arrays import Floats
from earmark.features.lpc import LARGEST_REFLECTION, checked_predictors
from earmark.runtime.compiling import inlined, kernel
from earmark.runtime.simd import (
    LANES,
    Lanes,
    load,
    maximum,
    minimum,
    scratch,
    splat,
    store,
    where_less,
)
from earmark.runtime.threads import parallel_map, slices
from earmark.runtime.tiles import load_tile, unload

_BISECTIONS = 21


def lsp(predictors: Floats) -> Floats:
    """[frames, order] rising frequencies in radians, between 0 and pi, of stable predictors."""
    predictors = checked_predictors(predictors)
    roots = np.empty_like(predictors)
    parallel_map(lambda part: _roots(predictors[part], roots[part]), slices(len(roots), 2048))
    angles: Floats = 2 * np.arccos(roots / 2)
    return angles


@inlined
def _step_down(predictor: Floats) -> None:
    """Turn a predictor into its reflection coefficients, in place."""
    for m in range(len(predictor) - 1, -1, -1):
        k = maximum(minimum(load(predictor, m, 0), LARGEST_REFLECTION), -LARGEST_REFLECTION)
        gain = 1.0 / (1.0 - k * k)
        for i in range((m + 1) // 2):
            near, far = load(predictor, i, 0), load(predictor, m - 1 - i, 0)
            store(predictor, i, 0, (near - k * far) * gain)
            store(predictor, m - 1 - i, 0, (far - k * near) * gain)
        store(predictor, m, 0, k)


@inlined
def _roots_above(x: Lanes, couplings: Floats, is_difference: int) -> Lanes:
    before, current = splat(2.0 - is_difference), x
    changes, was_negative = splat(0.0), splat(0.0)
    for m in range(is_difference, len(couplings)):
        before, current = current, x * current - load(couplings, m, is_difference * LANES) * before
        is_negative = where_less(current, 0.0, 1.0, 0.0)
        changes += (is_negative - was_negative) * (is_negative - was_negative)
        was_negative = is_negative
    return changes


@kernel
def _roots(predictors: Floats, rows: Floats) -> None:
    order = predictors.shape[1]
    reflections, couplings, roots = scratch(order), scratch(order, 2 * LANES), scratch(order)
    for first in range(0, len(rows), LANES):
        load_tile(predictors, first, reflections)
        _step_down(reflections)
        previous = splat(0.0)
        for m in range(order):
            k = load(reflections, m, 0)
            store(couplings, m, 0, (1.0 + previous) * (1.0 - k))
            store(couplings, m, LANES, (1.0 - previous) * (1.0 + k))
            store(roots, m, 0, splat(1.0))
            previous = k
        step = 0.5
        for _ in range(_BISECTIONS):
            for line in range(order):  # The two polynomials' roots alternate.
                x = load(roots, line, 0)
                above = _roots_above(x, couplings, line % 2)
                store(roots, line, 0, x + where_less(line // 2, above, step, -step))
            step /= 2
        unload(roots, first, rows)
