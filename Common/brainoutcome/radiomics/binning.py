"""Values to grey levels, with pyradiomics' bin edges."""

from typing import NamedTuple

import numpy as np

from brainoutcome.errors import InputError
from brainoutcome.radiomics.kernels import kernel
from brainoutcome.radiomics.region import Layout

MAX_LEVELS = 4096
USUAL_WIDTH = 25.0
FALLBACK_COUNT = 32


class Levels(NamedTuple):
    """A region's grey levels from 1 upwards, flat as `layout` says, with 0 outside it."""

    volume: np.ndarray
    layout: Layout
    histogram: np.ndarray  # voxels at level 1, 2, ... up to the highest that occurs


def is_small_valued(low: float, high: float) -> bool:
    """As Ktrans, rCBV and most ADC maps are, beside the usual width."""
    return max(high - low, abs(low), abs(high)) < 2 * USUAL_WIDTH


def usual_width_fits(low: float, high: float) -> bool:
    """Up to 1,000 levels, so that a filter's gain does not take them past the limit."""
    return low == high or (USUAL_WIDTH <= high - low <= 1000 * USUAL_WIDTH and not is_small_valued(low, high))


def bin_edges(low: np.floating, high: np.floating, width: float | None, count: int | None) -> np.ndarray:
    """Edges in the precision of `low` and `high`, which decides the bin of a value that lies on an edge."""
    if count is not None:
        low, high = (low - 0.5, high + 0.5) if low == high else (low, high)
        edges = np.linspace(low, high, count + 1, dtype=low.dtype).astype(np.float64)
        edges[-1] = np.inf
        return edges
    width = width or USUAL_WIDTH
    if (levels := float(high - low) / width) > MAX_LEVELS:
        raise InputError(
            f"a bin width of {width:g} gives {levels:,.0f} grey levels for values from {low:g} to {high:g}, and the "
            f"limit is {MAX_LEVELS:,}. Choose a larger --bin-width, or a --bin-count."
        )
    edges = np.arange(low - low % width, high + 2 * width, width, dtype=np.float64)
    if len(edges) < 2 or edges[-1] <= high:
        raise InputError(f"a bin width of {width:g} is lost in rounding at values of {high:g}. Choose a --bin-count.")
    return edges


def grey_levels(values: np.ndarray, edges: np.ndarray, layout: Layout) -> Levels:
    volume = np.zeros(layout.size, np.uint16)
    histogram = np.zeros(len(edges), np.int64)
    top = _digitize(values, edges, layout.where, volume[layout.first :], histogram)
    return Levels(volume, layout, histogram[:top])


@kernel
def _digitize(
    values: np.ndarray, edges: np.ndarray, where: np.ndarray, volume: np.ndarray, histogram: np.ndarray
) -> int:
    last = edges.size - 2  # the last edge lies above every value
    origin = edges[0]
    scale = 1 / (edges[1] - origin) if edges[1] > origin else 0.0
    one = np.uint64(1)
    for n in range(values.size):
        value = values[n]
        if value == value:
            index = np.uint64(max(min(int((value - origin) * scale), last), 0))
            while value >= edges[index + one] and index < last:
                index += one
            while value < edges[index] and index:
                index -= one
        else:
            # Only a filter gives NaN, as the kurtosis of a flat area. pyradiomics puts it above the last edge.
            index = np.uint64(last + 1)
        volume[where[n]] = index + one
        histogram[index] += 1
    top = histogram.size
    while histogram[top - 1] == 0:
        top -= 1
    return top
