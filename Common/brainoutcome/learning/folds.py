"""Splits of a cohort into training and test rows, always by patient."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from brainoutcome.errors import InputError
from brainoutcome.learning.cohort import Cohort
from brainoutcome.learning.options import Options
from brainoutcome.tables import level_key

MIN_CLASS_PATIENTS = 5
_RULE = re.compile(r"(.+?) *(<=|>=|<|>|=) *([^<>=]+)")
_COMPARE = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}


class Split(NamedTuple):
    train: np.ndarray
    test: np.ndarray
    name: str = ""
    repeat: int = 0


@dataclass(frozen=True)
class Design:
    """With `by_site`, AUC compares only patients of the same split."""

    description: str
    splits: Sequence[Split]
    by_site: bool = False


def patient_classes(y: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's patient, numbered from 0, and each patient's commonest class."""
    patient = np.unique(groups, return_inverse=True)[1]
    counts = np.zeros((patient.max() + 1, y.max() + 1), dtype=int)
    np.add.at(counts, (patient, y), 1)
    return patient, counts.argmax(axis=1)


def k_fold(y: np.ndarray, groups: np.ndarray, folds: int, seed: int | Sequence[int]) -> list[Split]:
    """Stratified folds whose training sets all have the same number of patients of each class.

    A training set that lacks a test patient with the event has fewer events, so its model gives that very patient a
    lower risk. Pooled over folds, this drags AUC below 0.5, as far as 0 in leave-one-out. Leaving up to one more
    patient of each class out of training removes it.
    """
    random = np.random.default_rng(seed)
    patient, classes = patient_classes(y, groups)
    order = random.permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    fold = np.empty(len(classes), dtype=int)
    fold[order] = np.arange(len(classes)) % folds
    members = [np.flatnonzero(classes == label) for label in np.unique(classes)]
    sizes = [len(own) - np.bincount(fold[own]).max() for own in members]
    splits = []
    for index in range(folds):
        kept = [random.permutation(own[fold[own] != index])[:size] for own, size in zip(members, sizes, strict=True)]
        train = np.flatnonzero(np.isin(patient, np.concatenate(kept)))
        splits.append(Split(train, np.flatnonzero(fold[patient] == index), str(index + 1)))
    return splits


def split_column(options: Options) -> dict[str, str]:
    """The column whose levels split the cohort, if any: a level that training never sees is no feature."""
    rule = _RULE.fullmatch(str(options.holdout))
    name = options.leave_out or (rule[1] if rule and rule[2] == "=" else None)
    return {name: "it splits the cohort"} if name else {}


def design(cohort: Cohort, options: Options) -> Design:
    source = cohort.patients.table.source
    counts = _class_counts(cohort, np.arange(len(cohort.y)))
    by_folds = options.folds not in (None, "loo")
    _require(cohort, counts, max(MIN_CLASS_PATIENTS, int(str(options.folds)) if by_folds else 0), "the cohort")
    if options.leave_out is not None:
        found = _by_site(cohort, options.leave_out)
    elif options.holdout is not None:
        found = _held_out(cohort, str(options.holdout), options.seed)
    elif options.folds == "loo":
        if counts.sum() > 1000:
            raise InputError(f"{source}: leave-one-out takes at most 1,000 patients. Give --folds 10.")
        return Design("nested leave-one-patient-out", k_fold(cohort.y, cohort.groups, counts.sum(), options.seed))
    else:
        folds = int(options.folds or min(10, counts.min()))
        splits = [
            split._replace(repeat=repeat)
            for repeat in range(options.repeats)
            for split in k_fold(cohort.y, cohort.groups, folds, [options.seed, repeat])
        ]
        repeated = f", repeated {options.repeats} times" if options.repeats > 1 else ""
        return Design(f"nested {folds}-fold cross-validation by patient{repeated}", splits)
    for split in found.splits:
        _require(cohort, _class_counts(cohort, split.train), 3, f"the training set without {split.name}")
    best = max((_class_counts(cohort, split.test) for split in found.splits), key=min)
    _require(cohort, best, 2, "the test set")
    return found


def _class_counts(cohort: Cohort, rows: np.ndarray) -> np.ndarray:
    classes = patient_classes(cohort.y[rows], cohort.groups[rows])[1] if len(rows) else rows
    return np.bincount(classes, minlength=len(cohort.outcome.classes))


def _require(cohort: Cohort, counts: np.ndarray, least: int, where: str) -> None:
    if counts.min() < least:
        table, label = cohort.patients.table, int(counts.argmin())
        rows = ", ".join(str(table.rows[index]) for index in np.flatnonzero(cohort.y == label)[:12])
        gone = cohort.patients.left_out
        lost = f" Rows left out: {len(gone)}, such as row {gone[-1]['row']} ({gone[-1]['reason']})." if gone else ""
        raise InputError(
            f"{table.source}: too few patients for the folds: in column '{cohort.outcome.column}', {where} has "
            f"{counts.min()} of class '{cohort.outcome.classes[label]}' (rows {rows}) and needs {least}.{lost} "
            "Add patients, or choose fewer folds or another split."
        )


def _split(cohort: Cohort, test: np.ndarray, known: np.ndarray, name: str) -> Split:
    """A test patient's other scans are not trained on, wherever they were taken."""
    train = known & ~np.isin(cohort.groups, cohort.groups[test])
    return Split(np.flatnonzero(train), np.flatnonzero(test), name)


def _by_site(cohort: Cohort, name: str) -> Design:
    column = cohort.patients.table.column(name, "Check --leave-out")
    if column.gaps().any():
        raise column.error(int(column.gaps().argmax()), "names no site", "Fill in every row")
    _, first, sites = np.unique(np.array(column.levels()), return_index=True, return_inverse=True)
    if not 2 <= len(first) <= 100:
        raise InputError(f"{column.source}: column '{column.name}' has {len(first)} levels. Give one with 2 to 100.")
    splits = [_split(cohort, sites == site, sites >= 0, column.text()[row]) for site, row in enumerate(first)]
    return Design(f"nested, leaving out each {column.name} in turn", splits, by_site=True)


def _held_out(cohort: Cohort, text: str, seed: int) -> Design:
    everyone = np.ones(len(cohort.y), dtype=bool)
    if re.fullmatch(r"0?\.\d+", text):
        patient, classes = patient_classes(cohort.y, cohort.groups)
        random = np.random.default_rng(seed)
        members = [random.permutation(np.flatnonzero(classes == label)) for label in np.unique(classes)]
        test = np.isin(patient, np.concatenate([own[: round(float(text) * len(own))] for own in members]))
        name = f"a random {float(text):.0%} of patients"
        return Design(f"held out: {name}", [_split(cohort, test, everyone, name)])
    rule = _RULE.fullmatch(text)
    if rule is None or (rule[2] != "=" and not re.fullmatch(r"-?\d+\.?\d*", rule[3])):
        raise InputError(f"--holdout {text}: is not understood. Give a share or a rule: 0.2, site=B or 'age>=65'.")
    column = cohort.patients.table.column(rule[1], "Check --holdout")
    if rule[2] == "=":
        test = np.array(column.levels()) == level_key(rule[3])
    else:
        test = _COMPARE[rule[2]](column.numbers().values, float(rule[3]))
    return Design(f"held out: {text}", [_split(cohort, test, ~column.gaps(), text)])
