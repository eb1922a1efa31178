"""Places that are surely infarct: small and very bright, or large and only mildly abnormal."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from brainoutcome.images import Grid, morphology
from brainoutcome.tissue_fate.anatomy import Anatomy
from brainoutcome.tissue_fate.contrast import Contrast

FOCAL_EVIDENCE = 0.72
COMPANION_EVIDENCE = 0.58  # emboli come in showers: beside a sure lesion, a fainter spot counts
MIN_FOCAL_ML = 0.02
MIN_SURE_ML = 0.2
REGION_MM = 2.5
MIN_REGIONAL_ML = 0.3


@dataclass(frozen=True, eq=False)
class Regional:
    """The contrast averaged over nearby tissue, here and in the other hemisphere."""

    brightness: np.ndarray
    restriction: np.ndarray
    opposite_brightness: np.ndarray
    opposite_restriction: np.ndarray


def regional_contrast(anatomy: Anatomy, contrast: Contrast) -> Regional:
    brightness, restriction = (
        np.nan_to_num(morphology.local_mean(array.clip(-0.5, 0.5), contrast.tissue, anatomy.grid, REGION_MM))
        for array in (contrast.brightness, contrast.restriction)
    )
    # The cap lets a lesion be found whose mirror image is a lesion too, as in the brainstem.
    opposite = (anatomy.mirrored(array).clip(max=0.15) for array in (brightness, restriction))
    return Regional(brightness, restriction, *opposite)


def find_seeds(anatomy: Anatomy, contrast: Contrast, regional: Regional) -> np.ndarray:
    grid = anatomy.grid
    evidence = _focal_evidence(anatomy, contrast)
    seeds = morphology.large_clusters(evidence > FOCAL_EVIDENCE, grid, MIN_FOCAL_ML)
    seeds |= _regional_seeds(anatomy, contrast, regional)
    if np.count_nonzero(seeds & ~anatomy.near_air) * grid.voxel_ml > MIN_SURE_ML:
        seeds |= morphology.large_clusters((evidence > COMPANION_EVIDENCE) & ~anatomy.near_air, grid, MIN_FOCAL_ML)
    return seeds


def _focal_evidence(anatomy: Anatomy, contrast: Contrast) -> np.ndarray:
    """Brightness, restriction and roundness speak for a lesion; a bright mirror image and nearby air against."""
    grid = anatomy.grid
    signal = np.exp(contrast.brightness)
    brightness = np.log(morphology.smooth(signal, grid, 1.0))
    # Weighting by signal keeps the fluid beside a small cortical infarct from hiding its low ADC.
    weight = signal**3
    restriction = morphology.smooth(contrast.restriction.clip(-0.5, 0.6) * weight, grid, 1.6)
    restriction /= morphology.smooth(weight, grid, 1.6)
    window = 2 * np.round(4.1 / grid.spacing_mm).astype(int) + 1
    opposite = np.log(anatomy.mirrored(ndimage.maximum_filter(morphology.smooth(signal, grid, 1.5), window)))
    roundness = _roundness(brightness, grid).clip(0, 0.5)
    evidence = brightness.clip(max=0.7) - (contrast.grey_level - 0.22) + restriction.clip(-0.1, 0.35)
    evidence += 0.6 * (roundness - (opposite - 0.1).clip(0, 0.4)) - 0.05 * anatomy.near_air
    least_restriction = np.where(anatomy.near_air, 0.14, 0.05 - 0.6 * roundness)
    return np.where((restriction > least_restriction) & (brightness > 0.25), evidence, 0)


def _roundness(brightness: np.ndarray, grid: Grid) -> np.ndarray:
    """The least fall in brightness 5 mm away, over 13 directions: high in a spot, and 0 along cortex or a streak."""
    steps = np.maximum(1, np.round(5.1 / grid.spacing_mm)).astype(int)
    padded = np.pad(brightness, np.column_stack([steps, steps]), mode="edge")

    def shifted(offset: np.ndarray) -> np.ndarray:
        return padded[tuple(map(slice, steps + offset, steps + offset + brightness.shape))]

    ridge = np.full_like(brightness, -1)
    for direction in itertools.islice(itertools.product((-1, 0, 1), repeat=3), 13):
        offset = np.round(direction * steps / np.sqrt(np.linalg.norm(direction))).astype(int)
        np.maximum(ridge, (shifted(offset) + shifted(-offset)) / 2, out=ridge)
    return brightness - ridge


def _regional_seeds(anatomy: Anatomy, contrast: Contrast, regional: Regional) -> np.ndarray:
    """Hyperacute infarcts, which are hardly bright yet, and subacute ones, whose ADC is back near normal."""
    solid = contrast.tissue & (morphology.smooth(contrast.tissue, anatomy.grid, REGION_MM) > 0.45)
    opposite = (regional.opposite_brightness + regional.opposite_restriction).clip(0, 0.2)
    # The iron-rich nuclei are dark on both sides, so there the darker mirror image is the level to beat.
    is_clearly_restricted = regional.restriction > regional.opposite_restriction.clip(0) + 0.18
    is_clearly_restricted &= regional.brightness > regional.opposite_brightness + 0.1
    brightness = regional.brightness - np.where(is_clearly_restricted, regional.opposite_brightness.clip(max=0), 0)
    score = brightness + regional.restriction - opposite - 0.05 * anatomy.near_air
    restricted = regional.restriction > np.maximum(0.14, regional.opposite_restriction + 0.1)
    hyperacute = restricted & (brightness > 0.07) & (score > 0.25)
    subacute = (regional.brightness - opposite > 0.38) & (regional.restriction > -0.08) & ~anatomy.near_air
    found = solid & (hyperacute | subacute)
    labels, count = ndimage.label(found)
    strong_ml = np.bincount(labels[found & (score > 0.35)], minlength=count + 1) * anatomy.grid.voxel_ml
    return (strong_ml >= MIN_REGIONAL_ML)[labels]
