"""Normal-appearing white matter, from the perfusion maps alone."""

import numpy as np

from brainoutcome.images import Grid, morphology

MIN_ML = 2.0


def find_white_matter(cbv: np.ndarray, tmax_s: np.ndarray, leaking: np.ndarray, grid: Grid) -> np.ndarray:
    """The largest body of tissue with low, even blood volume, a timely bolus and no leak. It may be empty."""
    normal = np.isfinite(tmax_s) & (cbv > 0) & ~leaking
    if not normal.any():
        return normal
    normal &= tmax_s <= np.percentile(tmax_s[normal], 30) + 2.5
    # Judged with its neighbours, or a voxel would be chosen for its noise and the reference would come out too low.
    level = morphology.local_mean(np.log(np.where(normal, cbv, 1)), normal, grid, 3.0)
    # Grey matter holds about twice the blood of white, and vessels far more.
    low, high = np.percentile(level[normal], [15, 85])
    lower = normal & (level <= (low + high) / 2)
    # Cortex mixed with fluid has as little blood as white matter, but only in thin sheets.
    solid = lower & (morphology.smooth(lower, grid, 3.0) > 0.75)
    lower = solid if np.count_nonzero(solid) * grid.voxel_ml >= MIN_ML else lower
    middle, own = np.median(cbv[lower]), np.where(lower, cbv, 0)
    return lower & (np.abs(own - middle) <= max(0.4 * middle, 4 * np.median(np.abs(cbv[lower] - middle))))
