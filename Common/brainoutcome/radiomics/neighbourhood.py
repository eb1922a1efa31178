"""How each voxel compares with those around it: dependence (GLDM) and grey-tone difference (NGTDM)."""

import numpy as np

from brainoutcome.radiomics.binning import MAX_LEVELS, Levels
from brainoutcome.radiomics.kernels import kernel, summing_kernel
from brainoutcome.radiomics.region import BLOCK

FLAT_COARSENESS = 1e6


def neighbourhood_tables(levels: Levels, directions: np.ndarray, tolerance: int) -> tuple[np.ndarray, np.ndarray]:
    """Voxels by (level, dependent neighbours), and |level x count - sum| of the neighbours by (level, count)."""
    layout = levels.layout
    dependence, differences = np.zeros((2, len(levels.histogram), 2 * len(directions) + 1), np.int64)
    _count(
        levels.volume,
        layout.where,
        layout.blocks,
        layout.first,
        directions @ layout.strides,
        min(tolerance, 2 * MAX_LEVELS),
        np.empty((2, BLOCK), np.uint16),
        np.empty(BLOCK, np.int32),
        dependence,
        differences,
    )
    return dependence.astype(np.float64), differences


def ngtdm_features(differences: np.ndarray, histogram: np.ndarray) -> np.ndarray:
    features = np.empty(5)
    _ngtdm(differences, histogram, np.empty((3, len(histogram))), features)
    return features


@kernel
def _count(
    volume: np.ndarray,
    where: np.ndarray,
    blocks: np.ndarray,
    first: int,
    steps: np.ndarray,
    tolerance: int,
    counts: np.ndarray,
    totals: np.ndarray,
    dependence: np.ndarray,
    differences: np.ndarray,
) -> None:
    alike, inside = counts[0], counts[1]
    window = np.uint16(2 * tolerance)
    for block in range(blocks.size - 1):
        if blocks[block] == blocks[block + 1]:
            continue
        start = np.int64(where[blocks[block]])
        span = np.int64(where[blocks[block + 1] - 1]) - start + 1
        here = volume[first + start :]
        for t in range(span):
            alike[t] = inside[t] = totals[t] = 0
        for step in steps:
            before, after = volume[first + start - step :], volume[first + start + step :]
            for t in range(span):
                a, b = before[t], after[t]
                lowest = np.uint16(here[t] - tolerance)  # wraps, so that one comparison tests both ends
                alike[t] += ((np.uint16(a - lowest) <= window) & (a != 0)) + (
                    (np.uint16(b - lowest) <= window) & (b != 0)
                )
                inside[t] += (a != 0) + (b != 0)
            for t in range(span):
                totals[t] += np.uint16(before[t] + after[t])
        for index in range(blocks[block], blocks[block + 1]):
            offset = np.uint64(np.int64(where[np.uint64(index)]) - start)
            level = np.int64(here[offset])
            dependence[np.uint64(level - 1), alike[offset]] += 1
            differences[np.uint64(level - 1), inside[offset]] += abs(level * inside[offset] - totals[offset])


@summing_kernel
def _ngtdm(differences: np.ndarray, histogram: np.ndarray, work: np.ndarray, out: np.ndarray) -> None:
    level, voxels, weighted = work[0], work[1], work[2]
    n = 0
    total = difference_sum = weighted_sum = 0.0
    for i in range(histogram.size):
        if histogram[i]:
            difference = 0.0
            for count in range(1, differences.shape[1]):
                difference += differences[i, count] / count
            level[n], voxels[n], weighted[n] = i + 1, histogram[i], histogram[i] * difference
            total += voxels[n]
            difference_sum += difference
            weighted_sum += weighted[n]
            n += 1
    contrast = busyness = complexity = strength = 0.0
    for i in range(n):
        for j in range(n):
            gap = abs(level[i] - level[j])
            contrast += voxels[i] * voxels[j] * gap * gap
            busyness += abs(level[i] * voxels[i] - level[j] * voxels[j])
            complexity += gap * (weighted[i] + weighted[j]) / (voxels[i] + voxels[j])
            strength += (voxels[i] + voxels[j]) * gap * gap
    out[0] = total / weighted_sum if weighted_sum else FLAT_COARSENESS
    out[1] = contrast * difference_sum / (total * total * total * n * (n - 1)) if n > 1 else 0.0
    out[2] = weighted_sum / busyness if busyness else 0.0
    out[3] = complexity / total
    out[4] = strength / (total * difference_sum) if difference_sum else 0.0
