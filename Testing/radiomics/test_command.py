import csv
import json
import sys
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

import brainoutcome
from brainoutcome.errors import InputError
from brainoutcome.images import Series
from brainoutcome.phantoms.texture import textured_lesion
from image_files import write as write_array
from radiomics_cases import assert_same, blob, first_row, require_pyradiomics, texture, write

IMAGE, MASK = texture(0).astype(np.float32), blob(0)


@pytest.fixture
def paths(tmp_path):
    return write(tmp_path, IMAGE, MASK)


def rows_of(folder):
    with (folder / "features.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def refusal(cli, tmp_path, paths, *options):
    run = cli("radiomics", paths[0], "--mask", paths[1], "--out", tmp_path / "out", *options)
    assert run.exit_code == 1
    assert not (tmp_path / "out").exists()
    return run.stderr


def test_the_command_writes_what_the_function_returns(cli, tmp_path, paths):
    assert cli("radiomics", paths[0], "--mask", paths[1], "--out", tmp_path / "out", "--all-filters").exit_code == 0
    (row,) = rows_of(tmp_path / "out")
    expected = first_row(brainoutcome.radiomics.extract(paths[0], mask=paths[1], all_filters=True))
    assert {name: float(cell) for name, cell in row.items()} == expected
    values = json.loads((tmp_path / "out/result.json").read_text())
    assert (values["features"], values["segments"][0]["bin_width"], values["warnings"]) == (1688, 25, [])
    assert values["axes"] == "LPS"
    assert str(tmp_path) not in (tmp_path / "out/report.html").read_text()


def test_a_series_gives_a_row_a_frame(tmp_path):
    image, mask = textured_lesion()
    Series(np.array([image.array, 2 * image.array]), image.grid).save(tmp_path / "series.nii.gz")
    table = brainoutcome.radiomics(tmp_path / "series.nii.gz", mask=mask)["features"]
    assert table["frame"] == [0, 1]
    assert table["original_firstorder_Mean"] == pytest.approx(image.array[mask.array].mean() * np.array([1, 2]))


def test_a_gap_in_one_frame_changes_that_frame_alone():
    image, mask = textured_lesion()
    frames = np.array([image.array, image.array])
    frames[1, 24, 24, 12] = np.nan
    table = brainoutcome.radiomics(Series(frames, image.grid), mask=mask)["features"]
    assert table["original_shape_VoxelVolume"] == [2 * mask.array.sum(), 2 * (mask.array.sum() - 1)]
    frames[1] = np.nan
    with pytest.raises(InputError, match="in frame 1, the region has 0 voxels"):
        brainoutcome.radiomics(Series(frames, image.grid), mask=mask)


def test_two_segments_give_two_rows_whose_names_stay_text(tmp_path, paths):
    labels = sitk.GetImageFromArray(np.where(MASK, 1, 2).astype(np.uint8))
    labels.CopyInformation(sitk.ReadImage(paths[0]))
    for number, name in enumerate(["=1+1", "<b>rim"]):
        for key, value in {"ID": f"s{number}", "Name": name, "Layer": 0, "LabelValue": number + 1}.items():
            labels.SetMetaData(f"Segment{number}_{key}", str(value))
    sitk.WriteImage(labels, path := tmp_path / "two.seg.nrrd")
    brainoutcome.radiomics(paths[0], mask=path, out=tmp_path / "out")
    rows = rows_of(tmp_path / "out")
    assert [row["segment"] for row in rows] == ["'=1+1", "<b>rim"]
    means = [float(row["original_firstorder_Mean"]) for row in rows]
    assert means == pytest.approx([IMAGE[MASK].mean(), IMAGE[~MASK].mean()])
    assert "<b>rim" not in (tmp_path / "out/report.html").read_text()
    chosen = brainoutcome.radiomics(paths[0], mask=path, params={"setting": {"label": 2}})
    assert chosen["features"]["original_firstorder_Mean"] == [means[1]]


def test_a_segment_too_small_is_left_out_and_named(tmp_path):
    labels = MASK.astype(np.uint8)
    labels[0, 0, :2] = 7
    result = brainoutcome.radiomics(*write(tmp_path, IMAGE, labels))
    assert result["features"]["segment"] == ["1"]
    assert "Segment 7 is too small" in result.values["warnings"][0]


def test_a_mask_of_255_or_on_another_grid_gives_the_same(tmp_path, paths):
    expected = first_row(brainoutcome.radiomics(*paths))
    other = sitk.Expand(sitk.ReadImage(paths[1]) * 255, [3, 3, 1], sitk.sitkNearestNeighbor)
    sitk.WriteImage(sitk.DICOMOrient(other, "ASR"), tmp_path / "fine.nii.gz")
    result = brainoutcome.radiomics(paths[0], tmp_path / "fine.nii.gz", params={"setting": {"label": 1}})
    assert first_row(result) == expected


@pytest.mark.parametrize(
    ("box", "message"),
    [(np.s_[:0], "empty"), (np.s_[2, 2, 2], "too few"), (np.s_[2, 2:4, 2:5], "too few"), (np.s_[2, 2], "axes")],
)
def test_a_mask_too_small_for_texture_is_refused(cli, tmp_path, box, message):
    mask = np.zeros_like(MASK)
    mask[box] = True
    error = refusal(cli, tmp_path, write(tmp_path, IMAGE, mask))
    assert message in error
    assert "mask.nrrd" in error


def test_nan_and_infinity_are_left_out_and_counted_in_every_format(tmp_path):
    image, mask = textured_lesion((20, 18, 10), (8, 7, 4))
    array = image.array.copy()
    array[10, 9, 5], array[8, 8, 4], array[0, 0, 0] = np.nan, np.inf, np.nan
    expected = first_row(brainoutcome.radiomics(image, replace(mask, array=mask.array & np.isfinite(array))))
    found = []
    for suffix in ("nii.gz", "nrrd", "mha"):
        write_array(tmp_path / f"map.{suffix}", array, image.grid.affine)
        result = brainoutcome.radiomics(tmp_path / f"map.{suffix}", mask, all_filters=True)
        assert result.values["missing_voxels"] == 2
        found.append(first_row(result))
    assert found[0] == found[1] == found[2]
    assert np.isfinite(list(found[0].values())).all()
    assert_same({name: found[0][name] for name in expected}, expected, rtol=1e-12)


@pytest.mark.parametrize("scale", [1e-6, 1e-3, 1 / 30, 1e4])
def test_a_map_that_a_width_of_25_does_not_fit_gets_32_bins(tmp_path, paths, scale):
    expected = first_row(brainoutcome.radiomics(*paths, bin_count=32))
    result = brainoutcome.radiomics(*write(tmp_path, IMAGE.astype(float) * scale, MASK))
    names = [name for name in expected if "firstorder" not in name]
    assert_same({name: first_row(result)[name] for name in names}, {name: expected[name] for name in names})
    assert "32 bins" in result.values["warnings"][0]


@pytest.mark.parametrize(
    ("scale", "options", "message"),
    [
        (1e-3, ["--bin-width", 25], "leaves no texture"),
        (1e-3, ["--params", "25.yaml"], "leaves no texture"),
        (1, ["--bin-width", 0.005], "grey levels"),
        (1, ["--bin-width", 0], "above 0"),
        (1, ["--bin-width", "nan"], "above 0"),
        (1, ["--bin-count", 100_000], "4096"),
        (1, ["--bin-width", 5, "--bin-count", 8], "one of them"),
        (1, ["--engine", "other"], "no engine"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(cli, tmp_path, monkeypatch, scale, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "25.yaml").write_text("setting: {binWidth: 25}")
    assert message in refusal(cli, tmp_path, write(tmp_path, IMAGE * scale, MASK), *options)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "\ufeffsetting:\r\n  binWidth: 1e1\r\n  weightingNorm:\r\nfeatureClass:\r\n  ngtdm:\r\n"),
        ("a.json", '{\n\t"setting": {"binWidth": 10, "correctMask": true},\n\t"featureClass": {"ngtdm": []}\n}'),
    ],
)
def test_parameter_files_are_read_as_people_save_them(tmp_path, paths, name, text):
    (tmp_path / name).write_bytes(text.encode())
    found = first_row(brainoutcome.radiomics(*paths, params=tmp_path / name))
    expected = first_row(brainoutcome.radiomics(*paths, bin_width=10))
    assert found == {name: value for name, value in expected.items() if "ngtdm" in name}


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("setting: {binwidth: 5}", "binwidth"),
        ("setting: {symmetricalGLCM: false}", "symmetricalGLCM"),
        ("setting: {lbp2DMethod: ror}", "lbp2DMethod"),
        ("setting: {distances: 1}", "distances"),
        ("setting: {normalize: maybe}", "normalize"),
        ("setting: {wavelet: coif99}", "wavelet"),
        ("voxelSetting: {kernelRadius: 2}", "voxelSetting"),
        ("featureClass: {shape2D: }", "shape2D"),
        ("featureClass: {glcm: [Homogeneity1]}", "Homogeneity1"),
        ("imageType: {Gabor: {}}", "Gabor"),
        ("imageType: {LoG: {}}", "sigma"),
        ("imageType: {Wavelet: {normalize: true}}", "normalize"),
        ("setting: [", "not YAML"),
        ("just words", "name: value"),
    ],
)
def test_what_is_not_implemented_is_refused_by_name(cli, tmp_path, paths, text, named):
    (tmp_path / "study.yaml").write_text(text)
    error = refusal(cli, tmp_path, paths, "--params", tmp_path / "study.yaml")
    assert named in error
    assert "study.yaml" in error


def test_undefined_features_are_empty_cells_with_a_warning(tmp_path):
    result = brainoutcome.radiomics(*write(tmp_path, 0 * IMAGE, MASK), all_filters=True, out=tmp_path / "out")
    assert rows_of(tmp_path / "out")[0]["square_firstorder_Mean"] == ""
    assert any("undefined" in warning for warning in result.values["warnings"])


def test_pyradiomics_can_take_the_job(paths):
    require_pyradiomics()
    result = brainoutcome.radiomics(*paths, all_filters=True, engine="pyradiomics")
    assert result.values["engine"] == "pyradiomics 3.0.1"
    assert_same(first_row(brainoutcome.radiomics(*paths, all_filters=True)), first_row(result))


def test_asking_for_pyradiomics_where_it_is_absent_says_so(cli, tmp_path, paths, monkeypatch):
    monkeypatch.setitem(sys.modules, "radiomics.featureextractor", None)
    assert "cannot be imported" in refusal(cli, tmp_path, paths, "--engine", "pyradiomics")


def test_slicer_radiomics_tables_become_rows_of_a_cohort(tmp_path):
    (tmp_path / "a.tsv").write_text(
        "Image type\tFeature Class\tFeature Name\tcore\trim\n"
        "diagnostics\tVersions\tPyRadiomics\tv3.0.1\tv3.0.1\n"
        "original\tglcm\tId\t0.5\t0.25\n"
        "wavelet-LLH\tngtdm\tBusyness\t3\t4e-2\n"
    )
    assert brainoutcome.radiomics.from_slicer_radiomics({"007": tmp_path / "a.tsv"}).columns == {
        "patient": ["007", "007"],
        "segment": ["core", "rim"],
        "original_glcm_Id": [0.5, 0.25],
        "wavelet-LLH_ngtdm_Busyness": [3, 0.04],
    }


def test_the_demo_finds_its_phantoms_volume_and_says_that_it_is_one(tmp_path):
    result = brainoutcome.radiomics.demo(tmp_path / "out")
    assert first_row(result)["original_shape_MeshVolume"] == pytest.approx(4 / 3 * np.pi * 14 * 11 * 14, rel=0.02)
    assert "phantom" in (tmp_path / "out/report.html").read_text()


def test_a_mask_and_an_8_bit_scan_in_each_others_place_are_refused(cli, tmp_path):
    scan = np.interp(IMAGE, (IMAGE.min(), IMAGE.max()), (1, 100)).astype(np.uint8)
    assert "looks like a mask" in refusal(cli, tmp_path, write(tmp_path, scan, MASK)[::-1])
