"""Zones (GLSZM): connected voxels of one grey level."""

from functools import cache

import numpy as np

from brainoutcome.radiomics.binning import Levels
from brainoutcome.radiomics.kernels import kernel
from brainoutcome.radiomics.region import BLOCK


def zone_table(levels: Levels, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Zones by (level, size), and the sizes that its columns stand for."""
    layout, voxels = levels.layout, len(levels.layout.where)
    steps = np.zeros(16, np.int64)
    steps[: len(directions)] = directions @ layout.strides
    labels = np.empty(layout.size, np.uint32)
    parents, sizes, zone_levels = np.empty(voxels, np.uint32), np.empty(voxels, np.uint32), np.empty(voxels, np.uint16)
    columns = np.zeros(voxels + 1, np.uint32)
    zones, largest = _label(
        levels.volume,
        layout.where,
        layout.blocks,
        layout.first,
        steps,
        _links(directions.tobytes()),
        np.empty(BLOCK, np.uint16),
        labels,
        parents,
        sizes,
        zone_levels,
        columns,
    )
    found = columns[: largest + 1].nonzero()[0]
    columns[found] = np.arange(len(found))
    table = np.zeros((len(levels.histogram), len(found)))
    _tabulate(zone_levels[:zones], sizes, columns, table)
    return table, found.astype(np.float64)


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
    steps: np.ndarray,
    links: np.ndarray,
    equal: np.ndarray,
    labels: np.ndarray,
    parents: np.ndarray,
    sizes: np.ndarray,
    zone_levels: np.ndarray,
    size_occurs: np.ndarray,
) -> tuple[int, int]:
    """One sweep of union-find, in which a label's parent is never later than itself."""
    count = 0
    for block in range(blocks.size - 1):
        if blocks[block] == blocks[block + 1]:
            continue
        start = np.int64(where[blocks[block]])
        span = np.int64(where[blocks[block + 1] - 1]) - start + 1
        here = volume[first + start :]
        for t in range(span):
            equal[t] = 0
        direction = 0
        while steps[direction]:
            before, bit = volume[first + start - steps[direction] :], np.uint16(1 << direction)
            for t in range(span):
                equal[t] |= bit if here[t] == before[t] else np.uint16(0)
            direction += 1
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
    zones = largest = 0
    for index in range(count):
        size = sizes[index]
        sizes[np.uint64(zones)], zone_levels[np.uint64(zones)] = size, zone_levels[index]
        size_occurs[size] = 1
        zones += size > 0
        largest = max(largest, np.int64(size))
    size_occurs[0] = 0
    return zones, largest


@kernel
def _tabulate(zone_levels: np.ndarray, sizes: np.ndarray, columns: np.ndarray, table: np.ndarray) -> None:
    for zone in range(zone_levels.size):
        table[np.uint64(zone_levels[zone] - 1), columns[sizes[zone]]] += 1
