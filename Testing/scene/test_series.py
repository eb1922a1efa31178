"""Dynamic series, points and curves between the scene and the perfusion library."""

import json

import nibabel
import numpy as np
import pytest
import slicer

from brainoutcome import perfusion
from brainoutcome.errors import InputError as Refused
from brainoutcome.images import Grid, Mask, read_series
from brainoutcome.images.timing import read_timing
from brainoutcome.perfusion.marking import read_arteries
from BrainOutcomeLib.errors import InputError
from BrainOutcomeLib.scene import curves
from BrainOutcomeLib.scene.arguments import export, fingerprint, same
from BrainOutcomeLib.scene.outputs import Outputs
from BrainOutcomeLib.scene.results import Call, Result
from BrainOutcomeLib.scene.series import loadSeries
from BrainOutcomeLib.scene.tables import rowsOf
from scene_nodes import LEFT_HANDED, OBLIQUE, add_shift, add_volume, reopened

SLICE_TIMES_S = [0.0, 0.9, 0.3, 1.2]


def write_series(path, affine=OBLIQUE, qform=True, step=(1.5, "sec"), **sidecar):
    """Each slice holds its own time, in tenths of a second."""
    array = np.broadcast_to(np.multiply(SLICE_TIMES_S, 10)[:, None], (6, 5, 4, 14)).round().astype(np.int16)
    nifti = nibabel.Nifti1Image(array, affine)
    nifti.set_qform(affine if qform else np.eye(4), int(qform))
    nifti.header["pixdim"][1:5] = *np.linalg.norm(affine[:3, :3], axis=0), step[0]
    nifti.header.set_xyzt_units("mm", step[1])
    nifti.to_filename(path)
    if sidecar:
        path.with_name("series.json").write_text(json.dumps(sidecar))
    return path


def exported(node, folder):
    (folder := folder / "job").mkdir(exist_ok=True)
    return export({"argument": node}, folder).arguments["argument"]


@pytest.mark.parametrize("qform", [True, False])
@pytest.mark.parametrize("affine", [OBLIQUE, LEFT_HANDED])
def test_every_slice_of_a_loaded_nifti_keeps_its_place_and_its_time(scene, tmp_path, affine, qform):
    path = write_series(tmp_path / "series.nii.gz", affine, qform, EchoTime=0.03, SliceTiming=SLICE_TIMES_S)
    series = read_series(exported(loadSeries(scene, path), tmp_path))
    timing = read_timing(series)
    assert (timing.settings["te_ms"], timing.times_s[1]) == (30, 1.5)
    assert series.array[0, 0, 0] == pytest.approx(10 * timing.slice_times_s)
    second_slice = series.grid.to_index((affine @ [2, 3, 1, 1])[:3])
    assert series.array[0][tuple(second_slice.round().astype(int))] == 9


@pytest.mark.parametrize(("step", "frame_s"), [((1800, "msec"), 1.8), ((1, "sec"), None), ((2, "unknown"), None)])
def test_a_headers_frame_time_counts_only_where_it_would_from_the_file(scene, tmp_path, step, frame_s):
    path = write_series(tmp_path / "series.nii", step=step)
    assert perfusion.series_timing(exported(loadSeries(scene, path), tmp_path))["frame_s"] == frame_s


def test_what_is_not_a_whole_series_is_refused_and_adds_no_node(scene, tmp_path):
    nibabel.Nifti1Image(np.ones((4, 4, 4), np.int16), OBLIQUE).to_filename(tmp_path / "one.nii")
    path = write_series(tmp_path / "series.nii")
    path.write_bytes(path.read_bytes()[:1500])
    for name, cause in (("one.nii", "not a 4D"), ("absent.nii", "not a 4D"), ("series.nii", "truncated")):
        with pytest.raises(InputError, match=cause):
            loadSeries(scene, tmp_path / name)
    assert not scene.GetNumberOfNodesByClass("vtkMRMLSequenceNode")


@pytest.mark.parametrize(("unit", "step", "frame_s"), [("s", 1.5, 1.5), ("ms", 2000, 2), ("s", 1, None), ("", 2, None)])
def test_a_sequences_index_gives_frame_times_only_in_a_unit_of_time(scene, volume, tmp_path, unit, step, frame_s):
    sequence = scene.AddNewNodeByClass("vtkMRMLSequenceNode")
    sequence.SetIndexUnit(unit)
    for index in range(5):
        sequence.SetDataNodeAtValue(volume, str(index * step))
    assert perfusion.series_timing(exported(sequence, tmp_path))["frame_s"] == frame_s


def test_points_mark_the_voxels_that_they_are_seen_on(scene, tmp_path):
    series = read_series(write_series(tmp_path / "series.nii", LEFT_HANDED))
    points, shift = scene.AddNode(slicer.vtkMRMLMarkupsFiducialNode()), add_shift(scene, 30)
    with pytest.raises(Refused, match="no points"):
        read_arteries(exported(points, tmp_path), series)
    for index in ([1.3, 2, 3], [4, 0.6, 0]):
        points.AddControlPoint(*(series.grid.to_mm(np.array(index)) - [30, 0, 0]))
    with pytest.raises(Refused, match="point 1 lies outside"):
        read_arteries(exported(points, tmp_path), series)
    before = fingerprint(points)
    points.SetAndObserveTransformNodeID(shift.GetID())
    assert not same(before, fingerprint(points))
    assert np.argwhere(read_arteries(exported(points, tmp_path), series).array).tolist() == [[1, 2, 3], [4, 1, 0]]


def test_a_voxels_curve_is_charted_and_survives_saving(scene, array, tmp_path):
    region, time_s = Mask(array > 50, Grid(array.shape, LEFT_HANDED)), np.arange(3) * 1.5
    measured = array[region.array].round()[:, None] * [0, 1, 2]
    perfusion.Curves.of(region, time_s, measured, -measured, "mM").save(tmp_path / "curves.npz")
    inside, outside = (np.argwhere(where)[-1] for where in (region.array, ~region.array))
    aif = {"time_s": time_s.tolist(), "curve": [0, 5, 2], "unit": "mM"}
    values = {"aif": aif, "motion": None, "centre_mm": region.grid.to_mm(inside).tolist()}
    call = Call.of("perfusion.dce", {"series": add_volume(scene, array, OBLIQUE)})
    result = Result.create(scene, call, Outputs("DCE"))
    result.fill(tmp_path, values, "", {})
    curves.putCurves(result, tmp_path)
    value = float(array[tuple(inside)].round())
    assert rowsOf(result.nodes["voxel_table"])[2] == ["1.5", str(value), str(-value)]

    other = reopened(scene, tmp_path / "saved")
    [result] = Result.all(other)
    assert curves.curvesAt(result, values["centre_mm"])["measured"].tolist() == [0, value, 2 * value]
    assert curves.curvesAt(result, region.grid.to_mm(outside)) is None and curves.curvesAt(result, (900, 0, 0)) is None
