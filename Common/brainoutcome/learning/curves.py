"""ROC, calibration and decision curves and the confusion matrix, as plain numbers that any panel can draw."""

from typing import Any

import numpy as np

_ROC_POINTS = 200


def curves(y: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
    """From `probabilities` (repeat, row, class): curves for the event, or for each of more classes against the rest."""
    repeats, rows, classes = probabilities.shape
    y, pooled = np.tile(y, repeats), probabilities.reshape(-1, classes)
    confusion = np.zeros((classes, classes))
    np.add.at(confusion, (y, pooled.argmax(axis=1)), 1)
    return {
        "confusion": confusion / repeats,
        "curves": [
            {
                "class": label,
                "roc": _roc(y == label, pooled[:, label]),
                "calibration": _calibration(y == label, pooled[:, label], int(np.clip(rows // 25, 2, 10))),
                "decision": _decision(y == label, pooled[:, label]),
            }
            for label in ([1] if classes == 2 else range(classes))
        ],
    }


def _roc(event: np.ndarray, risk: np.ndarray) -> dict[str, np.ndarray]:
    levels = np.unique(risk)
    cuts = np.append(np.inf, levels[np.unique(np.linspace(0, len(levels) - 1, _ROC_POINTS).round().astype(int))][::-1])
    called = risk >= cuts[:, None]
    return {"false_positive_rate": called[:, ~event].mean(axis=1), "sensitivity": called[:, event].mean(axis=1)}


def _calibration(event: np.ndarray, risk: np.ndarray, count: int) -> dict[str, list[float]]:
    # Cut by value, so that tied risks share a bin whatever the order of the table.
    bins = np.searchsorted(np.quantile(risk, np.arange(1, count) / count), risk)
    filled = [bins == index for index in np.unique(bins)]
    return {"predicted": [risk[own].mean() for own in filled], "observed": [event[own].mean() for own in filled]}


def _decision(event: np.ndarray, risk: np.ndarray) -> dict[str, np.ndarray]:
    """Net benefit (Vickers and Elkin 2006) of acting on the model, and of acting on everyone."""
    thresholds = np.arange(2, 99, 2) / 100
    gains = np.where(event, 1, -(thresholds / (1 - thresholds))[:, None])
    model = (gains * (risk >= thresholds[:, None])).mean(axis=1)
    return {"threshold": thresholds, "model": model, "everyone": gains.mean(axis=1)}
