"""Maximum relevance, minimum redundancy: the F-test correlation quotient of Ding and Peng (2005)."""

import numpy as np
from numba import njit

# As in mrmr-selection: without a floor, a feature that happens to be uncorrelated would win whatever its relevance.
_LEAST_CORRELATION = 0.001


def mrmr_ranking(x: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
    """The first `count` columns of `x` (no gaps) for the classes `y`. A column with no relevance is never ranked."""
    centred = x - x.mean(axis=0)
    members = (y == np.unique(y)[:, None]).astype(float)
    total = np.einsum("ij,ij->j", centred, centred)
    between = ((members @ centred) ** 2 / members.sum(axis=1, keepdims=True)).sum(axis=0)
    useful = np.flatnonzero((np.ptp(x, axis=0) > 0) & (between > 0))
    total, between = total[useful], between[useful]
    # F without its degrees of freedom, which are the same for every column.
    relevance = between / np.maximum(total - between, 1e-15 * total)
    unit = np.ascontiguousarray((centred[:, useful] / np.sqrt(total)).T)
    ranking = np.empty(min(count, len(useful)), np.int64)
    _rank(unit, relevance, np.zeros(len(useful)), ranking)
    return useful[ranking]


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _rank(unit: np.ndarray, relevance: np.ndarray, redundancy: np.ndarray, ranking: np.ndarray) -> None:
    """Each step adds the correlations with the last pick alone, so no matrix of all pairs is ever held."""
    last = 0
    for step in range(len(ranking)):
        best, top = 0, -1.0
        for feature in range(len(unit)):
            score = relevance[feature]
            if score < 0:
                continue
            if step:
                correlation = 0.0
                for row in range(unit.shape[1]):
                    correlation += unit[feature, row] * unit[last, row]
                redundancy[feature] += max(abs(correlation), _LEAST_CORRELATION)
                mean = redundancy[feature] / step
                score = score / mean if mean < 1 - 1e-12 else 0.0  # A copy of the first pick is never the second.
            if score > top:
                best, top = feature, score
        ranking[step] = last = best
        relevance[best] = -1.0
