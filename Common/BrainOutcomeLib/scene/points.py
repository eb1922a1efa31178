"""Point lists as arguments."""

import json
from pathlib import Path

from BrainOutcomeLib.scene.voxels import Node


def pointsOf(node: Node) -> list[list[float]]:
    """The RAS world positions of the points that have been placed."""
    indices = range(node.GetNumberOfControlPoints())
    placed = (index for index in indices if node.GetNthControlPointPositionStatus(index) == node.PositionDefined)
    return [list(node.GetNthControlPointPositionWorld(index)) for index in placed]


def writePoints(node: Node, path: Path) -> Path:
    """Slicer's own writer leaves a parent transform out."""
    points = [{"position": position} for position in pointsOf(node)]
    markup = {"type": "Fiducial", "coordinateSystem": "RAS", "controlPoints": points}
    path.write_text(json.dumps({"markups": [markup]}), encoding="utf-8")
    return path
