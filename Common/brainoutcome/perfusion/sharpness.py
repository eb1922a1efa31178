"""Removing the step that corrected motion leaves at edges.

A frame that lay between voxels is more blurred than one that did not, so that an edge darkens or brightens when the
head moves, as if contrast had come. To first order the change is a derivative of the baseline times a polynomial in the
fraction of a voxel moved. Its few coefficients depend on the scanner, so they are fitted, outside the first pass.
"""

from itertools import combinations

import numpy as np
from scipy import ndimage

from brainoutcome.images import Series
from brainoutcome.perfusion.bolus import Bolus
from brainoutcome.perfusion.motion import STILL_MM, Motion

DIFFERENCES = ((-0.5, 0, 0.5), (1, -2, 1), (-0.5, 1, 0, -1, 0.5), (1, -4, 6, -4, 1))  # first to fourth
FITTED_VOXELS, FITTED_FRAMES = 8000, 16
RIDGE = 1e-5  # keeps a motion of a few hundredths of a voxel from explaining anything


def even_sharpness(still: Series, motion: Motion, region: np.ndarray, bolus: Bolus, times_s: np.ndarray) -> None:
    """Correct the voxels of `region`, in place, in the frames at `times_s`."""
    moved = np.flatnonzero(motion.displacement_mm[: len(times_s)] > STILL_MM)
    if not len(moved):
        return
    baseline = still.array[bolus.baseline].mean(axis=0)
    region = region & (baseline > 0)
    level, voxels = baseline[region], np.array(np.nonzero(region), np.float32)
    derivatives = _derivatives(baseline, region)
    shifts = (np.linalg.inv(still.grid.affine) @ motion.matrices @ still.grid.affine - np.eye(4)).astype(np.float32)

    def terms(frame: int, rows: slice) -> np.ndarray:
        return _polynomials(shifts[frame, :3, :3] @ voxels[:, rows] + shifts[frame, :3, 3:]) * derivatives[:, rows]

    some = slice(None, None, max(len(level) // FITTED_VOXELS, 1))
    early = range(bolus.baseline.start, bolus.baseline.stop)
    quiet = np.r_[early, np.flatnonzero(times_s > bolus.end_s)]
    quiet = quiet[np.linspace(0, len(quiet) - 1, min(len(quiet), FITTED_FRAMES)).astype(int)]
    at_baseline = sum(terms(frame, some) for frame in early) / len(early)
    normal = np.diag(RIDGE * len(quiet) * (derivatives[:, some].astype(float) ** 2).sum(axis=1) + 1e-30)
    pull = np.zeros(len(normal))
    for frame in quiet:
        signal, change = still.array[frame][region][some], (terms(frame, some) - at_baseline).astype(float)
        normal += change @ change.T
        pull += change @ (signal / max(np.median(signal / level[some]), 0.1) - level[some])
    coefficients = np.linalg.solve(normal, pull).astype(np.float32)
    for frame in moved.tolist():
        still.array[frame][region] /= np.clip(1 + coefficients @ terms(frame, slice(None)) / level, 0.3, 3)


def _derivatives(baseline: np.ndarray, region: np.ndarray) -> np.ndarray:
    """(term, voxel), in the order of `_polynomials`."""

    def along(image: np.ndarray, order: int, axis: int) -> np.ndarray:
        return ndimage.correlate1d(image, DIFFERENCES[order - 1], axis, mode="nearest")

    single = [along(baseline, order, axis)[region] for order in (1, 2, 3, 4) for axis in range(3)]
    mixed = [along(along(baseline, 2, one), 2, other)[region] for one, other in combinations(range(3), 2)]
    return np.array([*single, *single[-3:], *mixed])


def _polynomials(shift_voxels: np.ndarray) -> np.ndarray:
    """(term, voxel) from (axis, voxel). Each is 0 for a shift by whole voxels, which blurs nothing."""
    fraction = shift_voxels - np.floor(shift_voxels)
    blur = fraction * (1 - fraction)
    skew = blur * (1 - 2 * fraction)
    return np.concatenate([skew, blur, skew, blur, 4 * blur**2, 4 * blur[[0, 0, 1]] * blur[[1, 2, 2]]])
