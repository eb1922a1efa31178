"""The z-tests of a logistic regression, which choose the advanced KNN's features."""

from typing import NamedTuple

import numpy as np

# Under separation, a normal prior with this deviation on each standardised coefficient keeps the fit finite.
_PRIOR_SD = 2.5


class Tests(NamedTuple):
    """Log-odds per standard deviation and two-sided p-values. `penalised` if the plain fit had no maximum."""

    coefficients: np.ndarray
    p: np.ndarray
    penalised: bool


def z_tests(x: np.ndarray, y: np.ndarray) -> Tests:
    """Wald tests of standardised columns `x`. Of several classes, the one that each column tells best counts."""
    classes = np.unique(y)
    tests = [_binary(x, y == label) for label in (classes[1:] if len(classes) == 2 else classes)]
    p = np.array([own.p for own in tests])
    best = p.argmin(axis=0), np.arange(x.shape[1])
    coefficients = np.array([own.coefficients for own in tests])[best]
    return Tests(coefficients, np.minimum(1, p[best] * len(tests)), any(own.penalised for own in tests))


def _binary(x: np.ndarray, event: np.ndarray) -> Tests:
    from scipy.special import ndtr

    rows, columns = x.shape
    if columns > rows / 2:  # Too many to fit together: a score test of each alone.
        correlations = x.T @ (event - event.mean()) / (rows * event.std())
        return Tests(correlations / event.std(), 2 * ndtr(-abs(correlations) * rows**0.5), False)
    kept = _independent(x)
    design = np.column_stack([np.ones(rows), x[:, kept]])
    plain = _newton(design, event, 0)
    fit = plain or _newton(design, event, _PRIOR_SD**-2)
    coefficients, p = np.zeros(columns), np.ones(columns)
    if fit:
        coefficients[kept], p[kept] = fit[0][1:], 2 * ndtr(-abs(fit[0] / fit[1]))[1:]
    return Tests(coefficients, p, plain is None)


def _independent(x: np.ndarray) -> list[int]:
    """The columns that add something to those before them. Two copies of one would each make the other look idle."""
    gram, kept = x.T @ x / len(x), []
    for column in range(len(gram)):
        if gram[column, column] > 1e-8:
            kept.append(column)
            gram = gram - np.outer(gram[column], gram[column]) / gram[column, column]
    return kept


def _newton(design: np.ndarray, event: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray] | None:
    """Coefficients and standard errors, or None if they grow without end."""
    from scipy.special import expit

    penalty = np.r_[0, np.full(design.shape[1] - 1, ridge)]
    beta = np.zeros(design.shape[1])
    for _ in range(100 if ridge else 15):
        risk = expit(design @ beta)
        information = (design.T * (risk * (1 - risk))) @ design + np.diag(penalty + 1e-10)
        step = np.linalg.solve(information, design.T @ (event - risk) - penalty * beta)
        beta += step / max(1, abs(step).max() / 2)
        if abs(step).max() < 1e-7:
            return beta, np.sqrt(np.diag(np.linalg.inv(information)))
    return None
