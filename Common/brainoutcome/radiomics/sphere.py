"""The 42 directions of the 3D local binary pattern, and the spherical harmonics at them."""

import math
from functools import cache

import numpy as np

from brainoutcome.radiomics.kernels import kernel

VERTICES = 42


@cache
def vertices(radius: float) -> np.ndarray:
    """An icosahedron's corners and the middles of its edges, moved out to a sphere.

    Their order and last bits are trimesh's, since pyradiomics' ties are decided by rounding.
    """
    golden = (1 + math.sqrt(5)) / 2
    flat = np.array([(short, long, 0) for long in (golden, -golden) for short in (-1, 1)]) / math.sqrt(1 + golden**2)
    corners = np.concatenate([np.roll(flat, turn, axis=1) for turn in range(3)])
    middles = [(a + b) / 2 for n, b in enumerate(corners) for a in corners[:n] if math.dist(a, b) < 1.1]
    points = np.concatenate([corners, middles])
    lengths = np.sqrt(points**2 @ np.ones(3))[:, np.newaxis]
    return points + points / lengths * (radius - lengths)


@cache
def harmonics(degree: int, radius: float) -> np.ndarray:
    """(vertex, order). pyradiomics passes the polar angle as the azimuth and the reverse, and so does this."""
    from scipy import special

    x, y, z = vertices(radius).T[..., np.newaxis]
    orders, azimuth, polar = np.arange(-degree, degree + 1), np.arccos((z / radius).clip(-1, 1)), np.arctan2(y, x)
    if hasattr(special, "sph_harm_y"):  # SciPy 1.15 and later
        return special.sph_harm_y(degree, orders, polar, azimuth)
    return special.sph_harm(orders, degree, azimuth, polar)


def bits(patterns: np.ndarray) -> np.ndarray:
    return patterns[:, np.newaxis] >> np.arange(VERTICES) & 1


def norms(patterns: np.ndarray, degree: int, radius: float) -> np.ndarray:
    """The norm of each pattern's part of one degree."""
    found = np.empty(len(patterns))
    if degree == 0:
        _count_norms(patterns, _norms_by_count(), found)
        return found
    _harmonic_norms(patterns, _byte_sums(degree), found)
    # Mirrored patterns have equal norms but for rounding, which at the 10th and 90th percentiles decides what
    # RobustMeanAbsoluteDeviation takes in.
    limits = np.sort(found)[[int((len(found) - 1) * share) for share in (0.1, 0.9)]]
    tied = np.flatnonzero((np.abs(found - limits[0]) < 1e-9) | (np.abs(found - limits[1]) < 1e-9))
    distinct, which = np.unique(patterns[tied], return_inverse=True)
    found[tied] = _direct_norms(distinct, degree, radius)[which]
    return found


def _direct_norms(patterns: np.ndarray, degree: int, radius: float) -> np.ndarray:
    """Term by term: slow, but rounded as in pyradiomics."""
    basis = harmonics(degree, radius)
    coefficients = (bits(patterns)[..., np.newaxis] * basis).cumsum(axis=1)[:, -1:]
    parts = (coefficients * basis).cumsum(axis=2)[..., -1]
    return np.sqrt((parts**2).cumsum(axis=1)[:, -1]).real


@cache
def _norms_by_count() -> np.ndarray:
    """The norm of degree 0, for each count of set bits."""
    return _direct_norms((1 << np.arange(VERTICES + 1)) - 1, 0, 1.0).copy()


@cache
def _byte_sums(degree: int) -> np.ndarray:
    """(byte of a pattern, its value, term): terms whose sums over the bytes, squared and added, give the norm^2.

    The norm^2 is c' G c, with c the pattern's coefficients and G = Y'Y. With G = R'R, it is the sum of (R c)^2.
    """
    from scipy.linalg import sqrtm

    basis = harmonics(degree, 1.0)
    terms = np.zeros((48, basis.shape[1]), complex)
    terms[:VERTICES] = basis @ sqrtm(basis.T @ basis)
    return np.ascontiguousarray(bits(np.arange(256))[:, :8] @ terms.reshape(6, 8, -1)).view(np.float64)


@kernel
def _count_norms(patterns: np.ndarray, by_count: np.ndarray, norms: np.ndarray) -> None:
    for voxel in range(patterns.size):
        pattern, count = patterns[voxel], 0
        while pattern:
            pattern &= pattern - 1
            count += 1
        norms[voxel] = by_count[count]


@kernel
def _harmonic_norms(patterns: np.ndarray, sums: np.ndarray, norms: np.ndarray) -> None:
    for voxel in range(patterns.size):
        real = imaginary = 0.0
        for term in range(sums.shape[2] // 2):
            x = y = 0.0
            for byte in range(6):
                value = np.uint8(patterns[voxel] >> 8 * byte & 255)
                x += sums[byte, value, 2 * term]
                y += sums[byte, value, 2 * term + 1]
            real += x * x - y * y
            imaginary += 2 * x * y
        # The real part of the square root, in the form that does not cancel.
        larger = math.sqrt((math.sqrt(real * real + imaginary * imaginary) + abs(real)) / 2)
        norms[voxel] = larger if real >= 0 else abs(imaginary) / (2 * larger)
