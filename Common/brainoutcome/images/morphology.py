"""Binary morphology and smoothing in millimetres, for voxels of any shape."""

import numpy as np
from scipy import ndimage

from brainoutcome.images.image import Grid

CORNER_NEIGHBOURS = np.ones((3, 3, 3), bool)


def smooth(array: np.ndarray, grid: Grid, sigma_mm: float) -> np.ndarray:
    return ndimage.gaussian_filter(array.astype(np.float32, copy=False), sigma_mm / grid.spacing_mm, truncate=3)


def local_mean(array: np.ndarray, within: np.ndarray, grid: Grid, sigma_mm: float) -> np.ndarray:
    """The Gaussian mean of the voxels `within`; NaN where there are none nearby."""
    weight = smooth(within, grid, sigma_mm)
    total = smooth(np.where(within, array, 0), grid, sigma_mm)
    return np.divide(total, weight, out=np.full_like(total, np.nan), where=weight > 1e-3)


def bounding_box(mask: np.ndarray, grid: Grid, margin_mm: float = 0) -> tuple[slice, ...]:
    """The box around a mask that is not empty."""
    margins = np.ceil(margin_mm / grid.spacing_mm).astype(int).tolist()
    tight = ndimage.find_objects(mask.astype(np.uint8))[0]
    return tuple(
        slice(max(side.start - margin, 0), min(side.stop + margin, size))
        for side, margin, size in zip(tight, margins, mask.shape, strict=True)
    )


def depth_mm(mask: np.ndarray, grid: Grid) -> np.ndarray:
    """Each voxel's distance to the nearest voxel outside the mask. The edge of the image is no boundary."""
    return np.full(mask.shape, np.inf) if mask.all() else ndimage.distance_transform_edt(mask, grid.spacing_mm)


def dilate(mask: np.ndarray, grid: Grid, radius_mm: float) -> np.ndarray:
    grown = np.zeros_like(mask)
    if mask.any():
        box = bounding_box(mask, grid, radius_mm)
        # The allowance keeps a voxel at exactly the radius from depending on the header's rounding.
        grown[box] = depth_mm(~mask[box], grid) <= radius_mm + 1e-3
    return grown


def erode(mask: np.ndarray, grid: Grid, radius_mm: float) -> np.ndarray:
    shrunk = np.zeros_like(mask)
    if mask.any():
        box = bounding_box(mask, grid, 1e-3)
        shrunk[box] = depth_mm(mask[box], grid) > radius_mm + 1e-3
    return shrunk


def opened(mask: np.ndarray, grid: Grid, radius_mm: float) -> np.ndarray:
    return dilate(erode(mask, grid, radius_mm), grid, radius_mm)


def closed(mask: np.ndarray, grid: Grid, radius_mm: float) -> np.ndarray:
    # Padding keeps a mask near the edge of the image from sticking to that edge.
    pad = np.ceil(radius_mm / grid.spacing_mm).astype(int) + 1
    padded = np.pad(mask, np.column_stack([pad, pad]))
    inner = tuple(slice(width, -width) for width in pad)
    return erode(dilate(padded, grid, radius_mm), grid, radius_mm)[inner] | mask


def fill_holes(mask: np.ndarray) -> np.ndarray:
    """Fill what is enclosed within any slice along the last axis, so also a ventricle that the slab cuts open."""
    in_plane = np.zeros((3, 3, 3), bool)
    in_plane[:, 1, 1] = in_plane[1, :, 1] = True
    labels, count = ndimage.label(~mask, in_plane)
    is_open = np.zeros(count + 1, bool)
    is_open[labels[[0, -1]]] = is_open[labels[:, [0, -1]]] = True
    return mask | ~is_open[labels]


def large_clusters(mask: np.ndarray, grid: Grid, min_ml: float = 0, min_share: float = 0) -> np.ndarray:
    """The connected parts of at least `min_ml`, and at least `min_share` of the largest."""
    labels, _ = ndimage.label(mask)
    sizes_ml = np.bincount(labels[mask], minlength=1) * grid.voxel_ml
    keep = (sizes_ml > 0) & (sizes_ml >= max(min_ml, min_share * sizes_ml.max()))
    return keep[labels]
