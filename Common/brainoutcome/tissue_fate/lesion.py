"""The DWI lesion, found unattended: places that are surely infarct, the outline around them, then a second look.

Thresholds are natural logarithms of ratios to healthy tissue (see `contrast`): 0.2 is about 22 % above it.
"""

import numpy as np
from scipy import ndimage

from brainoutcome.images import morphology
from brainoutcome.tissue_fate.anatomy import Anatomy
from brainoutcome.tissue_fate.contrast import Contrast, measure_contrast
from brainoutcome.tissue_fate.seeds import Regional, find_seeds, regional_contrast

REACH_MM = 6.1  # how far the outline may lie from a seed
RIM_MM = 2.2  # here fluid in the voxel raises ADC, so brightness alone decides
SURE_ML = 1.5
PEAK_SHARE = 0.42
EDGE_RANGE = (0.2, 0.36)


def find_lesion(anatomy: Anatomy) -> np.ndarray:
    contrast = measure_contrast(anatomy)
    regional = regional_contrast(anatomy, contrast)
    seeds = find_seeds(anatomy, contrast, regional)
    if not seeds.any():
        return seeds
    outlined = _outline(seeds, anatomy, contrast, regional)
    lesion = _without_artefacts(outlined, anatomy, contrast)
    # A solid, one-sided fall in ADC is infarct whatever it touches, so it must not go with a neighbouring artefact.
    one_sided = regional.restriction > regional.opposite_restriction.clip(0) + 0.18
    sure = morphology.large_clusters(outlined & ~lesion & one_sided & ~anatomy.near_air, anatomy.grid, SURE_ML)
    return lesion | (outlined & morphology.dilate(sure, anatomy.grid, REACH_MM))


def _outline(seeds: np.ndarray, anatomy: Anatomy, contrast: Contrast, regional: Regional) -> np.ndarray:
    """Grow from the seeds to a share of their brightness, but not along normal grey matter."""
    grid = anatomy.grid
    brightness = morphology.smooth(contrast.brightness, grid, 0.8)
    restriction = morphology.smooth(contrast.restriction.clip(-0.6, 0.6), grid, 0.8)
    peak = np.nan_to_num(morphology.local_mean(brightness, seeds, grid, 4))
    edge = np.maximum((PEAK_SHARE * peak).clip(*EDGE_RANGE), np.minimum(1.1 * contrast.grey_level, 0.8 * peak))
    bright = (brightness > edge) & (restriction > -0.1)
    restricted = (brightness + restriction > edge + 0.2) & (brightness > edge / 2)
    # Early on, white matter and the iron-rich nuclei are still no brighter than cortex, only than their mirror image.
    early = restriction > np.maximum(0.18, regional.opposite_restriction + 0.15)
    early &= regional.restriction > regional.opposite_restriction.clip(0) + 0.1
    early &= regional.brightness > regional.opposite_brightness + 0.05
    early &= contrast.tissue & (brightness > regional.opposite_brightness - 0.1)
    body = morphology.dilate(seeds, grid, REACH_MM) & (bright | restricted | early)
    body = ndimage.binary_propagation(seeds & body, mask=body)
    rim = morphology.dilate(body, grid, RIM_MM) & (brightness > 0.85 * edge)
    return (morphology.fill_holes(body | rim) & contrast.tissue | body | rim) & anatomy.brain


def _without_artefacts(lesion: np.ndarray, anatomy: Anatomy, contrast: Contrast) -> np.ndarray:
    """Signal piled up by air is as bright on b0 as on DWI, so its ADC is normal.

    Each cluster must therefore show restriction: the more, the dimmer, more symmetric and nearer to air it is.
    """
    labels, count = ndimage.label(lesion)
    excess = morphology.smooth((contrast.brightness - 0.15).clip(0, 0.6), anatomy.grid, 4)
    opposite = anatomy.mirrored(excess)
    keep = np.zeros(count + 1, bool)
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        part = labels[box] == label
        brightness = contrast.brightness[box][part]
        weights = np.exp(3 * brightness.clip(max=1.2))
        restriction = np.average(contrast.restriction[box][part].clip(-0.5, 0.5), weights=weights)
        peak = np.percentile(brightness, 90)
        symmetry = opposite[box][part].sum() / (excess[box][part].sum() + 1e-6)
        near_air = anatomy.near_air[box][part].mean()
        volume_ml = part.sum() * anatomy.grid.voxel_ml
        is_surface_streak = near_air > 0.6 and volume_ml > 0.5 and np.percentile(anatomy.depth_mm[box][part], 75) < 9
        # Noise makes faint specks, and the direction of fibres makes fainter patches, as in the splenium.
        is_faint_speck = (peak < 0.4 and volume_ml < 0.35) or (peak < 0.3 and volume_ml < 2)
        needed = 0.03 + np.clip(0.6 * (0.55 - peak), -0.1, 0.15) + 0.3 * min(symmetry, 0.5) + 0.17 * near_air
        keep[label] = restriction > needed + 0.12 * is_surface_streak and not is_faint_speck
    return keep[labels]
