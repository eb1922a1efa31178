"""Result folders as nodes, and figures that are never shown once they are stale."""

import numpy as np
import pytest
import slicer

from brainoutcome.images import Grid, Image, read_image, read_mask, read_series, resample, resample_mask
from BrainOutcomeLib.errors import InputError
from BrainOutcomeLib.scene import hierarchy
from BrainOutcomeLib.scene.arguments import export
from BrainOutcomeLib.scene.outputs import Map, Outputs, addImage, readImage
from BrainOutcomeLib.scene.results import EDITED, Call, Result
from BrainOutcomeLib.scene.segments import Segment, allowOverlap, putMask
from BrainOutcomeLib.scene.tables import rowsOf
from BrainOutcomeLib.scene.voxels import Voxels
from image_files import write
from scene_nodes import LEFT_HANDED, OBLIQUE, add_shift, reopened

OUTPUTS = Outputs("Task", {"tmax": Map("Tmax")}, {"rows": "Rows"}, correctable=("core", "infarct"))
REPORT = '<p title="a & b">≥ 1.8\n%20;</p>'
VALUES = {
    "summary": [["Core", "1.0 mL"]],
    "regions": {name: {"title": name.title(), "colour": "#ff0000"} for name in ("core", "infarct")},
}


@pytest.fixture
def fill(array, tmp_path):
    def fill(result, infarct_above=40, kept=()):
        write(tmp_path / "core.nii.gz", (array > 80).astype(np.uint8), LEFT_HANDED)
        write(tmp_path / "infarct.nii.gz", (array > infarct_above).astype(np.uint8), LEFT_HANDED)
        Image(np.where(array > 10, array, np.nan), Grid(array.shape, LEFT_HANDED), unit="s").save(
            tmp_path / "tmax.nii.gz"
        )
        (tmp_path / "rows.csv").write_text("patient,probability\n007,0.25\n")
        result.fill(tmp_path, VALUES, REPORT, {}, kept)
        return result

    return fill


@pytest.fixture
def result(scene, volume, fill):
    tree = scene.GetSubjectHierarchyNode()
    hierarchy.place(volume, tree.CreateSubjectItem(tree.GetSceneItemID(), "Jane"))
    return fill(Result.create(scene, Call.of("task.predict", {"dwi": volume}), OUTPUTS))


def paint(result, name, mask):
    putMask(Segment(result.nodes["segmentation"], name), Voxels([mask.T], LEFT_HANDED).rightHanded(), "", "#000000")


def segment_array(result, name, shape, folder):
    path = export({"mask": Segment(result.nodes["segmentation"], name)}, folder).arguments["mask"]
    return resample_mask(read_mask(path, allow_empty=True), Grid(shape, LEFT_HANDED)).array


def test_maps_segments_and_tables_arrive_whole_under_the_patient(result, volume, array, tmp_path):
    (job := tmp_path / "job").mkdir()
    tmax = read_image(export({"map": result.nodes["tmax"]}, job).arguments["map"])
    expected = np.where(array > 10, array, np.nan)
    assert np.array_equal(resample(tmax, Grid(array.shape, LEFT_HANDED)).array, expected, equal_nan=True)
    assert tmax.unit == result.nodes["tmax"].GetVoxelValueUnits().GetCodeValue() == "s"
    assert np.array_equal(segment_array(result, "core", array.shape, job), array > 80)
    assert np.array_equal(segment_array(result, "infarct", array.shape, job), array > 40)
    assert rowsOf(result.nodes["rows"]) == [["patient", "probability"], ["007", "0.25"]]
    assert {hierarchy.patientOf(node) for node in result.nodes} == {hierarchy.patientOf(volume)} != {0}


def test_a_4d_file_becomes_a_sequence_that_keeps_its_sidecar(scene, array, tmp_path):
    path = write(tmp_path / "dsc.nii.gz", np.stack([array, array + 1], -1), OBLIQUE)
    (tmp_path / "dsc.json").write_text('{"EchoTime": 0.03}')
    node = addImage(scene, readImage(path), Map("DSC"))
    series = read_series(export({"series": node}, tmp_path).arguments["series"])
    assert np.array_equal(series.array[1], array + 1) and series.metadata["EchoTime"] == 0.03
    assert np.allclose(series.grid.affine, OBLIQUE, atol=1e-4)


def test_an_edit_withdraws_the_figures_until_they_have_followed(result, fill, array, tmp_path):
    assert result.staleness() == "" and result.corrections() == {}
    paint(result, "core", array > 20)
    assert result.markStaleness() == EDITED and list(result.corrections()) == ["core"]
    assert rowsOf(result.nodes["table"])[1] == ["Core", "out of date"]
    with pytest.raises(InputError, match="out of date"):
        result.report()
    fill(result, infarct_above=20, kept=result.corrections())
    assert result.report() == REPORT and rowsOf(result.nodes["table"])[1] == ["Core", "1.0 mL"]
    assert list(result.corrections()) == ["core"]
    assert all(np.array_equal(segment_array(result, n, array.shape, tmp_path), array > 20) for n in VALUES["regions"])


def test_undo_is_no_correction_but_emptying_always_is(result, fill, array):
    fill(fill(result, infarct_above=1000), infarct_above=20)
    paint(result, "infarct", array > 40)
    assert result.staleness() == EDITED and result.corrections() == {}
    paint(result, "infarct", array > 1000)
    assert list(result.corrections()) == ["infarct"]


def test_a_deleted_segment_goes_back_to_automatic(result, fill, array, tmp_path):
    result.nodes["segmentation"].RemoveSegment("core")
    assert result.staleness() == EDITED and result.corrections() == {}
    assert np.array_equal(segment_array(fill(result), "core", array.shape, tmp_path), array > 80)


def test_a_changed_moved_or_deleted_input_is_noticed(scene, result, volume):
    volume.SetName("renamed")
    assert result.staleness() == ""
    volume.SetAndObserveTransformNodeID(add_shift(scene, 0.5).GetID())
    assert result.staleness() == "renamed was changed or moved."
    volume.SetAndObserveTransformNodeID(None)
    assert result.staleness() == ""
    slicer.util.arrayFromVolume(volume)[1, 2, 3] += 1
    assert "changed" in result.staleness()
    scene.RemoveNode(volume)
    assert "deleted" in result.staleness()


def test_a_saved_scene_keeps_values_report_and_corrections(scene, result, fill, array, tmp_path):
    paint(result, "core", array > 20)
    fill(result, kept=["core"])
    later = reopened(scene, tmp_path / "saved")
    [again] = Result.all(later)
    assert (again.values, again.report(), list(again.corrections())) == (VALUES, REPORT, ["core"])
    again.record.SetAttribute("BrainOutcome.format", "2")
    assert Result.all(later) == []


def test_segment_editor_allows_overlap_only_while_it_edits_ours(scene, result):
    editor = scene.AddNode(slicer.vtkMRMLSegmentEditorNode())
    modes = []
    for node in (result.nodes["segmentation"], scene.AddNewNodeByClass("vtkMRMLSegmentationNode")):
        editor.SetAndObserveSegmentationNode(node)
        allowOverlap(editor)
        modes.append(editor.GetOverwriteMode())
    assert modes == [editor.OverwriteNone, editor.OverwriteAllSegments]
