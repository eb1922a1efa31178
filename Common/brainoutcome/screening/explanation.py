"""The chosen features in the cohort's groups, their correlations, and one patient against those groups."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from brainoutcome.learning import Cohort, Model
from brainoutcome.learning.plots import figure, literal
from brainoutcome.reports import Block, Picture

PERCENTILES = (5, 25, 50, 75, 95)
_SHOWN = 20


def describe(cohort: Cohort, model: Model) -> dict[str, Any]:
    """Summaries only, so that they can go on the card."""
    from scipy.stats import spearmanr

    position = {field.name: index for index, field in enumerate(cohort.inputs)}
    fields = [field for field in model.inputs if len(field.levels) <= 2][:_SHOWN]
    values = cohort.values[:, [position[field.name] for field in fields]].T
    names = cohort.outcome.names
    events = [1] if len(names) == 2 else range(len(names))
    series = [*values, *(cohort.y == label for label in events)]
    with warnings.catch_warnings(action="ignore"):  # A feature can be missing or constant in a whole group.
        groups = [
            {
                "name": field.name,
                "percentiles": [np.nanpercentile(own[cohort.y == label], PERCENTILES) for label in range(len(names))],
            }
            for field, own in zip(fields, values, strict=True)
        ]
        known = [~np.isnan(own) for own in series]
        rho = np.eye(len(series))
        for i, j in zip(*np.triu_indices(len(series), 1), strict=True):
            both = known[i] & known[j]
            rho[i, j] = rho[j, i] = spearmanr(series[i][both], series[j][both]).statistic
    labels = [*(field.name for field in fields), *(f"Class: {names[label]}" for label in events)]
    return {
        "groups": {"classes": names, "percentiles": PERCENTILES, "features": groups},
        "correlations": {"names": labels, "spearman": rho},
    }


def explain(model: Model, values: np.ndarray) -> dict[str, Any]:
    groups = model.card["details"]["groups"]
    patient = dict(zip((field.name for field in model.inputs), values, strict=True))
    return {"groups": {**groups, "features": [{**own, "patient": patient[own["name"]]} for own in groups["features"]]}}


def blocks(values: Mapping[str, Any]) -> list[Block]:
    if not values["groups"]["features"]:
        return []
    return [correlation_picture(**values["correlations"])] if "correlations" in values else [_groups(values["groups"])]


def correlation_picture(names: Sequence[str], spearman: Sequence[Sequence[float | None]]) -> Picture:
    page = figure(8, 1.2 + 0.33 * len(names))
    axes = page.subplots()
    rho = np.array(spearman, dtype=float)
    page.colorbar(axes.imshow(rho, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto"), label="Spearman's rho")
    axes.set_yticks(range(len(names)), [f"{literal(name)}  {n}" for n, name in enumerate(names, 1)], fontsize="small")
    axes.set_xticks(range(len(names)), [str(n) for n in range(1, len(names) + 1)], fontsize="small")
    caption = (
        "The final model's features. They were chosen on these patients for telling the classes apart, so their "
        "correlations with a class are too high, and get no p-values."
    )
    return Picture.of("Correlation map", page, caption)


def _groups(groups: Mapping[str, Any]) -> Picture:
    features, classes = groups["features"], groups["classes"]
    rows = -(-len(features) // 2)
    page = figure(9, 0.6 + rows * (0.55 + 0.14 * len(classes)))
    panels = page.subplots(rows, 2, squeeze=False).ravel()
    for axes, feature in zip(panels, features, strict=False):
        for index, (low, first, median, third, high) in enumerate(np.array(feature["percentiles"], dtype=float)):
            axes.plot([low, high], [index, index], color=f"C{index}", linewidth=1)
            axes.plot([first, third], [index, index], color=f"C{index}", linewidth=7, solid_capstyle="butt")
            axes.plot(median, index, "|", color="white")
        if feature["patient"] is not None:
            axes.axvline(feature["patient"], color="black")
        axes.set_title(literal(feature["name"]), fontsize="small", loc="left")
        axes.set(yticks=[], ylim=(len(classes) - 0.4, -0.6))
        axes.tick_params(labelsize="x-small")
        axes.spines[["top", "right", "left"]].set_visible(False)
    for axes in panels[len(features) :]:
        axes.set_visible(False)
    page.legend(panels[0].lines[1::3][: len(classes)], map(literal, classes), loc="outside lower center", ncols=3)
    caption = (
        "The black line is the patient. Bars span each group's quartiles, and thin lines its 5th to 95th percentile."
    )
    return Picture.of("The patient against the cohort", page, caption)
