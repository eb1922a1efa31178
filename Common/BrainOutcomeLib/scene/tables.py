"""Table nodes as rows of text, and back."""

import csv
from collections.abc import Sequence
from pathlib import Path

import vtk

from BrainOutcomeLib.scene.voxels import Node


def rowsOf(node: Node) -> list[list[str]]:
    """The header and every row. Numbers keep all their digits."""
    table = node.GetTable()
    columns = [table.GetColumn(index) for index in range(table.GetNumberOfColumns())]
    rows = [[str(column.GetValue(row)) for column in columns] for row in range(table.GetNumberOfRows())]
    return [[column.GetName() or "" for column in columns], *rows]


def readCsv(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def fillTable(node: Node, rows: Sequence[Sequence[str]], asText: bool = False) -> None:
    """`rows` start with the header. A column becomes numeric, for plots, only where no cell would read differently."""
    table = vtk.vtkTable()
    for name, *cells in zip(*rows, strict=True):
        numeric = not asText and any(cells) and all(map(_isFloat, filter(None, cells)))
        column = vtk.vtkDoubleArray() if numeric else vtk.vtkStringArray()
        column.SetName(name)
        for cell in cells:
            column.InsertNextValue(float(cell or "nan") if numeric else cell)
        table.AddColumn(column)
    node.SetAndObserveTable(table)
    node.SetUseColumnTitleAsColumnHeader(True)
    node.SetLocked(True)


def _isFloat(cell: str) -> bool:
    try:
        return repr(float(cell)) == cell
    except ValueError:
        return False
