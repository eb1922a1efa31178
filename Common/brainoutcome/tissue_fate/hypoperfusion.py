"""Delayed tissue on Tmax, without the speckle, fluid and skull-base artefact that a reader would erase."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from brainoutcome.compiled import in_threads
from brainoutcome.images import Image, morphology, resample
from brainoutcome.tissue_fate.anatomy import Anatomy
from brainoutcome.tissue_fate.clinical import HYPOPERFUSION_S, TMAX_LEVELS_S

FLUID_ADC = 1800  # about half of the voxel
PARTLY_FLUID_ADC = 1200
MIN_CLUSTER_ML = 3.0  # unless it touches the DWI lesion
MAX_ARTEFACT_ML = 10.0


def find_delayed(tmax: Image, anatomy: Anatomy, lesion: np.ndarray) -> dict[int, np.ndarray]:
    """The nested regions above each of TMAX_LEVELS_S, from a map in seconds on its own grid."""
    tmax_s = resample(tmax, anatomy.grid).array
    # Tmax in fluid is noise, and the core that the region is compared with holds no fluid either.
    tissue = anatomy.brain & ~(anatomy.adc > FLUID_ADC) & np.isfinite(tmax_s)

    def share_above(level: int) -> np.ndarray:
        above = np.where(np.isnan(tmax.array), np.float32(np.nan), tmax.array > level)
        return np.where(tissue, resample(replace(tmax, array=above), anatomy.grid).array, 0)

    shares = dict(zip(TMAX_LEVELS_S, in_threads(share_above, TMAX_LEVELS_S), strict=True))
    mild = [level for level in TMAX_LEVELS_S if level <= HYPOPERFUSION_S]
    cleaned = in_threads(lambda level: _cleaned(shares[level], tissue, anatomy, lesion), mild)
    kept = dict(zip(mild, cleaned, strict=True))
    delayed: dict[int, np.ndarray] = {}
    within = kept[HYPOPERFUSION_S]
    for level in TMAX_LEVELS_S[len(mild) - 1 :]:
        delayed[level] = _of_equal_volume(shares[level] * kept[HYPOPERFUSION_S], tmax_s) & within
        within = delayed[level]
    for level in mild[:-1]:
        delayed[level] = _of_equal_volume(shares[level] * kept[level], tmax_s) | delayed[HYPOPERFUSION_S]
    return delayed


def follow_correction(delayed: dict[int, np.ndarray], drawn: np.ndarray, tmax_s: np.ndarray) -> dict[int, np.ndarray]:
    """Every level, after the user drew the region above 6 s. What they erased goes from the milder levels too."""
    erased, added = delayed[HYPOPERFUSION_S] & ~drawn, drawn & ~delayed[HYPOPERFUSION_S]
    return {
        level: region & ~erased | (added if level <= HYPOPERFUSION_S else added & (tmax_s > level))
        for level, region in delayed.items()
    }


def _of_equal_volume(share: np.ndarray, tmax_s: np.ndarray) -> np.ndarray:
    """The voxels most above the threshold, as many as the shares add up to.

    Thresholding an interpolated map instead would move a sharp edge, and with thick slices change the volume by 15 %.
    """
    region = np.zeros(share.shape, bool)
    candidates = share > 0.01
    if count := min(round(float(share.sum())), int(candidates.sum())):
        rank = share[candidates].round(3) + tmax_s[candidates].clip(0, 50).astype(float) * 1e-5
        chosen = np.zeros(len(rank), bool)
        chosen[np.argpartition(-rank, count - 1)[:count]] = True
        region[candidates] = chosen
    return region


def _cleaned(share: np.ndarray, tissue: np.ndarray, anatomy: Anatomy, lesion: np.ndarray) -> np.ndarray:
    """Where delayed voxels form a solid cluster that is no artefact, with the partly delayed voxels at its edge."""
    grid = anatomy.grid
    density = morphology.local_mean(share, tissue, grid, 2.5)
    above = (share >= 0.5) & (density > 0.3)
    labels, count = ndimage.label(above)

    def volume_ml(part: np.ndarray) -> np.ndarray:
        return np.bincount(labels[part & above], minlength=count + 1) * grid.voxel_ml

    size_ml = volume_ml(above)
    is_solid = volume_ml(density > 0.6) > 0.25 * size_ml
    lines_fluid = volume_ml(anatomy.adc > PARTLY_FLUID_ADC) > 0.6 * size_ml
    is_artefact = (size_ml < MAX_ARTEFACT_ML) & (volume_ml(anatomy.near_air) > 0.5 * size_ml)
    keep = is_solid & ((volume_ml(lesion) > 0) | ((size_ml >= MIN_CLUSTER_ML) & ~lines_fluid & ~is_artefact))
    return ndimage.maximum_filter(keep[labels], 2 * np.ceil(2.9 / grid.spacing_mm).astype(int) + 1)
