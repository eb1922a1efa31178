"""Tmax on the DWI's grid: from a map or a raw series, in seconds, and corrected for motion between the scans."""

from dataclasses import dataclass, field, replace

import numpy as np

from brainoutcome.errors import InputError
from brainoutcome.images import Image, Mask, morphology, resample, resample_mask
from brainoutcome.images.diffusion import Diffusion
from brainoutcome.images.registration import Alignment, align_rigid
from brainoutcome.images.resampling import downsample, require_same_space
from brainoutcome.images.units import tmax_in_seconds

OUTLINE_MM = 3.0
MAX_MOTION_MM = 30


@dataclass(frozen=True, eq=False)
class Tmax:
    """In seconds. `image` is on the DWI's grid, and NaN where the map has no value or does not reach."""

    image: Image
    delays: Image  # the values above 0, aligned but still in their own voxels
    stored_unit: str
    missing_voxels: int
    aligned_by: str  # "headers", "outline" or "anatomy"
    motion_mm: float
    warnings: list[str] = field(default_factory=list)


def place_tmax(tmax: Image, scan: Diffusion, unit: str | None = None, baseline: Image | None = None) -> Tmax:
    """`baseline` is an anatomical image in the map's own position, where there is one."""
    require_same_space(tmax, scan.dwi)
    tmax = resample(tmax, tmax.grid.canonical())
    alignment = _align_outline(tmax, scan) if baseline is None else _align_anatomy(baseline, scan)
    if alignment is not None:
        tmax = alignment.apply(tmax)
    brain = resample_mask(scan.brain, tmax.grid).array
    missing = int(np.count_nonzero(brain & np.isnan(tmax.array)))
    tmax, stored_unit = tmax_in_seconds(tmax, brain, unit)
    _check_role(tmax, scan)
    # Zero fills the background. Mixed into its neighbours, it would shorten the delay all along the cortex.
    delays = replace(tmax, array=np.where(tmax.array > 0, tmax.array, np.float32(np.nan)))
    placed = resample(delays, scan.dwi.grid)
    covered = resample_mask(Mask(np.isfinite(tmax.array), tmax.grid), scan.dwi.grid).array
    placed = replace(placed, array=np.where(covered & np.isnan(placed.array), np.float32(0), placed.array))
    if alignment is None:
        return Tmax(placed, delays, stored_unit, missing, "headers", 0.0)
    aligned_by = "outline" if baseline is None else "anatomy"
    return Tmax(placed, delays, stored_unit, missing, aligned_by, alignment.displacement_mm(scan.brain))


def _align_anatomy(baseline: Image, scan: Diffusion) -> Alignment:
    # The b0 that the DWI and ADC imply has the baseline's contrast, and hardly shows the lesion.
    b0 = replace(scan.dwi, array=scan.dwi.array * np.exp(np.clip(scan.adc.array, 0, 3000) / 1000))
    alignment = align_rigid(baseline, b0, scan.brain)
    if (motion_mm := alignment.displacement_mm(scan.brain)) > MAX_MOTION_MM:
        raise InputError(
            f"{baseline.name}: lies {motion_mm:.0f} mm from {scan.dwi.name}, too far for motion within one visit. "
            "Check that both are of one patient, or register them first."
        )
    return alignment


def _align_outline(tmax: Image, scan: Diffusion) -> Alignment | None:
    """A map's values would pull the lesion towards some anatomy, so only the outline of a masked map is used.

    Outlines drawn by two programs never quite agree, so the headers stand unless moving is clearly better.
    """

    def share(mask: Mask) -> Image:
        return downsample(Image(mask.array.astype(np.float32), mask.grid), OUTLINE_MM)

    brain, drawn = share(scan.brain), share(Mask(np.nan_to_num(tmax.array) != 0, tmax.grid))
    filled = morphology.fill_holes(morphology.closed(drawn.array > 0.5, drawn.grid, 2 * OUTLINE_MM))
    outline = replace(drawn, array=np.maximum(drawn.array, morphology.erode(filled, drawn.grid, OUTLINE_MM)))

    def overlap(candidate: Image) -> tuple[float, float]:
        """Dice, and the best Dice that the two volumes allow, within the map's field of view."""
        placed = resample(candidate, brain.grid).array
        one, other = placed > 0.5, (brain.array > 0.5) & np.isfinite(placed)
        total = max(one.sum() + other.sum(), 1)
        return 2 * (one & other).sum() / total, 2 * min(one.sum(), other.sum()) / total

    before, attainable = overlap(outline)
    if attainable < 0.88 or attainable - before < 0.02:
        return None
    blurred = [replace(image, array=morphology.smooth(image.array, image.grid, 2)) for image in (outline, brain)]
    alignment = align_rigid(blurred[0], blurred[1], scan.brain)
    after, _ = overlap(alignment.apply(outline))
    return alignment if after >= max(0.88, before + 0.015) else None


def _check_role(tmax: Image, scan: Diffusion) -> None:
    """An ADC map's values pass for Tmax in seconds or in milliseconds."""
    grid = tmax.grid.coarsened(8)
    values, inside = resample(tmax, grid).array, resample_mask(scan.brain, grid).array
    for other in (scan.adc, scan.dwi):
        pairs = np.stack([values, resample(other, grid).array])[:, inside]
        pairs = pairs[:, np.isfinite(pairs).all(axis=0)]
        if len(np.unique(pairs[0])) > 50 and pairs[1].std() > 0 and np.corrcoef(pairs)[0, 1] > 0.98:
            raise InputError(f"{tmax.name}: is the same picture as {other.name}. Give the Tmax map as --tmax.")
