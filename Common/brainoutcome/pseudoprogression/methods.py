"""The paper's classifiers on the features that MRMR ranks highest, for each map and for both."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from brainoutcome.learning import Cohort, Learned, Method, Settings, Training, estimator_method, grid, logistic_method
from brainoutcome.learning.mrmr import mrmr_ranking
from brainoutcome.pseudoprogression import svm_sweep
from brainoutcome.pseudoprogression.names import MAPS, TREE, map_of
from brainoutcome.pseudoprogression.splits import Splitter
from brainoutcome.pseudoprogression.tree import Grower, Node, as_scorer, event_share, event_shares, walk

SIZES = range(20, 311, 10)
# The linear kernel grows with the number of features, where the others are scaled by it, and so needs lower costs.
KERNELS = {"linear": ("linear", (0.01, 0.1, 1.0)), "poly": ("polynomial", (0.1, 1.0)), "rbf": ("radial", (1.0, 10.0))}
# About one standard error of an AUC from a hundred patients. Among twelve rivals, one would often win by less, by luck.
BASELINE_HEAD_START = 0.05


@dataclass(frozen=True, eq=False)
class Pool:
    """The columns of the cohort's matrix that a model may draw on."""

    columns: np.ndarray
    suffix: str = ""
    remark: str = ""

    @property
    def sizes(self) -> list[int]:
        return sorted({min(size, len(self.columns)) for size in SIZES})

    def ranking(self, training: Training) -> np.ndarray:
        def rank() -> np.ndarray:
            ranked = mrmr_ranking(training.x[:, self.columns], training.y, SIZES[-1])
            return self.columns[ranked] if len(ranked) else self.columns[:1]

        return training.shared(("mrmr", self.suffix), rank)

    def top(self, training: Training, settings: Settings) -> np.ndarray:
        return self.ranking(training)[: settings["top"]]


def methods(cohort: Cohort) -> list[Method]:
    """Models of all features first. With both maps, each map also has models of its own, with its name as a suffix."""
    maps = np.array([map_of(label) for field in cohort.inputs for label in field.labels])
    pools = [Pool(np.arange(len(maps)))]
    if set(MAPS) <= set(maps):
        pools += [
            Pool(np.flatnonzero(np.isin(maps, [name, ""])), f"-{name}", f", {label} alone")
            for name, label in MAPS.items()
        ]
    found = [method for pool in pools for method in (*(_svm(pool, kernel) for kernel in KERNELS), _tree(pool))]
    return [*found, replace(logistic_method(), head_start=BASELINE_HEAD_START)]


def _svm(pool: Pool, kernel: str) -> Method:
    from sklearn.svm import SVC

    def sweep(training: Training, settings: Sequence[Settings], x: np.ndarray) -> Iterator[np.ndarray]:
        ranking = pool.ranking(training)
        for values in svm_sweep.decisions(kernel, training.x[:, ranking], training.y, x[:, ranking], settings):
            yield values[:, None] * (-0.5, 0.5)

    word, costs = KERNELS[kernel]
    machine = SVC(kernel=kernel, gamma="auto", degree=svm_sweep.DEGREE, coef0=1.0)
    names = f"svm-{kernel}{pool.suffix}", f"SVM, {word} kernel{pool.remark}"
    return replace(estimator_method(*names, machine, grid(top=pool.sizes, C=costs), pool.top), sweep=sweep)


def _tree(pool: Pool) -> Method:
    def grow(training: Training, settings: Settings) -> Node:
        ranking = pool.ranking(training)
        splitter = training.shared(("splits", pool.suffix), lambda: Splitter(training.x[:, ranking], training.y))
        return Grower(splitter, settings["top"]).tree()

    def fit(training: Training, settings: Settings) -> Learned:
        tree = grow(training, settings)
        used, scorer = as_scorer(tree)
        return Learned(pool.ranking(training)[used], scorer, {"leaves": list(_leaves(tree, used.tolist()))})

    def sweep(training: Training, settings: Sequence[Settings], x: np.ndarray) -> Iterator[np.ndarray]:
        ranked = x[:, pool.ranking(training)].astype(np.float32)
        for own in settings:
            shares = event_shares(grow(training, own), ranked)
            yield np.log(np.column_stack([1 - shares, shares]))

    return Method(TREE + pool.suffix, f"C5.0 tree{pool.remark}", fit, grid(top=pool.sizes), sweep)


def _leaves(tree: Node, used: list[int]) -> Iterator[dict[str, Any]]:
    """Conditions are (position among the tree's columns, whether above, standardised threshold)."""
    for node, path in walk(tree):
        if not node.branches:
            conditions = [[used.index(feature), above, cut] for feature, above, cut in path]
            share = event_share(node, tree)
            yield {"conditions": conditions, "cases": len(node.rows), "events": node.events, "share": share}
