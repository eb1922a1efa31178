"""Pairs (GLCM) and runs (GLRLM) of grey levels, counted together in one sweep a direction."""

from collections.abc import Iterator

import numpy as np

from brainoutcome.radiomics.binning import Levels
from brainoutcome.radiomics.kernels import kernel
from brainoutcome.radiomics.region import BLOCK

Batches = Iterator[tuple[np.ndarray, np.ndarray]]
BATCH_CELLS = 2**18


def pairs_and_runs(levels: Levels, directions: np.ndarray, longest: int) -> Batches:
    """Symmetric (direction, level, level) and (direction, level, length) counts, a few directions at a time."""
    layout, batch = levels.layout, max(1, BATCH_CELLS // len(levels.histogram) ** 2)
    lengths = np.empty(layout.size, np.uint16)
    for start in range(0, len(directions), batch):
        steps = directions[start : start + batch].dot(layout.strides)
        yield _count(levels.volume, *layout.voxels, steps, levels.histogram, longest, lengths)


@kernel
def _count(
    volume: np.ndarray,
    where: np.ndarray,
    blocks: np.ndarray,
    first: int,
    steps: np.ndarray,
    histogram: np.ndarray,
    longest: int,
    lengths: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each voxel adds one to a single cell of its level's row.

    The column is the level of the voxel before it or, if that is the same, n + the length of the run so far.
    So column n + r counts the runs longer than r, and all such columns together are the GLCM's diagonal.
    """
    n = histogram.size
    width = n + 1 + longest
    size = (n + 1) * width
    # With few levels, neighbours wait on each other's count in one cell, unless they take turns at four tables.
    copies = 4 if n <= 16 and where.size > 8 * size else 1
    table, cells, same = np.empty(copies * size, np.uint32), np.empty(BLOCK, np.uint32), np.empty(BLOCK, np.uint16)
    turns = np.empty(BLOCK, np.uint32)
    for t in range(BLOCK):
        turns[t] = (t & copies - 1) * size
    pairs, runs = np.empty((steps.size, n, n)), np.zeros((steps.size, n, longest))
    for direction in range(steps.size):
        step = steps[direction]
        for cell in range(table.size):
            table[cell] = 0
        for block in range(blocks.size - 1):
            voxels = where[blocks[block] : blocks[block + 1]]
            origin = voxels[0]
            start, span = first + np.int64(origin), np.int64(voxels[-1]) - np.int64(origin) + 1
            here, before = volume[start:], volume[start - step :]
            length_here, length_before = lengths[start:], lengths[start - step :]
            # Comparisons stay in a loop that is vectorised. Elsewhere they would be unpredictable branches.
            for t in range(span):
                level, other = here[t], before[t]
                cells[t] = level * width + (n if level == other else other) + turns[t]
                same[t] = 0xFFFF if level == other else 0
            if step == 1:
                run = np.int64(length_before[0])
                for t in range(span):
                    length_here[t] = run = (run + 1) & same[t]
            else:
                for t in range(span):
                    length_here[t] = (length_before[t] + 1) & same[t]
            for t in range(span):
                cells[t] += length_here[t]
            for index in range(voxels.size):
                table[cells[np.uint32(voxels[index] - origin)]] += 1
        for cell in range(size, table.size):
            table[cell % size] += table[cell]
        for i in range(n):
            row = (i + 1) * width
            for j in range(i):
                count = table[np.uint64(row + j + 1)] + table[np.uint64((j + 1) * width + i + 1)]
                pairs[direction, i, j] = pairs[direction, j, i] = np.int64(count)
            continued, length = np.int64(0), 1
            while table[row + n + length]:
                longer = np.int64(table[row + n + length])
                runs[direction, i, length] = longer - np.int64(table[row + n + length + 1])
                continued += longer
                length += 1
            runs[direction, i, 0] = histogram[i] - continued - np.int64(table[row + n + 1])
            pairs[direction, i, i] = 2 * continued
    return pairs, runs
