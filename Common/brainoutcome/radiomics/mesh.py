"""The marching-cubes surface of a mask: the triangles that each pattern of eight neighbouring voxels gives."""

import itertools
from functools import cache

import numpy as np

Edge = tuple[int, int]  # the corner inside the mask and the corner outside; corner n lies at CORNERS[n]
CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
# Each face's corners, in the same sense of turn as seen from outside the cube.
_FACES = ((1, 3, 2, 0), (6, 7, 5, 4), (4, 5, 1, 0), (3, 7, 6, 2), (2, 6, 4, 0), (5, 7, 3, 1))
# Where a face is ambiguous, the corners that differ from this one are kept apart.
_REFERENCE_CORNER = 6
# A polygon that is not flat can be cut into triangles in several ways, of slightly different area. These are the cuts
# that give pyradiomics' values: for each pattern without the reference corner, a place in the list of its cuts.
_CUTS = bytes.fromhex(
    "000000000000000000000000000100000000000000000000000000020000000300000002000000000000000000010202"
    "000001000002010200000003002929000000000000000000000002020302000000000000000000000000021703140007"
    "000003000000031401010001020003000202000002170007020d020012000700"
)


@cache
def triangles() -> tuple[np.ndarray, np.ndarray]:
    """Each triangle's pattern (bit n is corner n), and its (triangle, vertex, axis) corners in the unit cube."""
    patterns, corners = [], []
    plain = [pattern for pattern in range(256) if not pattern >> _REFERENCE_CORNER & 1]
    for pattern, choice in zip(plain, _CUTS, strict=True):
        for triangle in itertools.chain(*all_cuts(pattern)[choice]):
            patterns += [pattern, pattern ^ 255]
            corners += [triangle, triangle[::-1]]
    return np.array(patterns), CORNERS[np.array(corners)].mean(axis=2)


def all_cuts(pattern: int) -> list[tuple[list[tuple[Edge, ...]], ...]]:
    return list(itertools.product(*map(_cuts, _polygons(pattern))))


def _polygons(pattern: int) -> list[list[Edge]]:
    """The closed paths over the cube's faces that part the pattern's corners from the others."""
    following = {}
    for face in _FACES:
        inside = [pattern >> corner & 1 for corner in face]
        for entry in range(4):
            if inside[entry] and not inside[entry - 1]:
                leave = next(turn for turn in range(entry, entry + 4) if not inside[(turn + 1) % 4])
                following[face[entry], face[entry - 1]] = face[leave % 4], face[(leave + 1) % 4]
    polygons = []
    while following:
        polygon = [min(following)]
        while (edge := following.pop(polygon[-1])) != polygon[0]:
            polygon.append(edge)
        polygons.append(polygon)
    return polygons


def _cuts(polygon: list[Edge]) -> list[list[tuple[Edge, ...]]]:
    if len(polygon) < 3:
        return [[]]
    return [
        [*left, (polygon[0], polygon[apex], polygon[-1]), *right]
        for apex in range(1, len(polygon) - 1)
        for left in _cuts(polygon[: apex + 1])
        for right in _cuts(polygon[apex:])
    ]
