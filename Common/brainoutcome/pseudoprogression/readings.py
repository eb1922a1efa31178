"""What a radiologist reads from a map with no model: hot spots, and fractional tumour burden."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from brainoutcome.images import Image

HOT_SPOTS = 4
SPOT_MM2 = 10.55
SPOT_RADIUS_MM = float(np.sqrt(SPOT_MM2 / np.pi))
BURDEN_RCBV = (1.0, 1.75)
BURDEN_CLASSES = ("low", "intermediate", "high")
_SUBDIVISIONS = 15


@dataclass(frozen=True, eq=False)
class HotSpots:
    """Each circle's mean and centre (RAS), highest first, and the voxels that lie mostly in a circle."""

    means: list[float]
    centres_mm: list[list[float]]
    voxels: np.ndarray

    @property
    def value(self) -> float:
        return float(np.mean(self.means)) if self.means else np.nan


def hot_spots(image: Image, region: np.ndarray) -> HotSpots:
    """The four circles with the highest means that lie within a slice of `region` and do not overlap.

    A circle is about as large as a voxel, so each voxel counts by the area that the circle takes from it.
    """
    spacing = image.grid.spacing_mm[:2]
    disc = _disc(spacing)[..., np.newaxis]
    inside = ndimage.correlate(region.astype(float), disc, mode="constant")
    sums = ndimage.correlate(np.where(region, image.array, 0).astype(float), disc, mode="constant")
    places = np.argwhere(fits := region & (inside > 0.9 * disc.sum()))
    means = sums[fits] / inside[fits]
    chosen: list[int] = []
    centres, free = np.zeros_like(region), np.ones(len(places), bool)
    while len(chosen) < HOT_SPOTS and free.any():
        chosen.append(best := int(np.where(free, means, -np.inf).argmax()))
        centres[tuple(places[best])] = True
        apart = places - places[best]
        free &= (apart[:, 2] != 0) | (np.linalg.norm(apart[:, :2] * spacing, axis=1) >= 2 * SPOT_RADIUS_MM)
    voxels = ndimage.binary_dilation(centres, disc >= 0.5 * disc.max()) & region
    return HotSpots(means[chosen].tolist(), image.grid.to_mm(places[chosen]).round(2).tolist(), voxels)


def _disc(spacing_mm: np.ndarray) -> np.ndarray:
    """The share of each voxel that lies in a circle around the middle one."""
    sides = 2 * np.ceil(SPOT_RADIUS_MM / spacing_mm - 0.5).astype(int) + 1
    x, y = (
        ((np.arange(side * _SUBDIVISIONS) + 0.5) / _SUBDIVISIONS - side / 2) * step
        for side, step in zip(sides, spacing_mm, strict=True)
    )
    fine = np.hypot(x[:, None], y) <= SPOT_RADIUS_MM
    return fine.reshape(sides[0], _SUBDIVISIONS, sides[1], _SUBDIVISIONS).mean(axis=(1, 3))


def tumour_burden(rcbv: np.ndarray, region: np.ndarray) -> dict[str, np.ndarray]:
    """The region's voxels below 1.0, from 1.0 to 1.75, and above."""
    low, high = region & (rcbv < BURDEN_RCBV[0]), region & (rcbv > BURDEN_RCBV[1])
    return dict(zip(BURDEN_CLASSES, (low, region & ~low & ~high, high), strict=True))
