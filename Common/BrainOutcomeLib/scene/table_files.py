"""The file that stands for a table node.

Slicer splits a .csv on commas only, and a cohort's paths are relative to its own file. So a node stands for the file
that it was read from, for as long as neither changes, also after the scene was saved elsewhere.
"""

import csv
import hashlib
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from BrainOutcomeLib.errors import InputError
from BrainOutcomeLib.scene import files
from BrainOutcomeLib.scene.tables import rowsOf
from BrainOutcomeLib.scene.volumes import fileOf
from BrainOutcomeLib.scene.voxels import Node

ORIGIN = "BrainOutcome.origin"
_FILE_NAME = re.compile(r"[/\\]|\.[A-Za-z]\w*$")
_GAPS = ("n/a", "#n/a")


def tableFile(node: Node, scratch: Path) -> Path:
    """Its own file, or else `scratch`, written from its cells."""
    rows, stored = rowsOf(node), fileOf(node)
    cells = hashlib.sha256(json.dumps(rows).encode()).hexdigest()
    origin = json.loads(node.GetAttribute(ORIGIN) or "{}")
    if not origin and stored and (digest := files.digest(stored)):
        origin = {"path": str(stored), "file": digest, "cells": None if node.GetModifiedSinceRead() else cells}
        node.SetAttribute(ORIGIN, json.dumps(origin))
    if origin and (origin["cells"], origin["file"]) == (cells, files.digest(origin["path"])):
        return Path(origin["path"])
    # Slicer has cut such rows at their first decimal comma.
    if rows[0] and any(";" in row[0] for row in (rows if len(rows[0]) == 1 else rows[:1])):
        raise InputError(
            f"{node.GetName()}: is separated by semicolons, which Slicer does not read. Choose the file itself, and "
            "make any changes there."
        )
    if origin:
        columns = (_anchored(column, Path(origin["path"]).parent) for column in zip(*rows[1:], strict=True))
        rows[1:] = map(list, zip(*columns, strict=True))
    with scratch.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return scratch


def _anchored(column: Sequence[str], folder: Path) -> list[str]:
    """Full paths, if the column names files in `folder`. A bare word may be a patient who also has a folder."""
    paths = {cell: folder / cell.strip().replace("\\", "/") for cell in column if _FILE_NAME.search(cell.strip())}
    paths = {cell: path for cell, path in paths.items() if cell.strip().casefold() not in _GAPS}
    return (
        [str(paths.get(cell, cell)) for cell in column] if any(map(os.path.lexists, paths.values())) else list(column)
    )
