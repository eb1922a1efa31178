"""A method fitted, tuned and calibrated: from a patient's values to probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from brainoutcome.learning.archive import stored
from brainoutcome.learning.methods import standardise
from brainoutcome.learning.scorers import Scorer

# A model that learned nothing keeps its ranking, squeezed around the prevalence. A negative slope would let
# calibration turn a model that is worse than chance on its inner folds into one that looks better.
_LEAST_SLOPE = 0.02


@stored("fitted")
@dataclass(frozen=True)
class Fitted:
    """`fill`, `centre` and `scale` standardise `columns` of the matrix; `slope` and `offsets` calibrate the scores."""

    columns: np.ndarray
    fill: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    scorer: Scorer
    slope: float
    offsets: np.ndarray
    settings: Mapping[str, Any]
    details: Mapping[str, Any]

    def standardised(self, x: np.ndarray) -> np.ndarray:
        return standardise(x[:, self.columns], self.fill, self.centre, self.scale)

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        return softmax(self.slope * self.scorer.scores(self.standardised(x)) + self.offsets)


def softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def calibrate(scores: np.ndarray, y: np.ndarray, groups: np.ndarray) -> tuple[float, np.ndarray]:
    """Platt scaling for any number of classes, from out-of-fold `scores`: one slope, and an offset for each class."""
    from scipy.optimize import minimize

    classes = scores.shape[1]
    weights = 1 / np.bincount(groups)[groups]  # Each patient counts once.
    centre = np.average(scores, axis=0, weights=weights)
    scores = scores - centre
    scores -= scores.mean(axis=1, keepdims=True)
    spread = 2 * float(scores.std())
    if spread < 1e-9:
        scores, spread = np.zeros_like(scores), np.inf
    scores /= spread
    # Platt's softened targets keep the slope finite when the classes separate.
    doubt = 1 / (np.bincount(y, weights, classes)[y, None] + 2)
    targets = np.where(y[:, None] == np.arange(classes), 1 - doubt, doubt / (classes - 1))

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        probabilities = softmax(parameters[0] * scores + parameters[1:])
        errors = weights[:, None] * (probabilities - targets)
        value = -weights @ (targets * np.log(probabilities + 1e-300)).sum(axis=1)
        return value, np.concatenate([[(errors * scores).sum()], errors.sum(axis=0)])

    bounds = [(_LEAST_SLOPE, None), *[(None, None)] * classes]
    best = minimize(loss, np.eye(classes + 1)[0], jac=True, method="L-BFGS-B", bounds=bounds).x
    slope = float(best[0] / spread)
    return slope, best[1:] - slope * centre
