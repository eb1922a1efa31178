"""Fitted models as plain arrays, and the few lines that predict from them.

Validation and saved models both run this code, and no library's. A new kind is a frozen dataclass with `scores`,
registered with `archive.stored`. What a released kind computes must never change: add another kind.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from brainoutcome.learning.archive import stored

_BLOCK_CELLS = 2_000_000


class Scorer(Protocol):
    """A kind that keeps patients' rows also sets `stores_rows = True`."""

    def scores(self, x: np.ndarray, /) -> np.ndarray:
        """Uncalibrated log-odds (row, class) for standardised rows with no gaps."""
        ...


@stored("linear")
@dataclass(frozen=True)
class Linear:
    coefficients: np.ndarray  # (feature, class)
    intercepts: np.ndarray

    def scores(self, x: np.ndarray) -> np.ndarray:
        return x @ self.coefficients + self.intercepts


@stored("kernel")
@dataclass(frozen=True)
class Kernel:
    """A support vector machine with the `rbf` or the `poly` kernel."""

    stores_rows = True

    kernel: str
    gamma: float
    degree: int
    offset: float
    vectors: np.ndarray
    coefficients: np.ndarray  # (vector, class)
    intercepts: np.ndarray

    def scores(self, x: np.ndarray) -> np.ndarray:
        blocks = [self._likeness(block) @ self.coefficients for block in _blocks(x, len(self.vectors))]
        return np.vstack(blocks) + self.intercepts

    def _likeness(self, x: np.ndarray) -> np.ndarray:
        from scipy.spatial.distance import cdist

        if self.kernel == "rbf":
            return np.exp(-self.gamma * cdist(x, self.vectors, "sqeuclidean"))
        return (self.gamma * x @ self.vectors.T + self.offset) ** self.degree


@stored("trees")
@dataclass(frozen=True)
class Trees:
    """Trees in one list of nodes. A row goes left if its value, as a 32-bit float, is at most the threshold.

    A leaf is its own child. The `values` reached after `depth` steps are summed over trees and added to
    `intercepts`. The sums are log-odds or, with `shares`, probabilities.
    """

    roots: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray  # (node, 2)
    values: np.ndarray  # (node, class)
    intercepts: np.ndarray
    depth: int
    shares: bool

    def __post_init__(self) -> None:
        if not 0 <= self.depth <= 1000:
            raise ValueError("trees are at most 1,000 deep")

    def scores(self, x: np.ndarray) -> np.ndarray:
        sums = np.vstack([self._sums(block) for block in _blocks(x.astype(np.float32), len(self.roots))])
        return np.log(sums + 0.02) if self.shares else sums  # A pure leaf is not certainty.

    def _sums(self, x: np.ndarray) -> np.ndarray:
        nodes, rows = np.tile(self.roots, (len(x), 1)), np.arange(len(x))[:, None]
        for _ in range(self.depth):
            nodes = self.children[nodes, (x[rows, self.features[nodes]] > self.thresholds[nodes]).astype(int)]
        return self.values[nodes].sum(axis=1) + self.intercepts


@stored("neighbours")
@dataclass(frozen=True)
class Neighbours:
    """The vote of the `k` nearest `rows`, each feature scaled by its weight.

    Rows tied for the last places share them. Clinical scores tie all the time, and taking the first in the file
    would let the order of the table decide.
    """

    stores_rows = True

    rows: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    classes: int
    k: int
    metric: str = "euclidean"  # or "cityblock"

    @classmethod
    def of(cls, x: np.ndarray, y: np.ndarray, weights: np.ndarray, classes: int, k: int, metric: str) -> "Neighbours":
        order = np.lexsort([y, *x.T[:32]])  # So that a row's place says nothing about who it is.
        return cls(x[order], y[order].astype(np.int32), weights, classes, k, metric)

    def __post_init__(self) -> None:
        if self.metric not in ("euclidean", "cityblock") or not 1 <= self.classes <= 1000:
            raise ValueError("unknown metric, or too many classes")

    def scores(self, x: np.ndarray) -> np.ndarray:
        return self.scores_for(x, [self.k])[0]

    def scores_for(self, x: np.ndarray, ks: Sequence[int]) -> np.ndarray:
        """Scores (k, row, class) for several k from one search."""
        return np.log(self.votes(x, ks) + 0.5)

    def votes(self, x: np.ndarray, ks: Sequence[int]) -> np.ndarray:
        ks = [min(k, len(self.rows)) for k in ks]
        return np.concatenate([self._votes(self.distances(block), ks) for block in _blocks(x, len(self.rows))], axis=1)

    def distances(self, x: np.ndarray) -> np.ndarray:
        from scipy.spatial.distance import cdist

        return cdist(x * self.weights, self.rows * self.weights, self.metric)

    def _votes(self, distances: np.ndarray, ks: Sequence[int]) -> np.ndarray:
        radii = np.sort(np.partition(distances, max(ks) - 1, axis=1)[:, : max(ks)], axis=1)
        slack = 1e-9  # One point above and one below are equally far, whatever the rounding.
        queries, rows = np.nonzero(distances <= radii[:, -1:] * (1 + slack))
        near, cells = distances[queries, rows], queries * self.classes + self.labels[rows]

        def count(chosen: np.ndarray) -> np.ndarray:
            return np.bincount(cells[chosen], minlength=len(distances) * self.classes).reshape(-1, self.classes)

        votes = []
        for k in ks:
            radius = radii[queries, k - 1]
            inside = count(near < radius * (1 - slack))
            tied = count(near <= radius * (1 + slack)) - inside
            votes.append(inside + tied * ((k - inside.sum(axis=1)) / tied.sum(axis=1))[:, None])
        return np.array(votes)


def _blocks(x: np.ndarray, width: int) -> Iterator[np.ndarray]:
    """`x` in pieces small enough to set against `width` rows or trees at once."""
    step = max(1, _BLOCK_CELLS // width)
    return (x[start : start + step] for start in range(0, len(x), step))
