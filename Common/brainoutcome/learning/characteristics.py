"""The table of baseline characteristics that opens a clinical paper."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from brainoutcome.learning.cohort import Cohort
from brainoutcome.learning.inputs import Input


def characteristics(cohort: Cohort, inputs: Sequence[int], labels: np.ndarray, count: int) -> list[dict[str, Any]]:
    """These inputs in each of `count` groups of `labels`, from each patient's first row, with a test of difference."""
    first = np.unique(cohort.groups, return_index=True)[1]
    rows = []
    for index in inputs:
        field, values = cohort.inputs[index], cohort.values[first, index]
        known = ~np.isnan(values)
        samples = [values[known & (labels[first] == label)] for label in range(count)]
        with warnings.catch_warnings(action="ignore"):  # A sample that is tiny or constant gives a p of NaN.
            described = _levels(field, samples) if field.levels else _numbers(samples)
        rows.append({"name": field.name, "unit": field.unit, "missing": int((~known).sum()), **described})
    return rows


def _numbers(samples: list[np.ndarray]) -> dict[str, Any]:
    from scipy import stats

    filled = [sample for sample in samples if len(sample)]
    if len(filled) < 2 or np.ptp(np.concatenate(filled)) == 0:
        test, p = "none", np.nan
    elif len(filled) > 2:
        test, p = "Kruskal-Wallis", stats.kruskal(*filled).pvalue
    elif all(abs(stats.skew(sample)) < 1 for sample in filled):
        test, p = "Welch", stats.ttest_ind(*filled, equal_var=False).pvalue
    else:
        test, p = "Mann-Whitney", stats.mannwhitneyu(*filled).pvalue
    quartiles = [np.percentile(sample, [50, 25, 75]) if len(sample) else None for sample in samples]
    cells = ["-" if own is None else "{:.4g} ({:.4g} to {:.4g})".format(*own) for own in quartiles]
    return {"groups": cells, "test": test, "p": float(p)}


def _levels(field: Input, samples: list[np.ndarray]) -> dict[str, Any]:
    from scipy import stats

    counts = np.array([np.bincount(sample.astype(int), minlength=len(field.levels)) for sample in samples])
    seen = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(seen.shape) < 2:
        test, p = "none", np.nan
    elif seen.shape == (2, 2):
        test, p = "Fisher", stats.fisher_exact(seen).pvalue
    else:
        test, p = "chi-squared", stats.chi2_contingency(seen).pvalue
    cells = [
        "; ".join(
            f"{level} {number} ({number / max(own.sum(), 1):.0%})"
            for level, number in zip(field.levels, own, strict=True)
            if level in field.coded_levels
        )
        for own in counts
    ]
    return {"groups": cells, "test": test, "p": float(p)}
