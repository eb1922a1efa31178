"""What drove one prediction, by frame and by group, and the blocks that the task adds to reports."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from brainoutcome.learning import Model
from brainoutcome.reports import Block, Table
from brainoutcome.stroke_outcome import names

_CAPTION = "Against this patient with typical values of those features. It describes the model, not the disease."


def explain(model: Model, row: np.ndarray) -> dict[str, Any]:
    frames = _effects(model, row, lambda name: names.parse(name).frame)
    groups = _effects(model, row, _title)
    return {
        "frame_drivers": [
            {"frame": frame, "after_arrival_s": names.seconds_after_arrival(frame), **frames[frame]}
            for frame in sorted(frames)
        ],
        "group_drivers": [
            {"name": name, **groups[name]} for name in sorted(groups, key=lambda n: -abs(groups[n]["effect"]))
        ],
    }


def _title(name: str) -> str:
    if names.is_lesion(name):
        return "Lesion volume" if name == names.VOLUME else "Lesion location"
    return names.group_title(names.parse(name).group) if names.is_whole_brain(name) else name


def _effects(model: Model, row: np.ndarray, key: Callable[[str], Hashable]) -> dict[Any, dict[str, Any]]:
    """How much the inputs with each `key` together raise the probability."""
    keys = [key(field.name) for field in model.inputs]
    typical = np.array([field.typical_value() for field in model.inputs])
    effects = {}
    for own in dict.fromkeys(found for found in keys if found is not None):
        chosen = np.array([found == own for found in keys])
        with_own, without = model.probabilities(np.array([row, np.where(chosen, typical, row)]))[:, 1]
        effects[own] = {"features": int(chosen.sum()), "effect": float(with_own - without)}
    return effects


def blocks(values: Mapping[str, Any]) -> Sequence[Block]:
    found: list[Block] = []
    if groups := values.get("group_drivers"):
        titles = [{"age": "Age", "nihss": "NIHSS"}.get(own["name"], own["name"]) for own in groups[:15]]
        pairs = zip(titles, groups, strict=False)
        rows = [[title, str(own["features"]), f"{100 * own['effect']:+.1f}"] for title, own in pairs]
        found.append(Table("What drove it, by group", rows, ["", "Features", "Percentage points"], _CAPTION, half=True))
    if frames := values.get("frame_drivers"):
        rows = [
            [str(own["frame"]), f"{own['after_arrival_s']:+.1f} s", str(own["features"]), f"{100 * own['effect']:+.1f}"]
            for own in frames
        ]
        header = ["Frame", "From the bolus' arrival", "Features", "Percentage points"]
        found.append(Table("By frame", rows, header, _CAPTION, half=True))
    return found
