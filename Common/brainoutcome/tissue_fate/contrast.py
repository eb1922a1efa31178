"""How much brighter on DWI, and how much more restricted, each voxel is than healthy tissue would be there."""

from dataclasses import dataclass

import numpy as np

from brainoutcome.errors import InputError
from brainoutcome.images import Image, morphology, resample
from brainoutcome.images.resampling import downsample
from brainoutcome.tissue_fate.anatomy import Anatomy

FIELD_MM = 4.0  # the healthy level varies slowly, so it is worked out in large voxels
NEIGHBOURHOOD_MM = 8.0
MIRROR_WEIGHT = 0.3
TISSUE_ADC = (200, 1100)


@dataclass(frozen=True, eq=False)
class Contrast:
    """Natural logarithms of ratios: 0 in typical healthy tissue, and positive in an infarct."""

    brightness: np.ndarray
    restriction: np.ndarray
    tissue: np.ndarray
    grey_level: float  # the brightness that all but 5 % of healthy tissue stays under


def measure_contrast(anatomy: Anatomy) -> Contrast:
    known = anatomy.brain & (anatomy.dwi > 0) & np.isfinite(anatomy.adc)
    tissue = known & (anatomy.adc > TISSUE_ADC[0]) & (anatomy.adc < TISSUE_ADC[1])
    if not tissue.any():
        raise InputError("The ADC map has no values of brain tissue. Check that it is the ADC map.")
    tissue &= anatomy.dwi > 0.45 * np.median(anatomy.dwi[tissue])
    log_dwi = np.log(np.where(known, anatomy.dwi, 1) / np.median(anatomy.dwi[tissue]))
    log_adc = np.log(np.where(known & (anatomy.adc > 0), anatomy.adc, TISSUE_ADC[1]).clip(TISSUE_ADC[0]))
    fields = _Fields(anatomy)

    # A large infarct would raise its own neighbourhood's level. It shows first against the other hemisphere.
    dwi_excess, adc_excess = (fields.asymmetry(array, tissue) for array in (log_dwi, log_adc))
    tilt = fields.coil_tilt(dwi_excess, np.abs(adc_excess) < 0.06)
    brighter, slower = fields.fine(dwi_excess - tilt), fields.fine(-adc_excess)
    territory = (brighter > 0.4) | ((slower > 0.05) & (brighter + slower > 0.17))
    log_dwi -= fields.fine(tilt / 2)
    healthy = tissue & ~territory & (log_dwi < 0.7)
    healthy = healthy if healthy.any() else tissue
    restriction = np.median(log_adc[healthy]) - log_adc
    # Lesions on both sides have no healthy mirror image. They show against a wide neighbourhood.
    brightness = log_dwi - fields.level(log_dwi, healthy & (restriction < 0.3), 2.5 * NEIGHBOURHOOD_MM)
    healthy &= (brightness < 0.6) & ((brightness < 0.2) | (restriction < 0.3))
    brightness = log_dwi - fields.level(log_dwi, healthy, NEIGHBOURHOOD_MM)
    restriction -= fields.level(restriction, healthy, NEIGHBOURHOOD_MM).clip(-0.03)
    grey_level = float(np.percentile(brightness[healthy], 95))
    return Contrast(np.where(known, brightness, np.float32(-1)).clip(-1), restriction, tissue, grey_level)


class _Fields:
    """Smooth fields over the brain, on a coarse grid."""

    def __init__(self, anatomy: Anatomy) -> None:
        self.anatomy = anatomy
        self.grid = anatomy.grid.coarsened(FIELD_MM)

    def fine(self, field: np.ndarray) -> np.ndarray:
        return np.nan_to_num(resample(Image(np.nan_to_num(field), self.grid), self.anatomy.grid).array)

    def sums(self, array: np.ndarray, within: np.ndarray, sigma_mm: float) -> list[np.ndarray]:
        """The local total and weight of the voxels `within`, here and in the other hemisphere."""
        parts = (Image(part.astype(np.float32), self.anatomy.grid) for part in (array * within, within))
        here = [morphology.smooth(downsample(part, FIELD_MM).array, self.grid, sigma_mm) for part in parts]
        return [*here, *(self.anatomy.midline.mirrored(field, self.grid) for field in here)]

    def asymmetry(self, array: np.ndarray, within: np.ndarray) -> np.ndarray:
        total, weight, other_total, other_weight = self.sums(array, within, 4)
        with np.errstate(all="ignore"):
            return np.where(np.minimum(weight, other_weight) > 0.1, total / weight - other_total / other_weight, np.nan)

    def level(self, array: np.ndarray, within: np.ndarray, sigma_mm: float) -> np.ndarray:
        """The local mean. Where healthy voxels run out, the other hemisphere's takes over, and then 0."""
        total, weight, other_total, other_weight = self.sums(array, within, sigma_mm)
        return self.fine((total + MIRROR_WEIGHT * other_total) / (weight + MIRROR_WEIGHT * other_weight + 0.002))

    def coil_tilt(self, dwi_excess: np.ndarray, trusted: np.ndarray) -> np.ndarray:
        """The slow left-right difference that the receive coil makes, fitted where ADC shows no lesion."""
        points = self.grid.to_mm(np.moveaxis(np.indices(self.grid.shape), 0, -1))
        across = self.anatomy.midline.distance_mm(points) / 60
        _, forward, up = np.moveaxis(points - self.grid.centre_mm, -1, 0) / 60
        terms = np.stack([across, across * forward, across * up], axis=-1)
        trusted = trusted & np.isfinite(dwi_excess)
        known, target, weight = terms[trusted], dwi_excess[trusted], np.ones(trusted.sum())
        for _ in range(4):
            weighted = known.T * weight
            coefficients = np.linalg.solve(weighted @ known + np.eye(3), weighted @ target)
            weight = 1 / (1 + ((target - known @ coefficients) / 0.05) ** 2)
        return (terms @ coefficients).astype(np.float32)
