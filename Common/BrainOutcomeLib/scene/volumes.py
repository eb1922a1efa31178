"""The voxels of volume, diffusion, MultiVolume and sequence nodes, with what Slicer dropped when it loaded them."""

import base64
import json
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from BrainOutcomeLib.errors import InputError
from BrainOutcomeLib.scene.voxels import SAME_PLACE_MM, Node, Voxels, affineOf, framesOf, readNifti, shifted

# What the node's file said and Slicer did not keep. It stays with the scene, which stores its own copy of the voxels.
RECOVERED = "BrainOutcome.recovered"
SIDECAR = "BrainOutcome.sidecar"  # a series' BIDS fields, as JSON
MAX_SIDECAR_BYTES = 1_000_000


def voxelsOf(node: Node) -> Voxels:
    """The node's own voxels and acquisition fields, before its transform."""
    voxels = _sequenceVoxels(node) if node.IsA("vtkMRMLSequenceNode") else _volumeVoxels(node, node.GetName())
    names = [name for name in node.GetAttributeNames() or () if name.startswith("MultiVolume.")]
    header = {name: node.GetAttribute(name) for name in names if name != "MultiVolume.FrameFileList"}
    sidecar = json.loads(node.GetAttribute(SIDECAR) or "{}")
    if node.IsA("vtkMRMLDiffusionWeightedVolumeNode"):
        sidecar["b_values"] = [node.GetBValue(index) for index in range(node.GetNumberOfGradients())]
    elif header.get("MultiVolume.FrameIdentifyingDICOMTagName", "").endswith("B-value"):
        # GE adds a multiple of 10^9 to the b-value.
        sidecar["b_values"] = [float(label) % 1e9 for label in header["MultiVolume.FrameLabels"].split(",")]
    units = node.GetVoxelValueUnits() if node.IsA("vtkMRMLScalarVolumeNode") else None
    if units and units.GetCodeValue() not in (None, "", "1"):
        sidecar["Units"] = units.GetCodeValue()
    return replace(voxels, header={**voxels.header, **header}, sidecar=sidecar)


def withFileFacts(node: Node, voxels: Voxels) -> Voxels:
    """`voxels` with the NaN, unit and sidecar of the node's file, for as long as they are still that file's voxels."""
    if len(voxels.frames) > 1 or node.IsA("vtkMRMLSequenceNode") or node.IsA("vtkMRMLLabelMapVolumeNode"):
        return voxels
    [frame], digest = voxels.frames, voxels.digest()
    facts = json.loads(node.GetAttribute(RECOVERED) or "{}")
    if facts.get("digest") != digest:
        facts = {"format": 1, "digest": digest} | _fileFacts(node, voxels)
        node.SetAttribute(RECOVERED, json.dumps(facts))
    if "missing" in facts:
        bits = np.frombuffer(zlib.decompress(base64.b64decode(facts["missing"])), np.uint8)
        frame = np.where(np.unpackbits(bits, count=frame.size).reshape(frame.shape), np.float32(np.nan), frame)
    return replace(voxels, frames=[frame], sidecar={**facts.get("sidecar", {}), **voxels.sidecar})


def shownNode(node: Node) -> Node | None:
    """The node that is drawn, placed in the hierarchy and transformed: for a sequence, its browser's proxy."""
    if not node.IsA("vtkMRMLSequenceNode"):
        return node
    browsers = nodesOf(node.GetScene(), "vtkMRMLSequenceBrowserNode")
    return next(filter(None, (browser.GetProxyNode(node) for browser in browsers)), None)


def transformOf(node: Node) -> Node | None:
    shown = shownNode(node)
    return shown.GetParentTransformNode() if shown else None


def nodesOf(scene: Any, className: str) -> list[Node]:
    return [scene.GetNthNodeByClass(index, className) for index in range(scene.GetNumberOfNodesByClass(className))]


def fileOf(node: Node) -> Path | None:
    storage = node.GetStorageNode()
    return Path(storage.GetFullNameFromFileName()) if storage and storage.GetFileName() else None


def readSidecars(path: Path) -> dict[str, Any]:
    """The BIDS fields and b-values that lie beside an image file."""
    stem = path.with_name(path.name.removesuffix(".gz")).with_suffix("")
    fields: dict[str, Any] = {}
    for file in (stem.with_name(stem.name + suffix) for suffix in (".json", ".bval")):
        if not file.is_file():
            continue
        try:
            if file.stat().st_size > MAX_SIDECAR_BYTES:
                raise ValueError("it is too large")
            text = file.read_text(encoding="utf-8-sig")
            fields |= dict(json.loads(text)) if file.suffix == ".json" else {"b_values": [*map(float, text.split())]}
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"{file}: this sidecar cannot be read ({error}). Correct it, or move it.") from error
    return fields


def _volumeVoxels(volume: Node, name: str) -> Voxels:
    image = volume.GetImageData() if volume.IsA("vtkMRMLVolumeNode") else None
    if image is None or image.GetPointData().GetScalars() is None:
        raise InputError(f"{name}: holds no grey-level image. Choose a loaded scan.")
    return Voxels(framesOf(image), shifted(affineOf(volume.GetIJKToRASMatrix), image.GetExtent()[::2]))


def _sequenceVoxels(sequence: Node) -> Voxels:
    name, indices = sequence.GetName(), range(sequence.GetNumberOfDataNodes())
    volumes = [_volumeVoxels(sequence.GetNthDataNode(index), name) for index in indices]
    if not volumes:
        raise InputError(f"{name}: is an empty sequence. Choose a loaded series.")
    first = volumes[0]
    for volume in volumes:
        samePlace = np.allclose(volume.affine, first.affine, rtol=0, atol=SAME_PLACE_MM)
        if len(volume.frames) > 1 or volume.frames[0].shape != first.frames[0].shape or not samePlace:
            raise InputError(f"{name}: its frames are not grey-level images on one grid. Choose a single series.")
    header = {}
    # Slicer labels every new sequence "time" in "s", so an index that just counts the frames says nothing of time.
    values = [sequence.GetNthIndexValue(index) for index in indices]
    numeric = sequence.GetIndexType() == sequence.NumericIndex
    if numeric and not np.array_equal(np.diff(np.array(values, float)), np.ones(len(values) - 1)):
        header = {"axis 3 index values": " ".join(values), "sequence_index_unit": sequence.GetIndexUnit()}
    return Voxels([volume.frames[0] for volume in volumes], first.affine, header)


def _fileFacts(node: Node, voxels: Voxels) -> dict[str, Any]:
    path = fileOf(node)
    if path is None or not path.is_file():
        return {}
    if path.name.lower().endswith((".nii", ".nii.gz")):
        return _niftiFacts(path, voxels.frames[0])
    if node.GetModifiedSinceRead() or path.suffix.lower() not in (".nrrd", ".nhdr", ".mha", ".mhd"):
        return {}
    import SimpleITK as sitk

    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
    except RuntimeError:
        return {}
    unit = {"Units": reader.GetMetaData("Units")} if reader.HasMetaDataKey("Units") else {}
    return {"sidecar": unit | readSidecars(path)}


def _niftiFacts(path: Path, frame: np.ndarray) -> dict[str, Any]:
    stored = readNifti(path)
    if stored is None or len(stored.frames) > 1 or stored.frames[0].shape != frame.shape:
        return {}
    for original in (stored.rightHanded().frames[0], stored.frames[0]):
        known = np.isfinite(original)
        if np.allclose(original[known], frame[known], rtol=1e-5, atol=0):
            facts: dict[str, Any] = {"sidecar": {**stored.sidecar, **readSidecars(path)}}
            if not known.all():
                facts["missing"] = base64.b64encode(zlib.compress(np.packbits(~known).tobytes())).decode()
            return facts
    return {}
