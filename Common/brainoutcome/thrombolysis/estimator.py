"""The advanced KNN as a scikit-learn estimator, for researchers' own pipelines."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from brainoutcome.learning.scorers import Neighbours
from brainoutcome.thrombolysis.significance import z_tests
from brainoutcome.thrombolysis.weighting import WEIGHTINGS, importance, significant


class AdvancedKNN(ClassifierMixin, BaseEstimator):
    """k-nearest neighbours on the significant features, each standardised and scaled by its importance.

    The defaults are the paper's. `weighting` is "trees" (split counts) or "linear" (logistic coefficients).
    After `fit`, `p_values_` and `weights_` have an entry for each feature, and `support_` marks those kept.
    """

    def __init__(
        self,
        p_threshold: float = 0.1,
        weighting: str = "trees",
        n_estimators: int = 100,
        max_depth: int = 4,
        n_neighbors: int = 13,
        random_state: Any = 0,
    ) -> None:
        self.p_threshold = p_threshold
        self.weighting = weighting
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.n_neighbors = n_neighbors
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        if self.weighting not in WEIGHTINGS or not 0 < self.p_threshold <= 1 or self.n_neighbors < 1:
            raise ValueError(f"Need weighting in {WEIGHTINGS}, 0 < p_threshold <= 1 and n_neighbors >= 1.")
        X, y = validate_data(self, X, y, dtype=float)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("Need at least two classes, and y has one class.")
        seed = self.random_state
        if not isinstance(seed, int):
            seed = int(check_random_state(seed).randint(2**31 - 1))
        self.scaler_ = StandardScaler().set_output(transform="default").fit(X)
        x = self.scaler_.transform(X)
        tests = z_tests(x, labels)
        kept = significant(tests, self.p_threshold)
        weights = importance(
            x[:, kept], labels, tests.coefficients[kept], self.weighting, self.n_estimators, self.max_depth, seed
        )
        self.p_values_ = tests.p
        self.support_ = np.isin(np.arange(x.shape[1]), kept)
        self.weights_ = np.bincount(kept, weights, x.shape[1])
        self.neighbours_ = Neighbours.of(x[:, kept], labels, weights, len(self.classes_), self.n_neighbors, "euclidean")
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        x = self.scaler_.transform(validate_data(self, X, dtype=float, reset=False))
        votes = self.neighbours_.votes(x[:, self.support_], [self.n_neighbors])[0]
        return votes / votes.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
