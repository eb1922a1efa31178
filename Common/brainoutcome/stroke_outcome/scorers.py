"""The kinds of model that this task adds to the model file. What a released kind computes must never change."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from brainoutcome.learning import stored
from brainoutcome.stroke_outcome.networks import FORWARD


@stored("gaussian-bayes")
@dataclass(frozen=True)
class GaussianBayes:
    means: np.ndarray  # (class, feature)
    variances: np.ndarray
    priors: np.ndarray

    def scores(self, x: np.ndarray) -> np.ndarray:
        distances = (x[:, None] - self.means) ** 2 / self.variances + np.log(2 * np.pi * self.variances)
        joint = np.log(self.priors) - distances.sum(axis=2) / 2
        # Correlated features give log-odds in the hundreds, and one such patient would decide the calibration.
        return np.arcsinh(joint - joint.mean(axis=1, keepdims=True))


@stored("network")
@dataclass(frozen=True)
class Network:
    architecture: str  # "linear", "cnn", "rnn" or "lstm"
    weights: Mapping[str, np.ndarray]

    def scores(self, x: np.ndarray) -> np.ndarray:
        hidden = FORWARD[self.architecture](self.weights, x)[0]
        return np.outer(hidden @ self.weights["out"] + self.weights["out_bias"], [-0.5, 0.5])
