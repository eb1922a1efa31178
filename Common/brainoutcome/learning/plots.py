"""The pictures of a validation report."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from brainoutcome.reports import Picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_GUIDE = {"color": "0.55", "linestyle": "--", "linewidth": 1}


def figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def literal(text: str, length: int = 44) -> str:
    """Users' text as a label: cut to `length`, and never read as mathematics."""
    return (text if len(text) <= length else text[: length - 1] + "…").replace("$", r"\$")


def curve_picture(curves: Sequence[Mapping[str, Any]], names: Sequence[str]) -> Picture:
    page = figure(9.6, 3.3)
    roc, calibration, decision = page.subplots(1, 3)
    for own in curves:
        line = roc.plot(*own["roc"].values(), label=literal(names[own["class"]], 26))[0]
        colour, benefit = line.get_color(), own["decision"]
        calibration.plot(own["calibration"]["predicted"], own["calibration"]["observed"], "o-", color=colour)
        decision.plot(benefit["threshold"], benefit["model"], color=colour)
        decision.plot(benefit["threshold"], benefit["everyone"], ":", color=colour)
    for axes in (roc, calibration):
        axes.plot([0, 1], [0, 1], **_GUIDE)
    decision.axhline(0, **_GUIDE)
    roc.legend(loc="lower right", fontsize="small", frameon=False)
    _dress(roc, "ROC", "1 − specificity", "Sensitivity")
    _dress(calibration, "Calibration", "Predicted probability", "Observed share")
    _dress(decision, "Decision curve", "Threshold probability", "Net benefit")
    top = max(own["decision"]["everyone"][0] for own in curves)
    decision.set_ylim(-0.05, max(top, 0.05) * 1.15)
    caption = "In the decision curve, the dotted line acts on everyone and the dashed line on no one."
    return Picture.of("Curves", page, caption)


def _dress(axes: "Axes", title: str, x: str, y: str) -> None:
    axes.set(title=title, xlabel=x, ylabel=y, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.spines[["top", "right"]].set_visible(False)
