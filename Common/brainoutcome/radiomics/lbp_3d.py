"""Rotation-invariant local binary patterns in 3D (Banerjee et al., 2012), with pyradiomics' sampling.

Each voxel is compared with 42 cubic-spline samples on a sphere around it. The offsets are the same for every voxel, so
a sample is three 4-tap filters, one an axis, and samples with equal coordinates share the first one or two of them.
"""

import math
import warnings
from collections.abc import Collection, Iterator
from functools import cache

import numpy as np

from brainoutcome.radiomics import sphere
from brainoutcome.radiomics.kernels import kernel, summing_kernel
from brainoutcome.radiomics.region import BLOCK, Region, widened
from brainoutcome.radiomics.settings import Settings
from brainoutcome.radiomics.sphere import VERTICES

POLE = math.sqrt(3) - 2
ROUNDING = 1e-13  # a bound on the error of a sample, as a share of the largest coefficient
SPLINE_REACH = 30  # POLE ** 30 is below the rounding of a double


def lbp_3d_names(settings: Settings) -> list[str]:
    return [*(f"lbp-3D-m{degree + 1}" for degree in range(settings.lbp_3d_levels)), "lbp-3D-k"]


def lbp_3d_values(
    image: np.ndarray, region: Region, settings: Settings, names: Collection[str]
) -> Iterator[tuple[str, np.ndarray]]:
    margin = math.ceil(settings.lbp_3d_radius) + 2
    layout = region.layout(margin)
    # Samples keep the image's type: rounded to whole numbers for an integer image.
    precision = np.float32 if image.dtype == np.float32 else np.float64
    limits = [np.iinfo(image.dtype).min, np.iinfo(image.dtype).max] if image.dtype.kind in "iu" else [0, 0]
    coefficients = _spline_coefficients(image, region, margin).ravel()
    rounding = 0 if limits[1] else ROUNDING * max(coefficients.max(), -coefficients.min())
    patterns, ties = np.zeros((2, len(layout.where)), np.int64)
    kurtosis = np.empty(len(patterns) if "lbp-3D-k" in names else 0, precision)
    _sample(
        coefficients,
        region.values(image).astype(precision, copy=False),
        *layout.voxels,
        layout.strides,
        margin,
        *_filters(settings.lbp_3d_radius),
        _outside(region, settings.lbp_3d_radius),
        np.array(limits, np.float64),
        np.empty((3, BLOCK + 2 * margin * (layout.strides[1] + 1))),
        np.empty((VERTICES + 11, BLOCK + 8), precision),  # + 8, or all rows would share their cache sets
        np.array([VERTICES, 3, np.finfo(precision).eps, rounding], precision),
        patterns,
        ties,
        kurtosis,
    )
    if ties.any():
        _settle_ties(image, region, settings.lbp_3d_radius, ties, patterns, kurtosis)
    for degree, name in enumerate(lbp_3d_names(settings)[:-1]):
        if name in names:
            yield name, sphere.norms(patterns, degree, settings.lbp_3d_radius)
    if len(kurtosis):
        yield "lbp-3D-k", kurtosis.astype(np.float64)


def _settle_ties(
    image: np.ndarray, region: Region, radius: float, ties: np.ndarray, patterns: np.ndarray, kurtosis: np.ndarray
) -> None:
    """Where a sample equals the centre but for rounding, take it from SciPy, whose rounding pyradiomics has."""
    from scipy.ndimage import map_coordinates

    voxels = ties.nonzero()[0]
    tied = sphere.bits(ties[voxels])
    flat = tied.sum(axis=1) > 6  # more than the samples that fall on neighbours: the kurtosis is rounding too
    tied[flat] = 1
    rows, vertices = tied.nonzero()
    places = region.indices[:, voxels[rows]] + sphere.vertices(radius)[vertices].T
    samples = np.zeros(tied.shape, image.dtype)
    samples[rows, vertices] = map_coordinates(image, places, order=3)
    settled = np.where(tied, samples >= region.values(image)[voxels, np.newaxis], sphere.bits(patterns[voxels]))
    patterns[voxels] = settled @ (1 << np.arange(VERTICES))
    if len(kurtosis) and flat.any():
        from scipy import stats

        with warnings.catch_warnings(action="ignore"):
            kurtosis[voxels[flat]] = stats.kurtosis(samples[flat], axis=1)


def _spline_coefficients(image: np.ndarray, region: Region, margin: int) -> np.ndarray:
    """In the region's box and margin, mirrored at the image's faces."""
    box = widened(region.box, margin + SPLINE_REACH, image.shape)
    block = image[box]
    for side, outer, size in zip(region.box, box, image.shape, strict=True):
        block = block.astype(np.float64, order="C")
        _prefilter(block.reshape(len(block), -1))
        period = max(2 * size - 2, 1)
        places = np.arange(side.start - margin, side.stop + margin) % period
        block = block[np.minimum(places, period - places) - outer.start].transpose(1, 2, 0)
    return np.ascontiguousarray(block)


@cache
def _filters(radius: float) -> tuple[np.ndarray, ...]:
    """For the vertices in sorted order: their numbers, the first axis that differs from the vertex before, and for
    each axis the first tap's offset and the four weights."""
    points = sphere.vertices(radius).round(15)
    order = np.lexsort(points.T[::-1])
    points = points[order]
    fresh = np.append(0, (np.diff(points, axis=0) != 0).argmax(axis=1))
    t = points % 1
    weights = np.stack([(1 - t) ** 3, 3 * t**3 - 6 * t**2 + 4, -3 * t**3 + 3 * t**2 + 3 * t + 1, t**3], axis=-1) / 6
    return order, fresh, np.floor(points).astype(np.int64) - 1, weights


def _outside(region: Region, radius: float) -> np.ndarray:
    """For each voxel, a bit for each sample that lies outside the image, and is taken as 0."""
    lines = []
    for side, size, offsets in zip(region.box, region.image_shape, sphere.vertices(radius).T, strict=True):
        places = np.arange(side.start, side.stop)[:, np.newaxis] + offsets
        lines.append(((places < 0) | (places > size - 1)) @ (1 << np.arange(VERTICES)))
    return (lines[0][:, np.newaxis, np.newaxis] | (lines[1][:, np.newaxis] | lines[2]))[region.mask]


@kernel
def _prefilter(rows: np.ndarray) -> None:
    """Samples to cubic B-spline coefficients along the first axis (Unser et al., 1993), with mirrored ends."""
    n, width = rows.shape
    if n == 1:
        return
    start = rows[0]
    for k in range(1, min(2 * n - 2, 2 * SPLINE_REACH)):
        source, weight = rows[min(k, 2 * n - 2 - k)], POLE**k
        for t in range(width):
            start[t] += weight * source[t]
    gain = 6 / (1 - POLE ** (2 * n - 2))
    for t in range(width):
        start[t] *= gain
    for k in range(1, n):
        row, before = rows[k], rows[k - 1]
        for t in range(width):
            row[t] = 6 * row[t] + POLE * before[t]
    for t in range(width):
        rows[n - 1, t] = (rows[n - 1, t] + POLE * rows[n - 2, t]) * (POLE / (POLE * POLE - 1))
    for k in range(n - 2, -1, -1):
        row, after = rows[k], rows[k + 1]
        for t in range(width):
            row[t] = POLE * (after[t] - row[t])


@summing_kernel
def _four_taps(source: np.ndarray, start: int, stride: int, weights: np.ndarray, out: np.ndarray, span: int) -> None:
    a, b, c, d = source[start:], source[start + stride :], source[start + 2 * stride :], source[start + 3 * stride :]
    wa, wb, wc, wd = weights[0], weights[1], weights[2], weights[3]
    for t in range(span):
        out[t] = wa * a[t] + wb * b[t] + wc * c[t] + wd * d[t]


@kernel
def _mean(work: np.ndarray, count: int, divisor: float, row: int) -> None:
    """Of the 42 rows of samples, into `row`, added in the order of numpy's pairwise sum."""
    for lane in range(8):
        for t in range(count):
            total = work[lane, t] + work[lane + 8, t] + work[lane + 16, t] + work[lane + 24, t]
            work[VERTICES + lane, t] = total + work[lane + 32, t]
    lanes, out = work[VERTICES:], work[row]
    for t in range(count):
        total = (lanes[0, t] + lanes[1, t]) + (lanes[2, t] + lanes[3, t])
        total += (lanes[4, t] + lanes[5, t]) + (lanes[6, t] + lanes[7, t])
        out[t] = (total + work[40, t] + work[41, t]) / divisor


@kernel
def _sample(
    coefficients: np.ndarray,
    centres: np.ndarray,
    where: np.ndarray,
    blocks: np.ndarray,
    first: int,
    strides: np.ndarray,
    margin: int,
    order: np.ndarray,
    fresh: np.ndarray,
    taps: np.ndarray,
    weights: np.ndarray,
    outside: np.ndarray,
    limits: np.ndarray,
    stages: np.ndarray,
    work: np.ndarray,
    constants: np.ndarray,
    patterns: np.ndarray,
    ties: np.ndarray,
    kurtosis: np.ndarray,
) -> None:
    lowest, highest = limits[0], limits[1]
    divisor, three, epsilon, rounding = constants[0], constants[1], constants[2], constants[3]
    for block in range(blocks.size - 1):
        count = blocks[block + 1] - blocks[block]
        voxels, centre, missing = where[blocks[block] :], centres[blocks[block] :], outside[blocks[block] :]
        pattern, tie, start = patterns[blocks[block] :], ties[blocks[block] :], voxels[0]
        span = np.int64(voxels[count - 1]) - np.int64(start) + 1
        for n in range(VERTICES):
            for axis in range(fresh[n], 3):
                # Each stage is filled for the block and for the halo that the later stages read.
                halo = margin * (strides[1] + 1 if axis == 0 else 1 if axis == 1 else 0)
                source = stages[axis - 1] if axis else coefficients
                origin = margin * strides[axis] if axis else first + np.int64(start) - halo
                origin += taps[n, axis] * strides[axis]
                _four_taps(source, origin, strides[axis], weights[n, axis], stages[axis], span + 2 * halo)
            line, samples, bit = stages[2], work[order[n]], 1 << order[n]
            if highest:
                for t in range(span):
                    line[t] = min(max(np.trunc(line[t] + math.copysign(0.5, line[t])), lowest), highest)
            for t in range(count):
                samples[t] = line[np.uint32(voxels[t] - start)]
            for t in range(count):
                samples[t] = 0 if missing[t] & bit else samples[t]
                pattern[t] |= bit if samples[t] >= centre[t] else 0
            if rounding:
                for t in range(count):
                    # Storing a sample in single precision absorbs the rounding, except near 0.
                    close = (abs(samples[t] - centre[t]) < rounding) & (epsilon * abs(centre[t]) < 4 * rounding)
                    tie[t] |= bit if close else 0
        if kurtosis.size:
            mean, second, fourth = work[VERTICES + 8], work[VERTICES + 9], work[VERTICES + 10]
            for moment in range(3):
                _mean(work, count, divisor, VERTICES + 8 + moment)
                for n in range(VERTICES if moment < 2 else 0):
                    samples = work[n]
                    for t in range(count):
                        base = samples[t] if moment else samples[t] - mean[t]
                        samples[t] = base * base
            out = kurtosis[blocks[block] :]
            for t in range(count):
                noise = epsilon * mean[t]
                out[t] = fourth[t] / (second[t] * second[t]) - three if second[t] > noise * noise else np.nan
