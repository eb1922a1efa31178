"""C5.0's choice of a test on numbers: gain ratio, with Quinlan's (1996) charge for choosing the threshold."""

import math

import numpy as np

from brainoutcome.radiomics.kernels import kernel

MIN_CASES = 2
_LEAST_GAIN = 1e-4


class Splitter:
    """The tests open to any rows of one training set. Trees on nested sets of features share most of this work."""

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        self.values = np.ascontiguousarray(x.T, np.float32)
        self.y = y.astype(np.int64)
        self._order = np.argsort(self.values, axis=1)
        counts = np.arange(len(y) + 1.0)
        self._n_log_n = counts * np.log2(np.maximum(counts, 1))
        # From 500 to 1,000 cases a class, the least gain moves from the mean gain to the cost of naming a feature.
        self._large = float(np.clip(len(y) // 2 / 500 - 1, 0, 1))
        self._known: dict[bytes, np.ndarray] = {}

    def test(self, rows: np.ndarray, features: int) -> tuple[int, float] | None:
        """The best (feature, threshold) among the first `features`, if any gains."""
        if (cuts := self._known.get(key := rows.tobytes())) is None:
            inside = np.zeros(len(self.y), bool)
            inside[rows] = True
            cuts = self._known[key] = np.zeros((len(self.values), 3))
            work = np.empty(len(rows), np.float32), np.empty(len(rows), np.int64)
            _best_cuts(self.values, self._order, self.y, inside, self._n_log_n, *work, cuts)
        feature = _best_feature(cuts[:features], len(rows), self._large)
        return None if feature < 0 else (feature, float(cuts[feature, 2]))


@kernel
def _best_cuts(
    values: np.ndarray,
    order: np.ndarray,
    y: np.ndarray,
    inside: np.ndarray,
    n_log_n: np.ndarray,
    rising: np.ndarray,
    events: np.ndarray,
    cuts: np.ndarray,
) -> None:
    """Fill `cuts` with each feature's gain, split information and threshold, in two classes."""
    n = len(rising)
    smallest = math.ceil(min(max(n / 20, MIN_CASES), 25))
    for feature in range(len(values)):
        filled = total = 0
        for row in order[feature]:
            if inside[row]:
                total += y[row]
                rising[filled], events[filled] = values[feature, row], total
                filled += 1
        least, best, tried = np.inf, 0, 0
        for low in range(smallest, n - smallest + 1):
            if rising[low] > rising[low - 1]:
                tried += 1
                below, high = events[low - 1], n - low
                left = n_log_n[low] - (n_log_n[below] + n_log_n[low - below])
                right = n_log_n[high] - (n_log_n[total - below] + n_log_n[high - total + below])
                if left + right < least:
                    least, best = left + right, low
        if tried:
            under, over = rising[best - 1], rising[best]
            charge = math.log2(min(tried, (rising[n - 1] - rising[0]) / (over - under)))
            middle = np.float32((under + over) / 2)
            cuts[feature, 0] = (n_log_n[n] - (n_log_n[total] + n_log_n[n - total]) - least - charge) / n
            cuts[feature, 1] = (n_log_n[n] - (n_log_n[best] + n_log_n[n - best])) / n
            cuts[feature, 2] = middle if middle < over else under


@kernel
def _best_feature(cuts: np.ndarray, cases: int, large: float) -> int:
    """The highest gain ratio among features of at least average gain. Near ties go to the higher gain."""
    count, total = 0, 0.0
    for gain in cuts[:, 0]:
        if gain >= _LEAST_GAIN:
            count, total = count + 1, total + gain
    if not count:
        return -1
    needed = max(0.999 * ((1 - large) * total / count + 0.9 * large * math.log2(count) / cases), _LEAST_GAIN)
    best, top = -1, 0.0
    for feature in range(len(cuts)):
        gain = cuts[feature, 0]
        if gain >= needed:
            ratio = gain / cuts[feature, 1]
            if ratio > top or (ratio > 0.999 * top and gain > cuts[best, 0]):
                best, top = feature, ratio
    return best
