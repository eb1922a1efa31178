from dataclasses import replace

import numpy as np
import pytest

from brainoutcome.errors import InputError
from brainoutcome.images import Series
from brainoutcome.phantoms.head import pose
from brainoutcome.tissue_fate import predict
from image_files import reoriented, write, write_dicom


def assert_same(values, clean):
    for key in (key for key in clean.values if key.endswith("_ml")):
        assert values[key] == pytest.approx(clean.values[key], rel=0.02), key
    assert values["side"] == clean.values["side"] == "left"


@pytest.mark.parametrize(
    ("suffix", "codes", "turn", "adc_unit", "tmax_unit"),
    [
        (".nrrd", "RAS", (0, 0, 0), ("mm2/s", 1e-6), ("ms", 1000)),
        (".mha", "SLP", (20, -10, 15), ("1e-3 mm2/s", 1e-3), ("ds", 10)),
        (".nii.gz", "PIR", (-12, 8, -20), ("1e-6 mm2/s", 1), ("s", 1)),
    ],
)
def test_format_orientation_and_units_change_nothing(
    tmp_path, phantom, clean, suffix, codes, turn, adc_unit, tmax_unit
):
    files = [
        write(tmp_path / f"{index}{suffix}", *reoriented(image.array * scale, pose(turn) @ image.grid.affine, codes))
        for index, (image, scale) in enumerate(
            [(phantom.dwi, 0.01), (phantom.adc, adc_unit[1]), (phantom.tmax, tmax_unit[1])]
        )
    ]
    values = predict(*files).values
    assert_same(values, clean)
    assert (values["adc_unit"], values["tmax_unit"]) == (adc_unit[0], tmax_unit[0])


def test_dicom_gives_the_same(tmp_path, phantom, clean):
    images = [(phantom.dwi, 1), (phantom.adc, 2), (phantom.tmax, 0.01)]
    folders = [write_dicom(tmp_path / str(slope), image.array, image.grid.affine, slope) for image, slope in images]
    assert_same(predict(*folders).values, clean)


@pytest.fixture
def series(tmp_path, phantom):
    """b0 last, after two directions whose geometric mean is the DWI."""
    frames = [phantom.dwi.array * 1.1, phantom.dwi.array / 1.1, phantom.b0.array]
    return write(tmp_path / "series.nii", np.stack(frames, axis=-1), phantom.dwi.grid.affine)


def test_adc_is_computed_from_a_series(series, phantom, clean):
    series.with_suffix(".bval").write_text("1000 1000 0\r\n")
    result = predict(series, tmax=phantom.tmax)
    assert_same(result.values, clean)
    np.testing.assert_allclose(
        result["adc_used"].array[phantom.core.array], phantom.adc.array[phantom.core.array], atol=0.1
    )


def test_a_b_value_is_never_assumed(series, phantom, clean):
    with pytest.raises(InputError, match="--b-value"):
        predict(series)
    assert_same(predict(series, tmax=phantom.tmax, b_value=1000).values, clean)
    assert_same(predict(series, phantom.adc, phantom.tmax).values, clean)


def test_b_values_come_from_a_diffusion_nrrd(phantom, clean):
    fields = {"DWMRI_b-value": "1000", "DWMRI_gradient_0000": "0 0 0", "DWMRI_gradient_0001": "0.6 0.8 0"}
    series = Series(np.stack([phantom.b0.array, phantom.dwi.array]), phantom.dwi.grid, metadata=fields)
    assert predict(series).values["core_ml"] == pytest.approx(clean.values["core_ml"], rel=0.02)


def test_voxels_with_no_value_are_left_out_and_counted(phantom, clean):
    gap = phantom.core.array & (np.arange(32) == 18)
    values = predict(phantom.dwi, replace(phantom.adc, array=np.where(gap, np.inf, phantom.adc.array))).values
    assert values["missing_voxels"]["adc"] == gap.sum() > 100
    assert values["core_ml"] == pytest.approx(clean.values["core_ml"] - gap.sum() * phantom.dwi.grid.voxel_ml, rel=0.02)


@pytest.mark.parametrize(
    ("roles", "cause"),
    [
        (("adc", "dwi"), "Swap --dwi and --adc"),
        (("b0", "adc"), "not the b0"),
        (("dwi", "dwi"), "ADC"),
        (("dwi", "tmax"), "ADC"),
        (("dwi",), "Add --adc"),
        (("dwi", "adc", "adc"), "Tmax"),
        (("dwi", "adc", "dwi"), "Tmax"),
    ],
)
def test_a_scan_in_the_wrong_role_is_refused(phantom, roles, cause):
    with pytest.raises(InputError, match=cause):
        predict(*(getattr(phantom, role) for role in roles))


def test_a_wrong_voxel_size_is_refused(phantom):
    halved = phantom.dwi.grid.moved(np.diag([0.5, 0.5, 0.5, 1]))
    with pytest.raises(InputError, match="voxel size"):
        predict(replace(phantom.dwi, grid=halved), replace(phantom.adc, grid=halved))


def test_a_refusal_is_one_message_and_leaves_nothing(cli, tmp_path):
    (tmp_path / "dwi.nii.gz").write_bytes(b"not an image")
    outcome = cli("tissue-fate", "predict", "--dwi", tmp_path / "dwi.nii.gz", "--out", tmp_path / "out")
    assert outcome.exit_code == 1 and outcome.output.count("\n") == 1 and "dwi.nii.gz: is truncated" in outcome.output
    assert not (tmp_path / "out").exists()
