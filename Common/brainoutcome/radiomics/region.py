"""All that depends on the mask alone, worked out once for every frame and filter.

Inside the engine, arrays are indexed (k, j, i) as in pyradiomics: slice, row, column.
"""

import itertools
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

import numpy as np

Box = tuple[slice, ...]
BLOCK = 1024  # voxels that a vectorised loop takes at a time, so that its buffers stay in cache


@dataclass(frozen=True, eq=False)
class Layout:
    """The mask's box with a margin, flattened, so that a neighbour is a fixed step away and needs no bounds check."""

    size: int
    strides: np.ndarray
    first: int  # the flat index of the box's first voxel
    where: np.ndarray  # the mask's voxels, counted from `first`
    blocks: np.ndarray  # where[blocks[n] : blocks[n + 1]] lie within BLOCK of each other


class Region:
    """A mask that is not empty, in an image with voxels of `spacing_mm`."""

    def __init__(self, mask: np.ndarray, spacing_mm: np.ndarray) -> None:
        self.image_shape = mask.shape
        self.spacing_mm = spacing_mm
        self.box = bounding_box(mask)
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
            slices, rows, columns = (side + 2 * margin for side in self.mask.shape)
            padded = np.zeros((slices - 2 * margin, rows, columns), bool)
            padded[:, : -2 * margin, : -2 * margin] = self.mask
            where = padded.ravel().nonzero()[0]
            blocks = where.searchsorted(np.arange(0, padded.size + BLOCK, BLOCK))
            strides = rows * columns, columns, 1
            self._layouts[margin] = Layout(
                slices * rows * columns, np.array(strides), margin * sum(strides), where.astype(np.uint32), blocks
            )
        return self._layouts[margin]

    def directions(self, distances: tuple[int, ...], across: int | None) -> np.ndarray:
        """One of each pair of opposite steps that fit in the box and do not cross the axis `across`."""
        reach = (0 if axis == across else min(side - 1, max(distances)) for axis, side in enumerate(self.mask.shape))
        return steps_within(tuple(reach), distances)

    def has_line(self, direction: np.ndarray) -> bool:
        """Whether any line in this direction meets two of the voxels, adjacent or not."""
        key = tuple(direction)
        if key not in self._lines:
            axis = np.flatnonzero(direction)[0]
            feet = self.indices - np.outer(direction, self.indices[axis])
            self._lines[key] = np.unique(feet, axis=1).shape[1] < feet.shape[1]
        return self._lines[key]


@cache
def steps_within(reach: tuple[int, ...], distances: tuple[int, ...]) -> np.ndarray:
    steps = itertools.product(*(range(-side, side + 1) for side in reach))
    forward = [step for step in steps if step > (0, 0, 0) and max(map(abs, step)) in distances]
    return np.array(forward, np.int64).reshape(-1, 3)


def bounding_box(mask: np.ndarray) -> Box:
    slices = _extent(mask.any(axis=(1, 2)))
    shadow = mask[slices].any(axis=0)
    return slices, _extent(shadow.any(axis=1)), _extent(shadow.any(axis=0))


def widened(box: Box, margin: int, shape: tuple[int, ...]) -> Box:
    return tuple(slice(max(s.start - margin, 0), min(s.stop + margin, n)) for s, n in zip(box, shape, strict=True))


def _extent(filled: np.ndarray) -> slice:
    places = filled.nonzero()[0]
    return slice(int(places[0]), int(places[-1]) + 1)
