"""A first look at a cohort, for a form that lets the user choose among its columns."""

from typing import Any

from brainoutcome.errors import InputError
from brainoutcome.learning import suspects
from brainoutcome.learning.inputs import MAX_LEVELS
from brainoutcome.tables import Column, TableSource, read_table

_DESCRIBED_COLUMNS = 500


def describe_cohort(cohort: TableSource, outcome: str = "outcome") -> dict[str, Any]:
    """Its size, its columns, the `levels` of those that have few, and the columns that the defaults would take."""
    try:
        table = read_table(cohort, [outcome])
    except InputError:  # No sheet has that column, which is yet to be chosen.
        table = read_table(cohort)
    found = {"id": table.find("patient") or suspects.patient_column(table), "outcome": table.find("outcome")}
    # In a table of thousands of features, what describes the patient stands first or last.
    names = table.names[: _DESCRIBED_COLUMNS // 2] + table.names[_DESCRIBED_COLUMNS // 2 :][-_DESCRIBED_COLUMNS // 2 :]
    levels = {name: _levels(table.columns[name]) for name in names}
    return {
        "rows": len(table),
        "column_count": len(table.names),
        "columns": names,
        "levels": {name: own for name, own in levels.items() if 2 <= len(own) <= MAX_LEVELS},
        **{role: column.name if column else None for role, column in found.items()},
    }


def _levels(column: Column) -> list[str]:
    typed = {key: text for key, text in zip(column.levels(), column.text(), strict=True) if key is not None}
    return [typed[key] for key in sorted(typed)]
