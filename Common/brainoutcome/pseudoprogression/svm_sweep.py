"""Support vector machines on growing sets of features, for tuning.

Adding ten features changes the kernel a little, so each machine starts from the last one's solution. The model that
is kept is scikit-learn's, and this gives the same decisions.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from brainoutcome.learning import Settings
from brainoutcome.radiomics.kernels import summing_kernel

DEGREE = 3
_TOLERANCE = 1e-3  # libsvm's
_MAX_STEPS = 1_000_000


def decisions(
    kernel: str, x: np.ndarray, y: np.ndarray, unseen: np.ndarray, grid: Sequence[Settings]
) -> Iterator[np.ndarray]:
    """Decision values of `unseen` for each entry of `grid`, in which `top`, the count of leading columns, rises."""
    both, signs, n = np.vstack([x, unseen]), np.where(y == 1, 1.0, -1.0), len(x)
    products, squares, done = np.zeros((len(both), n)), np.zeros(len(both)), 0
    weights = {settings["C"]: np.zeros(n) for settings in grid}
    for top, alike in itertools.groupby(grid, key=lambda settings: settings["top"]):
        added, done = both[:, done:top], min(top, x.shape[1])
        products += added @ added[:n].T
        squares += np.einsum("ij,ij->i", added, added)
        likeness = products
        if kernel == "poly":
            base = products / done + 1
            likeness = base * base * base
        elif kernel == "rbf":
            likeness = np.exp((2 * products - squares[:, None] - squares[:n]) / done)
        for settings in alike:
            own = weights[settings["C"]]
            offset = _solve(likeness[:n], signs, float(settings["C"]), own, signs - likeness[:n] @ own)
            yield likeness[n:] @ own + offset


@summing_kernel
def _solve(likeness: np.ndarray, signs: np.ndarray, cost: float, weights: np.ndarray, residuals: np.ndarray) -> float:
    """Sequential minimal optimisation with second-order pairs (Fan, Chen and Lin 2005). Returns the offset.

    A row's weight lies between 0 and its sign times `cost`.
    """
    n = len(signs)
    ceiling, floor, diagonal = np.empty(n), np.empty(n), np.empty(n)
    for row in range(n):
        ceiling[row], floor[row] = max(signs[row] * cost, 0.0), min(signs[row] * cost, 0.0)
        diagonal[row] = likeness[row, row]
    highest = lowest = 0.0
    for _ in range(_MAX_STEPS):
        up, down, highest, lowest, gain, step = 0, 0, -np.inf, np.inf, 0.0, 0.0
        for row in range(n):
            if (weights[row] < ceiling[row]) & (residuals[row] > highest):
                up, highest = row, residuals[row]
        for row in range(n):
            residual = residuals[row] if weights[row] > floor[row] else highest
            lowest = min(lowest, residual if weights[row] > floor[row] else np.inf)
            gap = max(highest - residual, 0.0)
            curvature = max(diagonal[up] + diagonal[row] - 2 * likeness[up, row], 1e-12)
            if gap * gap > gain * curvature:
                down, step, gain = row, gap / curvature, gap * gap / curvature
        if highest - lowest < _TOLERANCE:
            break
        room_up, room_down = ceiling[up] - weights[up], weights[down] - floor[down]
        step = min(step, room_up, room_down)
        weights[up] = ceiling[up] if step >= room_up - 1e-12 * cost else weights[up] + step
        weights[down] = floor[down] if step >= room_down - 1e-12 * cost else weights[down] - step
        for row in range(n):
            residuals[row] -= step * (likeness[up, row] - likeness[down, row])
    return (highest + lowest) / 2
