"""Sampling an array at the positions that an affine map gives."""

import numpy as np
from scipy import ndimage, sparse

from brainoutcome.compiled import in_threads

SLAB = 16  # planes a task. Fixed, so that rounding does not depend on the number of cores.


def sample(
    array: np.ndarray, matrix: np.ndarray, shape: tuple[int, ...], order: int, extend: bool = False
) -> np.ndarray:
    """`array` at `matrix @ index` for each index of `shape`: nearest (order 0) or linear (order 1), as float32.

    Beyond its edge the array is 0 or, with `extend`, the edge's value. It must be finite.
    """
    array = array.astype(np.float32, copy=False)
    steps = np.diag(matrix)[:3]
    if not extend and (np.abs(matrix[:3, :3] - np.diag(steps)) @ shape).max() < 1e-3:
        return _along_axes(array, steps, matrix[:3, 3], shape, order)
    # With a border of zeros, scipy's quick "nearest" mode equals its slow "grid-constant".
    source = np.ascontiguousarray(array) if extend else np.pad(array, 1)
    origin = matrix[:3, 3] + (0 if extend else 1)
    result = np.empty(shape, np.float32)

    def fill(start: int) -> None:
        slab = result[start : start + SLAB]
        offset = origin + start * matrix[:3, 0]
        ndimage.affine_transform(source, matrix[:3, :3], offset, slab.shape, slab, order=order, mode="nearest")

    in_threads(fill, range(0, shape[0], SLAB))
    return result


def _along_axes(
    array: np.ndarray, steps: np.ndarray, origin: np.ndarray, shape: tuple[int, ...], order: int
) -> np.ndarray:
    """Between parallel grids, interpolation is one sparse product for each axis: many times quicker."""
    for step, start, size in zip(steps, origin, shape, strict=True):
        position = (start + step * np.arange(size)).round(4)[:, np.newaxis]
        distance = np.abs((position if order else np.floor(position + 0.5)) - np.arange(len(array)))
        weights = sparse.csr_array(np.maximum(1 - distance, 0).astype(np.float32))
        array = np.moveaxis((weights @ array.reshape(len(array), -1)).reshape(size, *array.shape[1:]), 0, -1)
    return np.ascontiguousarray(array)
