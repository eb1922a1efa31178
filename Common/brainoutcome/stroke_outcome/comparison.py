"""The paper's mean score and its tables, and the comparison with the baselines."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from brainoutcome.learning import Cohort, Options, Training, metrics
from brainoutcome.learning.folds import Split, design
from brainoutcome.learning.reporting import p_value, with_interval
from brainoutcome.learning.workers import each
from brainoutcome.reports import Block, Table
from brainoutcome.stroke_outcome import names, selection
from brainoutcome.stroke_outcome.classifiers import LABELS, fit_classifier
from brainoutcome.stroke_outcome.starter import AGE_AND_NIHSS
from brainoutcome.tables import Sheet


def mean_score(y: np.ndarray, scores: np.ndarray, folds: np.ndarray, threshold: float = 0.5) -> float:
    """The paper's MS: AUC, precision, accuracy, F1 and recall, averaged over the folds and then together.

    If a fold lacks a class, as in leave-one-out, the folds are pooled.
    """
    parts = [folds == fold for fold in np.unique(folds)]
    if any(len(np.unique(y[rows])) < 2 for rows in parts):
        parts = [np.ones(len(y), dtype=bool)]
    figures = []
    for rows in parts:
        poor, called = y[rows] == 1, scores[rows] > threshold
        hits = np.count_nonzero(poor & called)
        rates = [hits / max(called.sum(), 1), hits / poor.sum(), 2 * hits / (poor.sum() + called.sum())]
        figures.append([metrics.auc(poor, scores[rows]), (poor == called).mean(), *rates])
    return float(np.mean(figures))


def with_mean_scores(values: Mapping[str, Any], sheet: Sheet, cohort: Cohort, seed: int) -> dict[str, Any]:
    """A validation's values, with the mean scores and with the headline set against each baseline."""
    places = {row: index for index, row in enumerate(cohort.patients.table.rows)}
    rows = np.array([places[row] for row in sheet["row"]])
    folds = np.array([f"{repeat} {fold}" for repeat, fold in zip(sheet["repeat"], sheet["fold"], strict=True)])
    repeats = int(max(sheet["repeat"]))
    once = rows[: len(rows) // repeats]
    strata = np.unique(folds, return_inverse=True)[1] if "sites" in values else np.zeros(len(once), dtype=int)
    widening = metrics.CROSS_VALIDATION_WIDENING if len(set(folds)) > 1 else 1.0
    truth = metrics.Truth(cohort.y[once], cohort.groups[once], strata, widening)

    def score(column: str) -> metrics.Score:
        event = np.reshape(sheet[column], (repeats, -1))
        return metrics.score(truth, np.stack([1 - event, event], axis=2), seed)

    baselines = [name for name in (names.STARTER, AGE_AND_NIHSS) if name in values["methods"]]
    against = {
        name: metrics.compare({"model": score("probability"), name: score(f"probability_{name}")}, widening)[0]
        for name in baselines
        if not values["methods"][name]["chosen_share"]
    }
    methods = {
        name: {**own, "mean_score": mean_score(cohort.y[rows], sheet[f"probability_{name}"], folds)}
        for name, own in values["methods"].items()
    }
    headline = mean_score(cohort.y[rows], sheet["probability"], folds)
    return {**values, "methods": methods, "mean_score": headline, "against_baselines": against}


def paper_tables(
    cohort: Cohort, groups: selection.Groups, classifiers: Sequence[str], options: Options
) -> list[dict[str, Any]]:
    """Each group alone, concatenated and fused, for each encoder: every classifier on the outer folds of one repeat."""
    encoders = [group for group in groups if names.is_encoder(group)]
    sets: dict[tuple[str, str], tuple[str, ...]] = {("alone", group): (group,) for group in groups}
    for kind in ("concatenated", "fused"):
        sets |= {(kind, encoder): selection.fused_groups(groups, encoder) for encoder in encoders or [""]}
    splits = design(cohort, replace(options, repeats=1)).splits

    def run(split: Split) -> list[tuple[int, list[np.ndarray]]]:
        training = Training(cohort.x[split.train], cohort.y[split.train], cohort.groups[split.train], 2, options.seed)
        unseen, found, known = training.transform(cohort.x[split.test]), [], {}
        for (kind, _), chosen in sets.items():
            columns = (selection.fused if kind == "fused" else selection.concatenated)(training, groups, chosen)
            if (key := columns.tobytes()) not in known:
                fits = (fit_classifier(name, training.x[:, columns], training.y, options.seed) for name in classifiers)
                known[key] = [np.diff(fit.scores(unseen[:, columns]))[:, 0] for fit in fits]
            found.append((len(columns), known[key]))
        return found

    answers = each(run, splits, "The paper's tables, fold", options.jobs)
    y = np.concatenate([cohort.y[split.test] for split in splits])
    folds = np.concatenate([np.full(len(split.test), index) for index, split in enumerate(splits)])
    tables = []
    for index, (kind, group) in enumerate(sets):
        scores = np.hstack([fold[index][1] for fold in answers])
        tables.append(
            {
                "kind": kind,
                "group": group,
                "features": float(np.median([fold[index][0] for fold in answers])),
                "mean_score": {
                    name: mean_score(y, own, folds, 0) for name, own in zip(classifiers, scores, strict=True)
                },
            }
        )
    return tables


def blocks(values: Mapping[str, Any]) -> list[Block]:
    rows = [("The model, with its choice of method", f"{values['mean_score']:.3f}")]
    rows += [(own["label"], f"{own['mean_score']:.3f}") for own in values["methods"].values()]
    caption = "The mean of AUC, precision, accuracy, F1 and recall over the folds."
    found: list[Block] = [Table("The paper's mean score", rows, ["", "Mean score"], caption)]
    if against := values["against_baselines"]:
        pairs = [
            [values["methods"][name]["label"], with_interval(own, "auc_difference"), p_value(own["p"])]
            for name, own in against.items()
        ]
        found.insert(0, Table("Against the baselines", pairs, ["Baseline", "The model's gain in AUC", "p"]))
    caption = "Mean scores, with no calibration. Features were selected inside each fold. The best cell flatters."
    for kind, title in {"alone": "Each group alone", "concatenated": "Concatenated", "fused": "Fused"}.items():
        if own := [entry for entry in values["paper_tables"] if entry["kind"] == kind]:
            cells = [
                [LABELS[name], *(f"{entry['mean_score'][name]:.3f}" for entry in own)] for name in own[0]["mean_score"]
            ]
            cells.append(["Features kept (median)", *(f"{entry['features']:g}" for entry in own)])
            header = ["", *(names.group_title(entry["group"]) if entry["group"] else "No encoder" for entry in own)]
            found.append(Table(title, cells, header, caption))
    return found
