"""Making and loading nodes with Slicer's own calls, and no code from BrainOutcomeLib."""

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

OBLIQUE = np.array([[1.6, -1.2, 0, -10], [1.2, 1.6, 0, 5], [0, 0, 4, -7], [0, 0, 0, 1]])
LEFT_HANDED = np.diag([-1, 1, 1, 1]) @ OBLIQUE


def matrix(affine):
    result = vtk.vtkMatrix4x4()
    result.DeepCopy(np.ravel(affine).tolist())
    return result


def add_volume(scene, array, affine, name="volume", kind="ScalarVolume"):
    """`array` is (i, j, k) or (i, j, k, component)."""
    image = vtk.vtkImageData()
    image.SetDimensions(*array.shape[:3])
    flat = np.swapaxes(array, 0, 2).reshape(-1, *array.shape[3:])
    image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(flat, deep=True))
    node = scene.AddNewNodeByClass(f"vtkMRML{kind}Node", name)
    node.SetIJKToRASMatrix(matrix(affine))
    node.SetAndObserveImageData(image)
    return node


def load_volume(scene, path):
    node = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", path.name)
    storage = scene.AddNewNodeByClass("vtkMRMLVolumeArchetypeStorageNode")
    storage.SetFileName(str(path))
    node.SetAndObserveStorageNodeID(storage.GetID())
    assert storage.ReadData(node)
    return node


def add_shift(scene, millimetres):
    node = scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    node.SetMatrixTransformToParent(matrix(np.eye(4) + np.eye(4, k=3) * millimetres))
    return node


def reopened(scene, folder):
    """Another scene, loaded from the saved files of this one."""
    folder.mkdir()
    assert scene.SaveSceneToSlicerDataBundleDirectory(str(folder))
    other = slicer.vtkMRMLScene()
    other.SetURL(str(next(folder.glob("*.mrml"))))
    other.SetRootDirectory(str(folder))
    assert other.Import()
    return other
