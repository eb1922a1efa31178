"""What the compiled loops share."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

Compiler = Callable[[Callable[..., Any]], Callable[..., Any]]

kernel: Compiler = njit(cache=True, nogil=True, error_model="numpy")
# For sums whose order is free. Filters keep a strict order, since a last bit can move a voxel to another bin.
summing_kernel: Compiler = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})

_LOG2 = np.log2(np.maximum(np.arange(4096), 1))


@kernel
def information(count: float, total: float, log2_total: float) -> float:
    """-count x log2(count / total). Most counts are small whole numbers, whose logarithms are looked up."""
    whole = np.int64(count)
    if (count < min(total / 2, _LOG2.size)) & (whole == count):
        return count * (log2_total - _LOG2[np.uint64(whole)])
    return -count * math.log2(count / total)
