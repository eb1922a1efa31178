"""Size and shape of the region."""

import math

import numpy as np

from brainoutcome.radiomics import mesh
from brainoutcome.radiomics.kernels import kernel, summing_kernel


def shape_features(mask: np.ndarray, spacing_mm: np.ndarray, wanted: frozenset[str]) -> np.ndarray:
    """From the mask cropped to its box."""
    padded = np.zeros([side + 2 for side in mask.shape], np.uint8)
    padded[1:-1, 1:-1, 1:-1] = mask
    area, volume = _area_and_volume(padded, spacing_mm)
    sphericity = (36 * math.pi * volume**2) ** (1 / 3) / area
    diameters = _diameters(padded, spacing_mm) if any("Diameter" in name for name in wanted) else [np.nan] * 4
    least, minor, major = 4 * np.sqrt(np.linalg.eigvalsh(_covariance(mask) * np.outer(spacing_mm, spacing_mm)).clip(0))
    sizes = volume, np.count_nonzero(mask) * spacing_mm.prod(), area, area / volume
    roundness = sphericity, volume / (area**1.5 * math.sqrt(math.pi)), sphericity**3, 1 / sphericity
    return np.array([*sizes, *roundness, *diameters, major, minor, least, minor / major, least / major])


def _area_and_volume(padded: np.ndarray, spacing_mm: np.ndarray) -> tuple[float, float]:
    cubes = np.zeros((256, 4))
    _count_cubes(padded, cubes)
    patterns, corners = mesh.triangles()
    counts, position_sums = cubes[patterns, 0], cubes[patterns, 1:]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    area = counts @ np.linalg.norm(normals / spacing_mm, axis=1) / 2
    # The divergence theorem: each triangle spans a tetrahedron with the origin.
    volume = np.sum(normals * (counts[:, np.newaxis] * corners[:, 0] + position_sums)) / 6
    return area * spacing_mm.prod(), volume * spacing_mm.prod()


def _covariance(mask: np.ndarray) -> np.ndarray:
    """Of the voxels' indices, from the mask's three projections."""
    covariance = np.empty((3, 3))
    for axis, (one, other) in enumerate(((1, 2), (0, 2), (0, 1))):
        shares = mask.sum(axis=axis, dtype=np.int32) / np.count_nonzero(mask)
        margins = shares.sum(axis=1), shares.sum(axis=0)
        u, v = (np.arange(len(margin)) - np.arange(len(margin)) @ margin for margin in margins)
        covariance[one, one], covariance[other, other] = margins[0] @ u**2, margins[1] @ v**2
        covariance[one, other] = covariance[other, one] = u @ shares @ v
    return covariance


def _diameters(padded: np.ndarray, spacing_mm: np.ndarray) -> list[float]:
    """The longest chord between the mesh's vertices in a plane across each axis, then in space.

    A longest chord joins corners of the convex hull, and a corner in space is one in all three of its planes.
    """
    # Vertices lie half-way between voxels, so twice their position is a whole number.
    faces = [np.flatnonzero(np.diff(padded, axis=axis, append=np.uint8(0)).view(np.int8) != 0) for axis in range(3)]
    halves = np.concatenate(
        [
            2 * np.column_stack(np.unravel_index(at, padded.shape)) + np.eye(3, dtype=int)[n]
            for n, at in enumerate(faces)
        ]
    )
    diameters, votes = [], np.zeros(len(halves), int)
    for axis in range(3):
        axes = [axis, (axis + 1) % 3, (axis + 2) % 3]
        order = np.argsort(np.ravel_multi_index(tuple(halves.T[axes]), 2 * np.array(padded.shape)[axes]))
        is_corner = np.zeros(len(halves), bool)
        _mark_hulls(np.ascontiguousarray(halves[order][:, axes]), np.empty(len(halves), np.int64), is_corner)
        corners = order[is_corner]
        votes[corners] += 1
        diameters.append(_longest_chord(halves[corners] * (spacing_mm / 2), halves[corners, axis]))
    corners = halves[votes == 3]
    return [*diameters, _longest_chord(corners * (spacing_mm / 2), np.zeros(len(corners), np.int64))]


@kernel
def _count_cubes(padded: np.ndarray, cubes: np.ndarray) -> None:
    """For each pattern of a cube's corners, how many cubes show it and the sum of their positions."""
    for k in range(padded.shape[0] - 1):
        for j in range(padded.shape[1] - 1):
            pattern = 0
            for i in range(1, padded.shape[2]):
                face = padded[k, j, i] + 4 * padded[k, j + 1, i] + 16 * padded[k + 1, j, i]
                pattern = (pattern >> 1 & 0b01010101) + 2 * (face + 64 * padded[k + 1, j + 1, i])
                if 0 < pattern < 255:
                    cubes[pattern, 0] += 1
                    cubes[pattern, 1] += k
                    cubes[pattern, 2] += j
                    cubes[pattern, 3] += i - 1


@kernel
def _mark_hulls(points: np.ndarray, stack: np.ndarray, is_corner: np.ndarray) -> None:
    """Andrew's monotone chain in each plane, over sorted (plane, row, column) points."""
    for side in (-1, 1):
        height = bottom = 0
        for new in range(len(points)):
            if new and points[new, 0] != points[new - 1, 0]:
                bottom = height
            while height - bottom >= 2:
                a, b = stack[height - 2], stack[height - 1]
                turn = (points[b, 1] - points[a, 1]) * (points[new, 2] - points[a, 2])
                turn -= (points[b, 2] - points[a, 2]) * (points[new, 1] - points[a, 1])
                if turn * side > 0:
                    break
                height -= 1
            stack[height] = new
            height += 1
        for place in range(height):
            is_corner[stack[place]] = True


@summing_kernel
def _longest_chord(points: np.ndarray, planes: np.ndarray) -> float:
    """Between two points of one plane, whose points are listed together."""
    longest = 0.0
    start = 0
    for a in range(len(points)):
        if planes[a] != planes[start]:
            start = a
        for b in range(start, a):
            k, j, i = points[a, 0] - points[b, 0], points[a, 1] - points[b, 1], points[a, 2] - points[b, 2]
            longest = max(longest, k * k + j * j + i * i)
    return math.sqrt(longest)
