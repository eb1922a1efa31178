"""The advanced KNN's feature space: which features count, and how much."""

import numpy as np

from brainoutcome.thrombolysis.significance import Tests

WEIGHTINGS = ("trees", "linear")
# XGBoost's gain is a split's chi-squared. Without a floor, a noisy continuous feature offers the most places to
# split and collects the most splits. This one is p = 0.01.
_LEAST_GAIN = 6.63


def significant(tests: Tests, threshold: float) -> np.ndarray:
    """The columns with p below `threshold` or, if there is none, the one that comes closest."""
    columns = np.flatnonzero(tests.p < threshold)
    return columns if len(columns) else np.array([tests.p.argmin()])


def importance(
    x: np.ndarray, y: np.ndarray, coefficients: np.ndarray, weighting: str, trees: int, depth: int, seed: int
) -> np.ndarray:
    """A weight for each column of `x`, summing to 1. Where nothing tells them apart, they are equal."""
    weights = abs(coefficients) if weighting == "linear" or x.shape[1] == 1 else split_counts(x, y, trees, depth, seed)
    return weights / weights.sum() if weights.any() else np.full(x.shape[1], 1 / x.shape[1])


def split_counts(x: np.ndarray, y: np.ndarray, trees: int, depth: int, seed: int) -> np.ndarray:
    """How often each column splits the data in a forest of bagged trees: the paper's "weight metric"."""
    import xgboost

    classes = int(y.max()) + 1
    objective = (
        {"objective": "multi:softprob", "num_class": classes} if classes > 2 else {"objective": "binary:logistic"}
    )
    forest = {"num_parallel_tree": trees, "max_depth": depth, "subsample": 0.632, "gamma": _LEAST_GAIN}
    booster = xgboost.train({**objective, **forest, "seed": seed, "nthread": 1}, xgboost.DMatrix(x, y, nthread=1), 1)
    counts = booster.get_score(importance_type="weight")
    return np.array([counts.get(f"f{column}", 0) for column in range(x.shape[1])], dtype=float)
