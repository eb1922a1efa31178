"""Pairs (GLCM) and runs (GLRLM) of grey levels, counted together in one sweep a direction."""

from collections.abc import Iterator

import numpy as np

from brainoutcome.radiomics.binning import Levels
from brainoutcome.radiomics.kernels import kernel

Batches = Iterator[tuple[np.ndarray, np.ndarray]]
BATCH_CELLS = 2**18


def pairs_and_runs(levels: Levels, directions: np.ndarray, longest: int) -> Batches:
    """Symmetric (direction, level, level) and (direction, level, length) counts, a few directions at a time."""
    layout, n = levels.layout, len(levels.histogram)
    steps = directions @ layout.strides
    batch = max(1, BATCH_CELLS // (n * n))
    lengths = np.zeros(layout.size, np.uint16)
    table = np.empty((n + 1) * (n + 1 + longest), np.int32)
    for start in range(0, len(steps), batch):
        some = steps[start : start + batch]
        pairs, runs = np.empty((len(some), n, n)), np.zeros((len(some), n, longest))
        _count(levels.volume, layout.where, layout.first, some, levels.histogram, lengths, table, pairs, runs)
        yield pairs, runs


@kernel
def _count(
    volume: np.ndarray,
    where: np.ndarray,
    first: int,
    steps: np.ndarray,
    histogram: np.ndarray,
    lengths: np.ndarray,
    table: np.ndarray,
    pairs: np.ndarray,
    runs: np.ndarray,
) -> None:
    """Each voxel adds one to a single cell of its level's row.

    The column is the level of the voxel before it or, if that is the same, n + the length of the run so far.
    So column n + r counts the runs longer than r, and all such columns together are the GLCM's diagonal.
    """
    n, longest = histogram.size, runs.shape[2]
    width = n + 1 + longest
    here, length_here = volume[first:], lengths[first:]
    for direction in range(steps.size):
        before, length_before = volume[first - steps[direction] :], lengths[first - steps[direction] :]
        for cell in range(table.size):
            table[cell] = 0
        for index in range(where.size):
            voxel = where[index]
            level, other = np.int64(here[voxel]), np.int64(before[voxel])
            # All ones for equal levels. A comparison would compile to a branch that texture makes unpredictable.
            same = ((level ^ other) - 1) >> 20
            column = max(other, np.int64(length_before[voxel]) & same)
            length_here[voxel] = max(column, n) + 1
            table[np.uint64(level * width + column)] += 1
        for i in range(n):
            row = table[(i + 1) * width + 1 :]
            for j in range(n):
                pairs[direction, i, j] = row[j] + table[np.uint64((j + 1) * width + i + 1)]
            continued, length = 0, 0
            while row[n + length]:
                runs[direction, i, length + 1] = row[n + length] - row[n + length + 1]
                continued += row[n + length]
                length += 1
            runs[direction, i, 0] = histogram[i] - continued - row[n]
            pairs[direction, i, i] = 2 * continued
