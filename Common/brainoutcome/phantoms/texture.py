"""An ellipsoid filled with a random texture, for radiomics."""

import numpy as np
from scipy import ndimage

from brainoutcome.images import Image, Mask
from brainoutcome.phantoms.head import Triple, axial_grid


def textured_lesion(
    shape: tuple[int, int, int] = (48, 48, 24),
    radii: Triple = (14, 11, 7),
    spacing_mm: Triple = (1.0, 1.0, 2.0),
    grain: float = 1.0,
    seed: int = 0,
) -> tuple[Image, Mask]:
    """Gaussian texture (mean 600, standard deviation 120) under noise of 20. `radii` and `grain` are in voxels."""
    random = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(random.standard_normal(shape[::-1]), grain, mode="wrap")
    array = (600 + 120 * field / field.std() + random.normal(0, 20, field.shape)).astype(np.float32).T
    axes = np.ogrid[tuple(slice(side) for side in shape[::-1])]
    radius = sum(((axis - (axis.size - 1) / 2) / r) ** 2 for axis, r in zip(axes, radii[::-1], strict=True))
    grid = axial_grid(shape, spacing_mm)
    return Image(array, grid, "the phantom"), Mask(np.transpose(radius <= 1), grid, "its lesion")
