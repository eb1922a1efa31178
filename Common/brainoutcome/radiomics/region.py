"""All that depends on the mask alone, worked out once for every frame and filter.

Inside the engine, arrays are indexed (k, j, i) as in pyradiomics: slice, row, column.
"""

import itertools
import math
from functools import cache, cached_property, lru_cache
from typing import Literal, NamedTuple

import numpy as np

from brainoutcome.radiomics.kernels import kernel

Box = tuple[slice, ...]
BLOCK = 1024  # voxels that a vectorised loop takes at a time, so that its buffers stay in cache


class Layout(NamedTuple):
    """The mask's box with a margin, flattened, so that a neighbour is a fixed step away and needs no bounds check."""

    size: int
    strides: np.ndarray
    first: int  # the flat index of the box's first voxel
    where: np.ndarray  # the mask's voxels, counted from `first`
    blocks: np.ndarray  # where[blocks[n] : blocks[n + 1]] is not empty, and spans at most BLOCK voxels

    @property
    def voxels(self) -> tuple[np.ndarray, np.ndarray, int]:
        return self.where, self.blocks, self.first


class Region:
    """A mask in an image with voxels of `spacing_mm`."""

    def __init__(self, mask: np.ndarray, spacing_mm: np.ndarray) -> None:
        self.image_shape = mask.shape
        self.spacing_mm = spacing_mm
        self.voxel_mm3 = math.prod(spacing_mm.tolist())
        self.box, self.voxels = _survey(mask)
        self.mask = np.ascontiguousarray(mask[self.box])
        self._layouts: dict[int, Layout] = {}
        self._lines: dict[tuple[int, ...], bool] = {}

    def values(self, image: np.ndarray) -> np.ndarray:
        return image[self.box][self.mask]

    def surroundings(self, image: np.ndarray, margin: int, mode: Literal["constant", "edge"]) -> np.ndarray:
        """The image in the box and its margin, which past the image's faces is 0 or repeats the edge."""
        box = widened(self.box, margin, image.shape)
        lacking = [(margin - a.start + b.start, margin - b.stop + a.stop) for a, b in zip(self.box, box, strict=True)]
        return np.pad(image[box], lacking, mode)

    @cached_property
    def indices(self) -> np.ndarray:
        """(3, voxels): each voxel's place in the image."""
        return np.array(np.nonzero(self.mask)) + [[side.start] for side in self.box]

    def layout(self, margin: int) -> Layout:
        if margin not in self._layouts:
            slices, rows, columns = self.mask.shape
            rows, columns = rows + 2 * margin, columns + 2 * margin
            size, strides = (slices + 2 * margin) * rows * columns, (rows * columns, columns, 1)
            where, blocks = np.empty(self.voxels + 1, np.uint32), np.empty(size // BLOCK + 2, np.int64)
            count = _list_voxels(self.mask, strides[0], columns, where, blocks)
            self._layouts[margin] = Layout(size, np.array(strides), margin * sum(strides), where[:-1], blocks[:count])
        return self._layouts[margin]

    def directions(self, distances: tuple[int, ...], across: int | None) -> np.ndarray:
        """One of each pair of opposite steps that fit in the box and do not cross the axis `across`."""
        return _directions(self.mask.shape, distances, across)

    def has_line(self, direction: np.ndarray) -> bool:
        """Whether any line in this direction meets two of the voxels, adjacent or not."""
        key = tuple(direction)
        if key not in self._lines:
            axis = np.flatnonzero(direction)[0]
            feet = self.indices - np.outer(direction, self.indices[axis])
            self._lines[key] = np.unique(feet, axis=1).shape[1] < feet.shape[1]
        return self._lines[key]


@lru_cache(maxsize=256)
def _directions(shape: tuple[int, ...], distances: tuple[int, ...], across: int | None) -> np.ndarray:
    reach = (0 if axis == across else min(side - 1, max(distances)) for axis, side in enumerate(shape))
    return steps_within(tuple(reach), distances)


@cache
def steps_within(reach: tuple[int, ...], distances: tuple[int, ...]) -> np.ndarray:
    steps = itertools.product(*(range(-side, side + 1) for side in reach))
    forward = [step for step in steps if step > (0, 0, 0) and max(map(abs, step)) in distances]
    return np.array(forward, np.int64).reshape(-1, 3)


def widened(box: Box, margin: int, shape: tuple[int, ...]) -> Box:
    return tuple(slice(max(s.start - margin, 0), min(s.stop + margin, n)) for s, n in zip(box, shape, strict=True))


def _survey(mask: np.ndarray) -> tuple[Box, int]:
    """The mask's box and its count of voxels."""
    turn = 1 if mask.flags.c_contiguous else -1
    stored = np.ascontiguousarray(mask if turn == 1 else mask.T)
    k0, k1, j0, j1, i0, i1, voxels = _extents(stored)
    return (slice(k0, k1), slice(j0, j1), slice(i0, i1))[::turn], voxels


@kernel
def _extents(mask: np.ndarray) -> tuple[int, int, int, int, int, int, np.int64]:
    k0, j0, i0 = mask.shape
    k1 = j1 = i1 = 0
    voxels = np.int64(0)
    for k in range(mask.shape[0]):
        for j in range(mask.shape[1]):
            count = np.uint32(0)
            for i in range(mask.shape[2]):
                count = np.uint32(count + mask[k, j, i])
            if count:
                voxels += count
                k0, k1, j0, j1 = min(k0, k), k + 1, min(j0, j), max(j1, j + 1)
                for i in range(i0 - 1, -1, -1):
                    i0 = i if mask[k, j, i] else i0
                for i in range(i1, mask.shape[2]):
                    i1 = i + 1 if mask[k, j, i] else i1
    return k0, k1, j0, j1, i0, i1, voxels


@kernel
def _list_voxels(mask: np.ndarray, plane: int, row: int, where: np.ndarray, blocks: np.ndarray) -> int:
    voxels = np.uint64(0)
    for k in range(mask.shape[0]):
        for j in range(mask.shape[1]):
            for i in range(mask.shape[2]):
                where[voxels] = k * plane + j * row + i
                voxels += np.uint64(mask[k, j, i])
    count = start = 0
    while start < where.size - 1:
        blocks[count] = start
        count += 1
        stop = min(start + BLOCK, where.size - 1)
        while where[stop - 1] - where[start] >= BLOCK:
            stop -= 1
        start = stop
    blocks[count] = start
    return count + 1
