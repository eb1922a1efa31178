"""How a module appears in Slicer's module list and help."""

from collections.abc import Sequence
from typing import Any

from BrainOutcomeLib.widgets import NOTICE


def listModule(parent: Any, title: str, needs: Sequence[str] = (), *, helpText: str) -> None:
    """`needs` are the Slicer modules that it uses beyond the shared ones. The help ends with the research notice."""
    parent.title = title
    parent.categories = ["BrainOutcome"]
    parent.dependencies = ["BrainOutcomeCommon", *needs]
    parent.contributors = ["The BrainOutcome contributors"]
    parent.helpText = f"{helpText} {NOTICE}"
