"""The paper's 310 features of one map in one region."""

import numpy as np

from brainoutcome.errors import InputError
from brainoutcome.images import Image, Mask
from brainoutcome.pseudoprogression.names import FEATURES, GREY_LEVELS, HARALICK, PERCENTILES
from brainoutcome.radiomics import Settings, glcm_by_direction

MIN_VOXELS = 16


def map_features(image: Image, region: Mask) -> dict[str, float]:
    """`image` has its slices along the last axis, and a value throughout `region`."""
    values = image.array[region.array].astype(float)
    if len(values) < MIN_VOXELS:
        raise _too_small(image, region, f"covers {len(values)} voxels and needs {MIN_VOXELS}")
    if values.min() == values.max():
        raise InputError(f"{image.name}: has one value throughout the lesion. Check that it is a map, not a mask.")
    found = _histogram(values)
    for levels in GREY_LEVELS:
        settings = Settings(bin_count=levels, force_2d=True, minimum_dimensions=1)
        by_name = glcm_by_direction(image, region, settings)
        rows = np.array([by_name[name] for name in HARALICK.values()])
        if np.isnan(rows).any():
            raise _too_small(image, region, "lacks neighbouring voxels in some direction of a slice")
        found += np.column_stack([rows.mean(axis=1), np.ptp(rows, axis=1), rows.var(axis=1, ddof=1)]).ravel().tolist()
    return dict(zip(FEATURES, found, strict=True))


def _histogram(values: np.ndarray) -> list[float]:
    """By MATLAB's definitions, since the paper's were computed there: a normal distribution has a kurtosis of 3."""
    scores = (values - values.mean()) / values.std()
    moments = [values.mean(), values.std(ddof=1), np.mean(scores**3), np.mean(scores**4)]
    return np.array(
        [values.min(), values.max(), *moments, *np.percentile(values, PERCENTILES, method="hazen")]
    ).tolist()


def _too_small(image: Image, region: Mask, cause: str) -> InputError:
    return InputError(
        f"{region.name}: segment {region.segment} is too small for texture in {image.name}: it {cause}. "
        "Draw a larger region, or choose another segment."
    )
