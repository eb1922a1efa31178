"""Voxels with their geometry, between numpy, VTK and files."""

import hashlib
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

Node = Any  # MRML's classes carry no type information
SAME_PLACE_MM = 0.01
_NRRD_TYPES = {"float32": "float", "float64": "double"}  # integers have numpy's names


@dataclass(frozen=True, eq=False)
class Voxels:
    """Frames indexed (k, j, i), as Slicer holds them. `affine` takes (i, j, k) to RAS, before any parent transform."""

    frames: Sequence[np.ndarray]
    affine: np.ndarray
    header: Mapping[str, str] = field(default_factory=dict)
    sidecar: Mapping[str, Any] = field(default_factory=dict)  # BIDS fields, and `b_values`

    def rightHanded(self) -> "Voxels":
        """Slices in the order that Slicer gives them when it loads a file."""
        return self if np.linalg.det(self.affine) > 0 else self.flipped()

    def flipped(self) -> "Voxels":
        """The same image with its slices in the opposite order."""
        flip = np.diag([1.0, 1.0, -1.0, 1.0])
        flip[2, 3] = len(self.frames[0]) - 1
        sidecar = dict(self.sidecar)
        if "SliceTiming" in sidecar and (axis := sidecar.get("SliceEncodingDirection", "k")) in ("k", "k-"):
            sidecar["SliceEncodingDirection"] = "k-" if axis == "k" else "k"
        return Voxels([frame[::-1] for frame in self.frames], self.affine @ flip, self.header, sidecar)

    def inWorld(self, transform: Node | None, labels: bool = False) -> "Voxels":
        """What hardening `transform` would give."""
        if transform is None:
            return self
        if transform.IsTransformToWorldLinear():
            return replace(self, affine=affineOf(transform.GetMatrixTransformToWorld) @ self.affine)
        scene = slicer.vtkMRMLScene()
        warp = scene.AddNewNodeByClass("vtkMRMLTransformNode")
        fromWorld = vtk.vtkGeneralTransform()
        transform.GetTransformFromWorld(fromWorld)
        warp.SetAndObserveTransformFromParent(fromWorld)
        volume = scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode" if labels else "vtkMRMLScalarVolumeNode")
        frames = []
        for frame in self.frames:
            fillVolume(volume, frame, self.affine)
            volume.SetAndObserveTransformNodeID(warp.GetID())
            volume.HardenTransform()
            frames.append(framesOf(volume.GetImageData())[0].copy())
        return replace(self, frames=frames, affine=affineOf(volume.GetIJKToRASMatrix))

    def digest(self) -> str:
        digest = hashlib.sha256(repr(self.frames[0].shape).encode())
        for frame in self.frames:
            digest.update(np.ascontiguousarray(frame).data)
        return digest.hexdigest()

    def landmarks(self, transform: Node | None) -> list[list[float]]:
        """World positions of a lattice over the grid: its corners, or enough points to notice a changed warp."""
        toWorld = vtk.vtkGeneralTransform()
        if transform is not None:
            transform.GetTransformToWorld(toWorld)
        count = 2 if transform is None or transform.IsTransformToWorldLinear() else 8
        lattice = itertools.product(*(np.linspace(0, size, count) for size in self.frames[0].shape[::-1]))
        return np.round([toWorld.TransformPoint((self.affine @ (*ijk, 1))[:3]) for ijk in lattice], 4).tolist()

    def writeNrrd(self, path: Path) -> None:
        """NRRD keeps NaN, shear and any header field, which Slicer's own writers do not all do."""
        dtype = np.result_type(*{frame.dtype for frame in self.frames}).newbyteorder("<")
        sizes = [*self.frames[0].shape[::-1], *([len(self.frames)] if len(self.frames) > 1 else [])]
        *directions, origin = (f"({','.join(map(repr, column))})" for column in self.affine[:3].T.tolist())
        lines = [
            "NRRD0004",
            f"type: {_NRRD_TYPES.get(dtype.name, dtype.name)}",
            f"dimension: {len(sizes)}",
            "space: right-anterior-superior",
            f"sizes: {' '.join(map(str, sizes))}",
            f"space directions: {' '.join([*directions, 'none'][: len(sizes)])}",
            f"kinds: {' '.join(['domain', 'domain', 'domain', 'list'][: len(sizes)])}",
            "endian: little",
            "encoding: raw",
            f"space origin: {origin}",
            *(f"{key}:={' '.join(value.split())}".replace("\\", "\\\\") for key, value in self.header.items()),
        ]
        with path.open("wb") as file:
            file.write("\n".join([*lines, "", ""]).encode())
            for frame in self.frames:
                file.write(np.ascontiguousarray(frame, dtype).data)


def readNifti(path: Path) -> Voxels | None:
    """Every volume of the file with its NaN, which Slicer's reader turns into 0. None if it cannot be read."""
    reader = vtk.vtkNIFTIImageReader()
    if not reader.CanReadFile(str(path)):
        return None
    reader.SetFileName(str(path))
    reader.TimeAsVectorOn()
    reader.Update()
    matrix = reader.GetSFormMatrix() or reader.GetQFormMatrix()
    if reader.GetErrorCode() or matrix is None:
        return None
    affine = affineOf(lambda target: target.DeepCopy(matrix)) @ np.diag([*reader.GetOutput().GetSpacing(), 1])
    frames = framesOf(reader.GetOutput())
    slope, intercept = reader.GetRescaleSlope(), reader.GetRescaleIntercept()
    if np.isfinite(slope) and slope != 0 and (slope, intercept) != (1, 0):
        frames = [frame * slope + intercept for frame in frames]
    description = reader.GetNIFTIHeader().GetDescrip()
    hasUnit = isinstance(description, str) and description.startswith("unit=")
    voxels = Voxels(frames, affine, sidecar={"Units": description[5:]} if hasUnit else {})
    # VTK reverses such a file's slices, but a sidecar's slice times follow the file's own order.
    return voxels.flipped() if reader.GetQFac() < 0 else voxels


def framesOf(image: Any) -> list[np.ndarray]:
    """A view of each component of a vtkImageData."""
    array = numpy_support.vtk_to_numpy(image.GetPointData().GetScalars())
    return list(np.moveaxis(array.reshape(*image.GetDimensions()[::-1], -1), -1, 0))


def fillImage(image: Any, frame: np.ndarray) -> Any:
    image.SetDimensions(*frame.shape[::-1])
    image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(frame.ravel(), deep=True))
    return image


def fillVolume(volume: Node, frame: np.ndarray, affine: np.ndarray) -> None:
    volume.SetIJKToRASMatrix(matrixOf(affine))
    volume.SetAndObserveImageData(fillImage(vtk.vtkImageData(), frame))


def affineOf(getter: Any) -> np.ndarray:
    """The matrix that a VTK getter such as `GetIJKToRASMatrix` fills."""
    matrix = vtk.vtkMatrix4x4()
    getter(matrix)
    return np.array([[matrix.GetElement(row, column) for column in range(4)] for row in range(4)])


def matrixOf(affine: np.ndarray) -> Any:
    matrix = vtk.vtkMatrix4x4()
    matrix.DeepCopy(affine.ravel().tolist())
    return matrix


def shifted(affine: np.ndarray, ijk: Sequence[int]) -> np.ndarray:
    """The affine of the part of a grid that starts at `ijk`."""
    return np.column_stack([affine[:, :3], affine @ (*ijk, 1)])
