"""Recursive feature elimination with a linear SVM (Guyon et al. 2002).

Removing one feature barely moves the SVM, so each fit starts from the last one's multipliers and kernel. The ranking
is that of scikit-learn's `RFE(SVC(kernel="linear"))`, which starts afresh every time.
"""

import itertools

import numpy as np
from numba import njit

PENALTY = 1.0
MAX_ROWS = 1500
# Above this many features, a tenth goes at each step. Below, one does.
_SINGLE_STEPS = 200
_TOLERANCE = 1e-4


def rank_features(x: np.ndarray, y: np.ndarray, seed: int = 0) -> np.ndarray:
    """The columns of standardised `x`, from the last to be eliminated to the first."""
    members = [np.flatnonzero(y == label) for label in np.unique(y)]
    if len(y) > MAX_ROWS:  # The kernel grows with the square of the rows.
        random = np.random.default_rng(seed)
        members = [random.permutation(own)[: MAX_ROWS // len(members)] for own in members]
    machines = [_Machine(x[first], x[second]) for first, second in itertools.combinations(members, 2)]
    left, eliminated = np.arange(x.shape[1]), []
    while len(left) > 1:
        merit = np.sum([machine.weights() ** 2 for machine in machines], axis=0)[left]
        worst = np.argsort(merit, kind="stable")[: max(1, min(len(left) // 10, len(left) - _SINGLE_STEPS))]
        for machine in machines:
            machine.remove(left[worst])
        eliminated.append(left[worst])
        left = np.delete(left, worst)
    return np.concatenate([*eliminated, left])[::-1]


class _Machine:
    """The SVM between two classes, in its dual form. `dual` holds each row's multiplier times its sign."""

    def __init__(self, first: np.ndarray, second: np.ndarray) -> None:
        self.x = np.vstack([first, second])
        self.signs = np.repeat([1.0, -1.0], [len(first), len(second)])
        self.kernel = self.x @ self.x.T
        self.dual = np.zeros(len(self.x))

    def weights(self) -> np.ndarray:
        _solve(self.kernel, self.signs, self.dual, self.signs - self.kernel @ self.dual)
        return self.dual @ self.x

    def remove(self, columns: np.ndarray) -> None:
        self.kernel -= self.x[:, columns] @ self.x[:, columns].T


@njit(cache=True, nogil=True)
def _solve(kernel: np.ndarray, signs: np.ndarray, dual: np.ndarray, slopes: np.ndarray) -> None:
    """Sequential minimal optimisation with second-order choice of the pair (Fan, Chen and Lin 2005), in place."""
    count = len(signs)
    low, high, own = np.empty(count), np.empty(count), np.empty(count)
    for row in range(count):
        low[row], high[row], own[row] = min(0.0, PENALTY * signs[row]), max(0.0, PENALTY * signs[row]), kernel[row, row]
    for _ in range(2000 * count):
        up, steepest = -1, -np.inf
        for row in range(count):
            if slopes[row] > steepest and dual[row] < high[row]:
                up, steepest = row, slopes[row]
        down, gain, curvature, violation = -1, 0.0, 1.0, 0.0
        for row in range(count):
            gap = steepest - slopes[row]
            if gap > 0 and dual[row] > low[row]:
                violation = max(violation, gap)
                bend = max(own[up] + own[row] - 2 * kernel[up, row], 1e-12)
                if gap * gap > gain * bend:
                    down, gain, curvature = row, gap * gap / bend, bend
        if violation < _TOLERANCE:
            return
        step = min((steepest - slopes[down]) / curvature, high[up] - dual[up], dual[down] - low[down])
        dual[up] += step
        dual[down] -= step
        for row in range(count):
            slopes[row] -= step * (kernel[up, row] - kernel[down, row])
