"""Uniform local binary patterns in the plane (Ojala et al., 2002), sampled as scikit-image does."""

import math

import numpy as np

from brainoutcome.radiomics.kernels import kernel
from brainoutcome.radiomics.region import Region
from brainoutcome.radiomics.settings import Settings

# For each axis that the plane lies across: that axis, then the plane's rows and columns.
_AXES = ((0, 1, 2), (1, 0, 2), (2, 1, 0))


def lbp_2d_values(image: np.ndarray, region: Region, settings: Settings) -> np.ndarray:
    axes, margin = _AXES[settings.force_2d_dimension], math.ceil(settings.lbp_2d_radius) + 1
    block = region.surroundings(image, margin, "constant").transpose(axes)[margin:-margin]
    angles = 2 * np.pi * np.arange(settings.lbp_2d_samples) / settings.lbp_2d_samples
    offsets = np.round(settings.lbp_2d_radius * np.array([-np.sin(angles), np.cos(angles)]), 5)
    # The fraction is taken of the position in the whole image, as its rounding decides ties in flat areas.
    rows, columns = (
        (offset[:, np.newaxis] + np.arange(region.box[axis].start, region.box[axis].stop)) % 1
        for offset, axis in zip(offsets, axes[1:], strict=True)
    )
    codes = np.empty([region.mask.shape[axis] for axis in axes], np.uint8)
    corners = np.floor(offsets).astype(np.int64) + margin
    work = np.empty((2, codes.shape[2]), np.uint8)
    _patterns(np.ascontiguousarray(block, np.float64), margin, corners, rows, columns, work, codes)
    values = codes.transpose(axes)[region.mask]
    return values.astype(np.float32) if image.dtype == np.float32 else values


@kernel
def _patterns(
    block: np.ndarray,
    margin: int,
    corners: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    work: np.ndarray,
    codes: np.ndarray,
) -> None:
    """The count of samples at least as bright as the centre, or samples + 1 if they do not form one arc."""
    samples, width = len(rows), codes.shape[2]
    previous, changes = work[0], work[1]
    for plane in range(codes.shape[0]):
        for row in range(codes.shape[1]):
            centre, count = block[plane, row + margin][margin:], codes[plane, row]
            for t in range(width):
                count[t] = changes[t] = 0
            for sample in range(samples):
                upper = block[plane, row + corners[0, sample]][corners[1, sample] :]
                lower = block[plane, row + corners[0, sample] + 1][corners[1, sample] :]
                down, right = rows[sample, row], columns[sample]
                for t in range(width):
                    top = (1 - right[t]) * upper[t] + right[t] * upper[t + 1]
                    bottom = (1 - right[t]) * lower[t] + right[t] * lower[t + 1]
                    bit = (1 - down) * top + down * bottom >= centre[t]
                    count[t] += bit
                    changes[t] += (bit != previous[t]) & (sample > 0)
                    previous[t] = bit
            for t in range(width):
                count[t] = count[t] if changes[t] <= 2 else samples + 1
