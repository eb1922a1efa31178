"""Controls that Slicer's parameter node wrapper cannot bind. They keep their choice in the parameter node too."""

from collections.abc import Mapping, Sequence
from typing import Any

import qt
import slicer

from BrainOutcomeLib.scene.arguments import isInput, nodeOf
from BrainOutcomeLib.scene.segments import Segment
from BrainOutcomeLib.scene.volumes import nodesOf
from BrainOutcomeLib.scene.voxels import Node

MASKS = ("vtkMRMLSegmentationNode", "vtkMRMLLabelMapVolumeNode")
POINTS, TABLES = "vtkMRMLMarkupsFiducialNode", "vtkMRMLTableNode"
_KINDS = {MASKS[1]: "Label map", POINTS: "Points", TABLES: "Table"}


class SourceChooser:
    """One list of fixed choices, and of every segment and node that could serve as an argument."""

    def __init__(self, comboBox: Any, name: str) -> None:
        self.comboBox, self._name = comboBox, name
        self._store: Node = None
        self._offered: list[tuple[str, Any]] = []
        comboBox.sizeAdjustPolicy = qt.QComboBox.AdjustToMinimumContentsLengthWithIcon
        comboBox.connect("currentIndexChanged(int)", lambda index: self.choose(self._offered[index][1]))

    @property
    def value(self) -> Any:
        return self._offered[self.comboBox.currentIndex][1] if self._offered else None

    def choose(self, source: Any) -> None:
        """`source` is a node, a `Segment`, or the value of a fixed choice."""
        modifying = self._store.StartModify()
        self._store.SetNodeReferenceID(self._name, nodeOf(source).GetID() if isInput(source) else None)
        word = source.id if isinstance(source, Segment) else source if isinstance(source, str) else ""
        self._store.SetParameter(self._name, word)
        self._store.Modified()
        self._store.EndModify(modifying)

    def offer(self, store: Node, fixed: Mapping[str, Any], classes: Sequence[str], without: Sequence[Node]) -> None:
        """List what the scene holds now. A stored choice that is no longer offered gives way to the first."""
        self._store, offered = store, list(fixed.items())
        for className in classes:
            for node in nodesOf(slicer.mrmlScene, className):
                if node.GetHideFromEditors() or node in without:
                    continue
                if className in _KINDS:
                    offered.append((f"{_KINDS[className]}: {node.GetName()}", node))
                else:
                    segments = (Segment(node, id) for id in node.GetSegmentation().GetSegmentIDs())
                    offered += [(segment.name, segment) for segment in segments]
        node, word = store.GetNodeReference(self._name), store.GetParameter(self._name)
        chosen = Segment(node, word) if node and word else node or word
        blocked = self.comboBox.blockSignals(True)
        if offered != self._offered:
            self._offered = offered
            self.comboBox.clear()
            self.comboBox.addItems([label for label, _ in offered])
        self.comboBox.currentIndex = next((index for index, item in enumerate(offered) if item[1] == chosen), 0)
        self.comboBox.blockSignals(blocked)


class NodesChooser:
    """A qMRMLCheckableNodeComboBox. Its nodes are in the order of its list."""

    def __init__(self, comboBox: Any, name: str) -> None:
        self.comboBox, self._name = comboBox, name
        self._store: Node = None
        self._showing = False
        self._listed: list[Node] = []
        comboBox.connect("checkedNodesChanged()", self._onChecked)

    @property
    def value(self) -> list[Node]:
        count = self._store.GetNumberOfNodeReferences(self._name) if self._store else 0
        return list(filter(None, (self._store.GetNthNodeReference(self._name, index) for index in range(count))))

    def choose(self, nodes: Sequence[Node]) -> None:
        modifying = self._store.StartModify()
        self._store.RemoveNodeReferenceIDs(self._name)
        for node in nodes:
            self._store.AddNodeReferenceID(self._name, node.GetID())
        self._store.Modified()
        self._store.EndModify(modifying)

    def offer(self, store: Node) -> None:
        self._store, self._showing = store, True
        chosen, self._listed = self.value, self._nodes()
        for node in self._listed:
            self.comboBox.setCheckState(node, qt.Qt.Checked if node in chosen else qt.Qt.Unchecked)
        self._showing = False

    def _nodes(self) -> list[Node]:
        return [self.comboBox.nodeFromIndex(index) for index in range(self.comboBox.nodeCount())]

    def _onChecked(self) -> None:
        scene = slicer.mrmlScene
        if self._store and not self._showing and not scene.IsBatchProcessing() and scene.IsNodePresent(self._store):
            # The signal also comes when the list is rebuilt, unticked. A user changes one tick of a standing list.
            checked = self.comboBox.checkedNodes()
            if self._nodes() == self._listed and len(set(checked) ^ set(self.value)) == 1:
                self.choose(checked)
            else:
                qt.QTimer.singleShot(0, lambda: self.offer(self._store))
