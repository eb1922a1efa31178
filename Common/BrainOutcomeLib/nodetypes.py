"""Types for parameters that take several classes of node, as in `Annotated[AnySeries, Default(None)]`.

Slicer loads modules by name, and MultiVolume's class comes with MultiVolumeExplorer: an earlier name cannot use these.
"""

from typing import Union

import slicer

# Inside Annotated, Slicer's wrapper reads typing.Union and not the `|` form.
AnySeries = Union[slicer.vtkMRMLSequenceNode, slicer.vtkMRMLMultiVolumeNode, None]  # noqa: UP007
AnyScan = Union[slicer.vtkMRMLScalarVolumeNode, slicer.vtkMRMLDiffusionWeightedVolumeNode, AnySeries]  # noqa: UP007
