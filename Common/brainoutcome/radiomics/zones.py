"""Zones (GLSZM): connected voxels of one grey level."""

import math
from functools import cache

import numpy as np

from brainoutcome.radiomics.binning import Levels
from brainoutcome.radiomics.kernels import kernel
from brainoutcome.radiomics.region import BLOCK


def zone_table(levels: Levels, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Zones by (1, level, size), and the sizes that its columns stand for."""
    layout = levels.layout
    labels, work = np.empty(layout.size, np.uint32), np.empty((3, len(layout.where)), np.uint32)
    steps, links = directions.dot(layout.strides), _links(directions.tobytes())
    zones = _label(levels.volume, *layout.voxels, steps, links, labels, work)
    return _tabulate(work, zones, len(levels.histogram))


@cache
def _links(packed_directions: bytes) -> np.ndarray:
    """For each set of equal earlier neighbours, the few that need joining: 4 bits each, as direction + 1.

    Neighbours that touch each other are in one zone already, so one of each touching group is enough.
    """
    directions = np.frombuffer(packed_directions, np.int64).reshape(-1, 3)
    bits = 1 << np.arange(len(directions))
    touching = (np.abs(directions[:, None] - directions).max(axis=2, initial=0) <= 1) @ bits
    left = np.arange(1 << len(directions))
    links = np.zeros_like(left)
    while left.any():
        group = left & -left
        links = np.where(left > 0, links << 4 | np.frexp(group)[1], links)
        for bit, near in list(zip(bits, touching, strict=True)) * 5:
            group |= np.where(group & bit, near & left, 0)
        left = left & ~group
    return links.astype(np.uint32)


@kernel
def _label(
    volume: np.ndarray,
    where: np.ndarray,
    blocks: np.ndarray,
    first: int,
    directions: np.ndarray,
    links: np.ndarray,
    labels: np.ndarray,
    work: np.ndarray,
) -> int:
    """One sweep of union-find, in which a label's parent is never later than itself.

    Returns the count of zones, whose sizes and levels are left in `work`.
    """
    sizes, zone_levels, parents = work[0], work[1], work[2]
    equal, steps = np.empty(BLOCK, np.uint16), np.zeros(16, np.int64)
    for direction in range(directions.size):
        steps[direction] = directions[direction]
    count = 0
    for block in range(blocks.size - 1):
        start = np.int64(where[blocks[block]])
        span = np.int64(where[blocks[block + 1] - 1]) - start + 1
        here = volume[first + start :]
        for t in range(span):
            equal[t] = 0
        for direction in range(directions.size):
            before, bit = volume[first + start - steps[direction] :], np.uint16(1 << direction)
            for t in range(span):
                equal[t] |= bit if here[t] == before[t] else np.uint16(0)
        for index in range(blocks[block], blocks[block + 1]):
            offset = np.int64(where[np.uint64(index)]) - start
            voxel = first + start + offset
            link = np.int64(links[equal[np.uint64(offset)]])
            # Ready a new label. With no link the step is 0, and the voxel takes that label without a branch.
            new = np.uint64(count)
            labels[np.uint64(voxel)] = parents[new] = new
            sizes[new] = 0
            zone_levels[new] = here[np.uint64(offset)]
            count += link == 0
            label = labels[np.uint64(voxel - steps[np.uint64((link - 1) & 15)])]
            link >>= 4
            while link:
                other = labels[np.uint64(voxel - steps[np.uint64((link - 1) & 15)])]
                link >>= 4
                while parents[label] != parents[other]:  # Rem's algorithm, with splicing
                    if parents[label] < parents[other]:
                        label, other = other, label
                    above = parents[label]
                    parents[label] = parents[other]
                    label = above
                label = parents[label]
            labels[np.uint64(voxel)] = label
            sizes[label] += 1
    for index in range(count - 1, -1, -1):
        label = np.uint32(index)
        size = sizes[label]
        sizes[label] = 0
        sizes[parents[label]] += size
    zones = 0
    for index in range(count):
        size = sizes[index]
        sizes[np.uint64(zones)], zone_levels[np.uint64(zones)] = size, zone_levels[index]
        zones += size > 0
    return zones


@kernel
def _tabulate(work: np.ndarray, zones: int, levels: int) -> tuple[np.ndarray, np.ndarray]:
    """With a column for each size that occurs, in order of first appearance."""
    sizes, zone_levels, columns = work[0], work[1], work[2]  # a size's column is at columns[size - 1]
    unseen = np.uint32(0xFFFFFFFF)
    for zone in range(zones):
        columns[np.uint32(sizes[zone] - 1)] = unseen
    found = np.empty(int(math.sqrt(2 * columns.size)) + 1)
    count = 0
    for zone in range(zones):
        if columns[np.uint32(sizes[zone] - 1)] == unseen:
            columns[np.uint32(sizes[zone] - 1)], found[count] = count, sizes[zone]
            count += 1
    table = np.zeros((1, levels, count))
    for zone in range(zones):
        table[0, np.uint32(zone_levels[zone] - 1), columns[np.uint32(sizes[zone] - 1)]] += 1
    return table, found[:count]
