"""A head drawn from formulas, so that it can be imaged on any grid and in any position."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from brainoutcome.images import Grid

Triple = tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class Head:
    """The share (0 to 1) of each voxel that each tissue fills, and the voxels' positions in the head's own frame."""

    grid: Grid
    position_mm: np.ndarray  # (3, i, j, k): towards right, anterior and superior from the middle of the brain
    white: np.ndarray
    grey: np.ndarray
    fluid: np.ndarray
    scalp: np.ndarray

    @property
    def tissue(self) -> np.ndarray:
        return self.white + self.grey

    def signal(self, white: float, grey: float, fluid: float, scalp: float = 0) -> np.ndarray:
        return white * self.white + grey * self.grey + fluid * self.fluid + scalp * self.scalp

    def ellipsoid(self, centre_mm: Triple, radii_mm: Triple) -> np.ndarray:
        """0 at the ellipsoid's centre and 1 on its surface."""
        return _radius(self.position_mm, centre_mm, radii_mm)


def axial_grid(shape: tuple[int, int, int], spacing_mm: Triple) -> Grid:
    """A grid around the origin, stored as scanners do: towards left, posterior and superior."""
    affine = np.diag([-spacing_mm[0], -spacing_mm[1], spacing_mm[2], 1.0])
    affine[:3, 3] = -affine[:3, :3] @ (np.array(shape) - 1) / 2
    return Grid(shape, affine)


def pose(turn_deg: Triple = (0, 0, 0), shift_mm: Triple = (0, 0, 0)) -> np.ndarray:
    """A rigid transform: turns about the right, anterior and superior axes, then a shift."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", turn_deg, degrees=True).as_matrix()
    matrix[:3, 3] = shift_mm
    return matrix


def head(grid: Grid, position: np.ndarray | None = None) -> Head:
    """The head on `grid`, moved from the origin by the rigid transform `position`."""
    affine = (np.linalg.inv(pose() if position is None else position) @ grid.affine).astype(np.float32)
    points = np.tensordot(affine[:3, :3], np.indices(grid.shape, np.float32), 1) + affine[:3, 3, None, None, None]
    x, y, z = points
    half = np.stack([np.abs(x), y, z])
    narrowing = np.stack([x * (1 + y / 700), y, z])
    cerebrum = 65 * (1 - _radius(narrowing, (0, 0, 10), (68, 86, 56)))
    cerebellum = 28 * (1 - _radius(half, (20, -42, -38), (30, 30, 22)))
    stem = 13 * (1 - _radius(half, (0, -12, -38), (13, 13, 32)))
    depth_mm = np.maximum.reduce([cerebrum, cerebellum, stem])

    # A gyroid's zero set stands in for the sulci. The slow sway keeps the hemispheres from being exact mirrors.
    u, v, w = half / 7.5 + 0.25 * np.sin(x / 17 + y / 23)
    to_sulcus_mm = 6 * np.abs(np.sin(u) * np.cos(v) + np.sin(v) * np.cos(w) + np.sin(w) * np.cos(u))
    to_sulcus_mm += np.maximum(depth_mm - 11, 0) / 2
    to_fissure_mm = np.where((z > 26) | (y > 38) | (y < -44), np.abs(x), 99)
    to_ventricle_mm = 7 * (_radius(half + np.multiply.outer([0, 0, 1], y**2 / 110), (11, -2, 20), (7, 36, 9)) - 1)
    below_surface_mm = np.minimum.reduce([depth_mm - 1.5, to_sulcus_mm - 0.5, to_fissure_mm - 1.0])
    tissue = _edge(np.minimum(below_surface_mm, to_ventricle_mm))
    nuclei = _edge(
        9 * (1 - np.minimum(_radius(half, (25, 10, 0), (8, 17, 10)), _radius(half, (11, -14, 2), (8, 12, 8))))
    )
    grey = tissue * np.maximum(_edge(3 - below_surface_mm), nuclei)
    eyes = _edge(11 * (1 - _radius(half, (31, 74, -42), (11, 11, 11))))
    fluid = np.maximum(_edge(depth_mm) - tissue, eyes)
    scalp = _edge(2.5 - np.abs(depth_mm + 9.5)) * (1 - eyes)
    white, grey, fluid, scalp = (share.astype(np.float32) for share in (tissue - grey, grey, fluid, scalp))
    return Head(grid, points, white, grey, fluid, scalp)


def _radius(points: np.ndarray, centre_mm: Triple, radii_mm: Triple) -> np.ndarray:
    return np.sqrt(sum(((axis - c) / r) ** 2 for axis, c, r in zip(points, centre_mm, radii_mm, strict=True)))


def _edge(inside_mm: np.ndarray) -> np.ndarray:
    """Partial volume: from 0 to 1 over 2 mm around a surface."""
    return np.clip(0.5 + inside_mm / 2, 0, 1)
