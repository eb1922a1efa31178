"""The outer loop: `tune` on each training set, and score the patients that it never saw."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from brainoutcome.learning import metrics
from brainoutcome.learning.cohort import Cohort
from brainoutcome.learning.curves import curves
from brainoutcome.learning.folds import Design, Split
from brainoutcome.learning.inputs import owners
from brainoutcome.learning.methods import Method
from brainoutcome.learning.tuning import Tuned, tune
from brainoutcome.learning.workers import each


class _Fold(NamedTuple):
    chosen: str
    probabilities: dict[str, np.ndarray]
    columns: dict[str, np.ndarray]


@dataclass(frozen=True)
class Validation:
    """Out-of-fold probabilities (repeat, row, class) for the cohort's `rows`.

    `probabilities` come from the method that each fold chose for itself, and so estimate the `final` model.
    """

    rows: np.ndarray
    truth: metrics.Truth
    probabilities: np.ndarray
    by_method: Mapping[str, np.ndarray]
    fold_names: np.ndarray
    folds: Sequence[_Fold]
    final: Tuned | None


def cross_validate(
    cohort: Cohort, methods: Sequence[Method], design: Design, seed: int, jobs: int | None, final: bool = False
) -> Validation:
    """With `final`, also tune on everyone."""
    x, classes = cohort.x, len(cohort.outcome.classes)

    def run(split: Split | None) -> Any:
        rows = slice(None) if split is None else split.train
        tuned = tune(x[rows], cohort.y[rows], cohort.groups[rows], classes, methods, seed)
        if split is None:
            return tuned
        probabilities = {name: fit.probabilities(x[split.test]) for name, fit in tuned.fits.items()}
        return _Fold(tuned.chosen, probabilities, {name: fit.columns for name, fit in tuned.fits.items()})

    folds = each(run, [*design.splits, *[None] * final], "Fit", jobs)
    everyone = folds.pop() if final else None
    rows = np.unique(np.concatenate([split.test for split in design.splits]))
    shape = (design.splits[-1].repeat + 1, len(rows))
    chosen, names = np.zeros((*shape, classes)), np.empty(shape, dtype=object)
    by_method = {method.name: np.zeros_like(chosen) for method in methods}
    for split, fold in zip(design.splits, folds, strict=True):
        place = split.repeat, np.searchsorted(rows, split.test)
        chosen[place], names[place] = fold.probabilities[fold.chosen], split.name
        for name, probabilities in fold.probabilities.items():
            by_method[name][place] = probabilities
    strata = np.unique(names[0], return_inverse=True)[1] if design.by_site else np.zeros(len(rows), dtype=int)
    widening = metrics.CROSS_VALIDATION_WIDENING if len(design.splits) > 1 else 1.0
    truth = metrics.Truth(cohort.y[rows], cohort.groups[rows], strata, widening)
    return Validation(rows, truth, chosen, by_method, names, folds, everyone)


def performance(truth: metrics.Truth, probabilities: np.ndarray, seed: int) -> dict[str, Any]:
    """The figures, the majority-class baseline and the curves of one set of predictions."""
    baseline = metrics.majority_baseline(truth, probabilities.shape[2])
    return {**metrics.score(truth, probabilities, seed).figures, "baseline": baseline, **curves(truth.y, probabilities)}


def summarise(validation: Validation, cohort: Cohort, methods: Sequence[Method], seed: int) -> dict[str, Any]:
    truth, folds = validation.truth, validation.folds
    scores = {name: metrics.score(truth, own, seed) for name, own in validation.by_method.items()}
    choices = Counter(fold.chosen for fold in folds)
    values = performance(truth, validation.probabilities, seed)
    values["methods"] = {
        method.name: {
            "label": method.label,
            **scores[method.name].figures,
            "chosen_share": choices[method.name] / len(folds),
            "selection": _selection(cohort, [fold.columns[method.name] for fold in folds]),
        }
        for method in methods
    }
    values["comparisons"] = metrics.compare(scores, truth.widening)
    values["selection"] = _selection(cohort, [fold.columns[fold.chosen] for fold in folds])
    if truth.strata.any():
        values["sites"] = {}
        for site in np.unique(validation.fold_names[0]):
            rows = validation.fold_names[0] == site
            own = metrics.Truth(truth.y[rows], truth.groups[rows], truth.strata[rows])
            figures = metrics.score(own, validation.probabilities[:, rows], seed).figures
            values["sites"][site] = {"patients": len(np.unique(own.groups)), **figures}
    return values


def _selection(cohort: Cohort, columns: Sequence[np.ndarray]) -> dict[str, float]:
    """The share of folds that used each input, for the 200 most used."""
    owner = owners(cohort.inputs)
    counts = np.bincount(np.concatenate([np.unique(owner[own]) for own in columns]), minlength=len(cohort.inputs))
    order = np.argsort(-counts, kind="stable")[:200]
    return {cohort.inputs[index].name: counts[index] / len(columns) for index in order if counts[index]}
