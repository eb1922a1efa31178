"""Lists of records in a result's values, as table nodes."""

from collections.abc import Mapping, Sequence
from typing import Any

from BrainOutcomeLib.scene.results import Result
from BrainOutcomeLib.scene.tables import fillTable

# Saved as CSV, a cell that starts so would run in a spreadsheet.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def addRecords(result: Result, name: str, title: str, records: Sequence[Mapping[str, Any]]) -> None:
    """`result.nodes[name]` gets a row for each record, and a column for each key."""
    if records:
        rows = [list(records[0]), *(list(record.values()) for record in records)]
        fillTable(result.ensureNode(name, "vtkMRMLTableNode", title), [[*map(_cell, row)] for row in rows])


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return "'" * value.startswith(_FORMULA_STARTS) + value
    return "" if value is None else repr(float(value))
