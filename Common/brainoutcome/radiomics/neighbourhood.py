"""How each voxel compares with those around it: dependence (GLDM) and grey-tone difference (NGTDM)."""

import numpy as np

from brainoutcome.radiomics.binning import MAX_LEVELS, Levels
from brainoutcome.radiomics.kernels import kernel, summing_kernel
from brainoutcome.radiomics.region import BLOCK

FLAT_COARSENESS = 1e6


def neighbourhood_tables(levels: Levels, directions: np.ndarray, tolerance: int) -> tuple[np.ndarray, np.ndarray]:
    """Voxels by (1, level, dependent neighbours), and |level x count - sum| of the neighbours by (level, count)."""
    layout = levels.layout
    steps, tolerance = directions.dot(layout.strides), min(tolerance, 2 * MAX_LEVELS)
    return _count(levels.volume, *layout.voxels, steps, tolerance, len(levels.histogram))


@kernel
def _count(
    volume: np.ndarray,
    where: np.ndarray,
    blocks: np.ndarray,
    first: int,
    steps: np.ndarray,
    tolerance: int,
    levels: int,
) -> tuple[np.ndarray, np.ndarray]:
    alike, inside, totals = np.empty(BLOCK, np.uint16), np.empty(BLOCK, np.uint16), np.empty(BLOCK, np.uint32)
    width = 2 * steps.size + 1
    dependence, differences = np.zeros(levels * width, np.int64), np.zeros(levels * width, np.int64)
    window = np.uint16(2 * tolerance)
    for block in range(blocks.size - 1):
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
            row = (level - 1) * width
            dependence[np.uint64(row + alike[offset])] += 1
            differences[np.uint64(row + inside[offset])] += abs(level * inside[offset] - np.int64(totals[offset]))
    table = np.zeros((1, levels, width))
    for i in range(levels):
        for count in range(width):
            table[0, i, count] = dependence[i * width + count]
    return table, differences


@summing_kernel
def ngtdm_features(differences: np.ndarray, histogram: np.ndarray) -> np.ndarray:
    out, width = np.empty(5), differences.size // histogram.size
    level, voxels, weighted = np.empty(histogram.size), np.empty(histogram.size), np.empty(histogram.size)
    n = 0
    total = difference_sum = weighted_sum = 0.0
    for i in range(histogram.size):
        if histogram[i]:
            difference = 0.0
            for count in range(1, width):
                difference += differences[np.uint64(i * width + count)] / count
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
    return out
