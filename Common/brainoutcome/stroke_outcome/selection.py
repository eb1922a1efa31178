"""The paper's reduction of features: a t-test and a Lasso for each group, then a Lasso on what they leave."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from brainoutcome.learning import Training
from brainoutcome.stroke_outcome import names

Groups: TypeAlias = Mapping[str, np.ndarray]  # each group's columns of the matrix

SIGNIFICANCE = 0.05
PAPERS_BEST_ENCODER = "med3d18"
_BATCH = 100


def feature_groups(labels: Sequence[str], usable: np.ndarray) -> Groups:
    groups = np.array([names.parse(label).group for label in labels])
    return {group: np.flatnonzero(usable & (groups == group)) for group in dict.fromkeys(groups[usable].tolist())}


def fused_groups(groups: Groups, encoder: str | None = None) -> tuple[str, ...]:
    """The groups that one model fuses. It has one encoder, fixed beforehand: ResNet-18, or else the first."""
    encoders = [group for group in groups if names.is_encoder(group)]
    encoder = encoder or (PAPERS_BEST_ENCODER if PAPERS_BEST_ENCODER in encoders else next(iter(encoders), None))
    return tuple(group for group in groups if group == encoder or group not in encoders)


def concatenated(training: Training, groups: Groups, chosen: Sequence[str]) -> np.ndarray:
    def reduced(group: str) -> np.ndarray:
        significant = training.shared("t-test", lambda: p_values(training.x, training.y) < SIGNIFICANCE)
        return training.shared(group, lambda: _lasso(training, groups[group][significant[groups[group]]]))

    return np.sort(np.concatenate([reduced(group) for group in chosen]))


def fused(training: Training, groups: Groups, chosen: tuple[str, ...]) -> np.ndarray:
    return training.shared(chosen, lambda: _lasso(training, concatenated(training, groups, chosen)))


def p_values(z: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Student's two-sided test of each z-scored column, from its correlation with the class."""
    from scipy.special import betainc

    correlations = (y - y.mean()) / y.std() @ z / len(y)
    return betainc((len(y) - 2) / 2, 0.5, (1 - correlations**2).clip(0, 1))


def lasso(z: np.ndarray, y: np.ndarray, penalty: float) -> np.ndarray:
    """The Lasso's coefficients. It solves for a few columns at a time, until no other would enter."""
    from sklearn.linear_model import lasso_path

    target = residual = y - y.mean()
    coefficients, working = np.zeros(z.shape[1]), np.empty(0, dtype=int)
    while True:
        pull = np.abs(residual @ z) / len(y)
        pull[working] = 0
        entering = np.argsort(-pull, kind="stable")[: min(_BATCH, np.count_nonzero(pull > penalty * 1.001))]
        if not len(entering):
            return coefficients
        working = np.concatenate([working, entering])
        start = coefficients[working]
        path = lasso_path(z[:, working], target, alphas=[penalty], coef_init=start, max_iter=200_000, precompute=False)
        coefficients[working] = path[1][:, 0]
        residual = target - z[:, working] @ coefficients[working]


def _lasso(training: Training, columns: np.ndarray) -> np.ndarray:
    """A feature enters when its correlation with what is unexplained passes two standard errors, counting patients."""
    penalty = 2 * training.y.std() / np.sqrt(len(np.unique(training.groups)))
    return columns[np.abs(lasso(training.x[:, columns], training.y, penalty)) > 1e-6]
