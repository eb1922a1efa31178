"""Scene code runs here on `slicer-core`: Slicer's own MRML classes, without the application."""

import numpy as np
import pytest
import slicer

from scene_nodes import OBLIQUE, add_volume


@pytest.fixture
def scene():
    scene = slicer.vtkMRMLScene()
    for node in (slicer.vtkMRMLSequenceBrowserNode, slicer.vtkMRMLSequenceNode):
        if not scene.IsNodeClassRegistered(node().GetClassName()):
            scene.RegisterNodeClass(node())
    return scene


@pytest.fixture
def array():
    """Indexed (i, j, k), as the library does."""
    return np.random.default_rng(0).uniform(1, 100, (12, 10, 8)).astype(np.float32)


@pytest.fixture
def volume(scene, array):
    return add_volume(scene, array, OBLIQUE, "Jane Doe DWI")
