"""What a reader takes in before looking for a lesion: the midline, and where air distorts the image."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from brainoutcome.images import Grid, Image, morphology, resample, resample_mask
from brainoutcome.images.diffusion import Diffusion
from brainoutcome.images.midline import Midline, find_midline

FINEST_MM = 1.0  # diffusion scans are interpolated to finer voxels, but never acquired in them
SKULL_BASE_MM = 12.2
FRONTAL_POLE_MM = 28.0
BRAINSTEM_MM = 12.0


@dataclass(frozen=True, eq=False)
class Anatomy:
    """Arrays on a canonical grid, cropped to the brain."""

    grid: Grid
    dwi: np.ndarray
    adc: np.ndarray
    brain: np.ndarray
    depth_mm: np.ndarray
    near_air: np.ndarray
    midline: Midline

    def mirrored(self, array: np.ndarray) -> np.ndarray:
        return self.midline.mirrored(array, self.grid)


def study_anatomy(scan: Diffusion) -> Anatomy:
    grid = scan.brain.grid.cropped(morphology.bounding_box(scan.brain.array, scan.brain.grid, 4))
    if grid.spacing_mm.min() < 0.75 * FINEST_MM:
        grid = grid.coarsened(FINEST_MM)
    dwi, adc = resample(scan.dwi, grid), resample(scan.adc, grid)
    brain = resample_mask(scan.brain, grid)
    coarse = resample_mask(brain, grid.coarsened(2.0))
    depth_mm = resample(Image(morphology.depth_mm(coarse.array, coarse.grid).clip(0, 99), coarse.grid), grid).array
    midline = find_midline(dwi, brain)
    near_air = _near_air(brain.array, grid, depth_mm, midline)
    return Anatomy(grid, dwi.array, adc.array, brain.array, depth_mm, near_air, midline)


def _near_air(brain: np.ndarray, grid: Grid, depth_mm: np.ndarray, midline: Midline) -> np.ndarray:
    """The floor of the brain, over the petrous bones and sinuses, and the frontal poles behind the frontal sinus."""
    steps = max(1, round(SKULL_BASE_MM / grid.spacing_mm[2]))
    padded = np.pad(brain, [(0, 0), (0, 0), (steps, 0)], constant_values=True)
    on_floor = ~sliding_window_view(padded, steps + 1, axis=2).min(axis=-1)
    points = grid.to_mm(np.argwhere(brain))
    _, forward_mm, up_mm = (points - points.mean(axis=0)).T
    # The brainstem lies on the floor too, but away from air, and small infarcts are common in it.
    is_brainstem = (np.abs(midline.distance_mm(points)) < BRAINSTEM_MM) & (forward_mm < 10)
    at_pole = (forward_mm > forward_mm.max() - FRONTAL_POLE_MM) & (depth_mm[brain] < 7)
    near_air = np.zeros_like(brain)
    near_air[brain] = (on_floor[brain] & (up_mm < 10) & ~is_brainstem) | at_pole
    return near_air
