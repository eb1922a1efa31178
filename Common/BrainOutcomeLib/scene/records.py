"""A result's tables: records in its values as nodes, and its patients' rows as a file."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from BrainOutcomeLib.scene.results import Result
from BrainOutcomeLib.scene.tables import fillTable, rowsOf
from BrainOutcomeLib.scene.voxels import Node

# Saved as CSV, a cell that starts so would run in a spreadsheet.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def addRecords(result: Result, name: str, title: str, records: Sequence[Mapping[str, Any]]) -> None:
    """`result.nodes[name]` gets a row for each record, and a column for each key."""
    if records:
        rows = [list(records[0]), *(list(record.values()) for record in records)]
        fillTable(result.ensureNode(name, "vtkMRMLTableNode", title), [[*map(_cell, row)] for row in rows])


def tableOf(result: Result) -> Node | None:
    """The table with a row for each of a cohort's patients."""
    nodes = result.nodes if "cohort" in result.arguments() else {}
    return nodes.get("features") or nodes.get("predictions")


def saveTable(node: Node, path: Path) -> None:
    """Its cells are as the library wrote them, so none is a formula."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(["" if cell == "nan" else cell for cell in row] for row in rowsOf(node))


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return "'" * value.startswith(_FORMULA_STARTS) + value
    return "" if value is None else repr(float(value))
