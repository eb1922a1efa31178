"""A call's arguments: nodes become files for the library, and leave fingerprints that tell when they change."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import slicer

from BrainOutcomeLib.errors import InputError
from BrainOutcomeLib.scene import hierarchy, points, tables, volumes
from BrainOutcomeLib.scene.segments import Segment, croppedMask, masksOf
from BrainOutcomeLib.scene.table_files import tableFile
from BrainOutcomeLib.scene.voxels import SAME_PLACE_MM, Node, Voxels

Fingerprint = dict[str, Any]


@dataclass(frozen=True)
class Exported:
    arguments: dict[str, Any]  # as the library takes them
    names: dict[str, str]  # the node that each file stands for


def isInput(value: Any) -> bool:
    return isinstance(value, Segment | slicer.vtkMRMLNode)


def nodeOf(source: Any) -> Node:
    return source.node if isinstance(source, Segment) else source


def inputsOf(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The nodes and segments among the arguments. Those in a list are named `keyword.0`, `keyword.1` and so on."""
    inputs: dict[str, Any] = {}
    for keyword, value in arguments.items():
        if isinstance(value, list | tuple) and any(map(isInput, value)):
            inputs |= {f"{keyword}.{index}": item for index, item in enumerate(value)}
        elif isInput(value):
            inputs[keyword] = value
    return inputs


def optionsOf(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The other arguments that were given, in JSON's types."""
    options = {key: value for key, value in arguments.items() if value is not None and not inputsOf({key: value})}
    return json.loads(json.dumps(options, default=lambda v: v.tolist() if hasattr(v, "tolist") else os.fspath(v)))


def joined(inputs: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that `inputsOf` and `optionsOf` took apart."""
    arguments = dict(options)
    for name, value in inputs.items():
        keyword, _, index = name.partition(".")
        arguments[keyword] = [*arguments.get(keyword, []), value] if index else value
    return arguments


def export(arguments: Mapping[str, Any], folder: Path) -> Exported:
    """Write each node into `folder`, in world space. Files are named after their arguments, never after a patient."""
    inputs = inputsOf(arguments)
    hierarchy.requireOnePatient([nodeOf(source) for source in inputs.values()])
    paths = {name: str(_write(source, folder, name)) for name, source in inputs.items()}
    names = {
        paths[name]: source.name if isinstance(source, Segment) else source.GetName() for name, source in inputs.items()
    }
    return Exported(joined(paths, optionsOf(arguments)), names)


def fingerprint(source: Any) -> Fingerprint:
    """What the node holds and where it lies. Saving and reopening the scene leaves it the same."""
    node = nodeOf(source)
    if node.IsA("vtkMRMLTableNode"):
        return {"digest": _digest(tables.rowsOf(node)), "landmarks": []}
    if node.IsA("vtkMRMLMarkupsFiducialNode"):
        return {"digest": "", "landmarks": points.pointsOf(node)}
    if node.IsA("vtkMRMLSegmentationNode"):
        parts = [croppedMask(Segment(node, id)) for id in _segmentIds(source)]
    else:
        parts = [volumes.voxelsOf(node)]
    transform, names = volumes.transformOf(node), []
    if isinstance(source, slicer.vtkMRMLSegmentationNode):  # The library tells its segments apart by name.
        names = [node.GetSegmentation().GetSegment(id).GetName() for id in _segmentIds(source)]
    return {
        "digest": _digest([*((part.digest(), part.sidecar.get("Units")) for part in parts), *names]),
        "landmarks": [point for part in parts for point in part.landmarks(transform)],
    }


def same(one: Fingerprint, other: Fingerprint) -> bool:
    return (
        one["digest"] == other["digest"]
        and len(one["landmarks"]) == len(other["landmarks"])
        and bool(np.allclose(one["landmarks"], other["landmarks"], rtol=0, atol=SAME_PLACE_MM))
    )


def _write(source: Any, folder: Path, name: str) -> Path:
    node = nodeOf(source)
    if node.IsA("vtkMRMLTableNode"):
        return tableFile(node, folder / f"{name}.csv")
    if node.IsA("vtkMRMLMarkupsFiducialNode"):
        return points.writePoints(node, folder / f"{name}.mrk.json")
    if node.IsA("vtkMRMLSegmentationNode"):
        voxels = masksOf(node, _segmentIds(source)).inWorld(node.GetParentTransformNode(), labels=True)
    elif node.IsA("vtkMRMLVolumeNode") or node.IsA("vtkMRMLSequenceNode"):
        voxels = volumes.withFileFacts(node, volumes.voxelsOf(node))
        voxels = voxels.inWorld(volumes.transformOf(node), labels=node.IsA("vtkMRMLLabelMapVolumeNode"))
    else:
        raise InputError(f"{node.GetName()}: is not an image, a segmentation or a table. Choose one that is.")
    return _writeImage(voxels, folder, name)


def _writeImage(voxels: Voxels, folder: Path, name: str) -> Path:
    voxels.writeNrrd(folder / f"{name}.nrrd")
    if voxels.sidecar:
        (folder / f"{name}.json").write_text(json.dumps(voxels.sidecar), encoding="utf-8")
    return folder / f"{name}.nrrd"


def _segmentIds(source: Any) -> list[str]:
    return [source.id] if isinstance(source, Segment) else list(source.GetSegmentation().GetSegmentIDs())


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
