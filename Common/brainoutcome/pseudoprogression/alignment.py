"""Rigid registration of a map to the T1, kept only where the map holds the anatomy to support it."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import entr

from brainoutcome.errors import InputError
from brainoutcome.images import Image, Mask, brain, resample, resample_mask
from brainoutcome.images.registration import align_rigid
from brainoutcome.images.resampling import downsample

MAX_MOTION_MM = 20.0
# Registration of a map to anatomy is itself this uncertain, so a smaller move would only add noise.
LEAST_MOTION_MM = 1.0
LEAST_HEAD_SHARE = 0.25
LEAST_HEAD_ML = 300.0
# In nats. On a Ktrans map that is noise outside a small lesion, the optimiser wanders a centimetre and gains far less.
LEAST_INFORMATION_GAIN = 0.01
_WORKING_MM = 4
_BINS = 16


def lay_on_t1(image: Image, anatomy: Image | None, t1: Image) -> tuple[Image, dict[str, Any], list[str]]:
    """The map in its place, facts about the move, and warnings. `anatomy` lies where the map does."""
    moving, coarse = anatomy or image, downsample(t1, _WORKING_MM)
    head = Mask(coarse.array > 0.25 * brain.tissue_level(coarse.array), coarse.grid)
    seen, filled = (
        replace(head, array=head.array & resample_mask(Mask(array, moving.grid), head.grid).array)
        for array in (np.ones(moving.grid.shape, bool), np.nan_to_num(moving.array) != 0)
    )
    unsupported = ["A map shows too little anatomy to be registered, so its header was trusted. Check the overlay."]
    if filled.volume_ml < max(LEAST_HEAD_ML, LEAST_HEAD_SHARE * seen.volume_ml):
        return image, {}, unsupported
    alignment = align_rigid(moving, t1, seen)
    if (motion_mm := alignment.displacement_mm(seen)) < LEAST_MOTION_MM:
        return image, {"motion_mm": round(motion_mm, 2)}, []
    blurred = downsample(moving, _WORKING_MM)
    before, after = (resample(own, coarse.grid).array for own in (blurred, alignment.apply(blurred)))
    both = seen.array & np.isfinite(before + after)
    gain = _information(after[both], coarse.array[both]) - _information(before[both], coarse.array[both])
    if gain < LEAST_INFORMATION_GAIN:
        return image, {}, unsupported
    if motion_mm > MAX_MOTION_MM:
        raise InputError(
            f"{image.name}: registration moves it {motion_mm:.0f} mm from {t1.name}, too far for one visit. Check that "
            "both are of one patient. If they are aligned already, give --no-register."
        )
    facts = {"aligned_by": "mutual information", "motion_mm": round(motion_mm, 2), "to_t1_ras": alignment.matrix}
    return alignment.apply(image), facts, []


def _information(one: np.ndarray, other: np.ndarray) -> float:
    """Mutual information, over bins that hold equal shares of the voxels."""
    if not one.size:
        return 0.0
    first, second = (np.searchsorted(np.quantile(own, np.arange(1, _BINS) / _BINS), own) for own in (one, other))
    joint = np.bincount(first * _BINS + second, minlength=_BINS**2).reshape(_BINS, _BINS) / one.size
    return float(entr(joint.sum(axis=0)).sum() + entr(joint.sum(axis=1)).sum() - entr(joint).sum())
