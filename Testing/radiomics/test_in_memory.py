import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from brainoutcome import progress, radiomics
from brainoutcome.errors import InputError
from brainoutcome.images import Grid, Image, Mask, Series
from brainoutcome.phantoms.texture import textured_lesion
from brainoutcome.radiomics import ALL_FILTERS, Settings, compute, compute_pairs, engine, feature_names, texture
from image_files import reoriented

EVERYTHING = Settings(image_types=ALL_FILTERS, bin_width=25)
IMAGE, MASK = textured_lesion((20, 18, 10), (8, 7, 4))
SERIES = Series(np.array([textured_lesion((20, 18, 10), seed=seed)[0].array for seed in range(3)]), IMAGE.grid)


@pytest.fixture(scope="module")
def whole():
    return compute(SERIES, MASK, EVERYTHING)


def test_a_frame_of_a_series_gives_what_it_gives_alone(whole):
    assert whole.values.shape == (3, 1688)
    np.testing.assert_array_equal(whole.values[1], compute(SERIES.frame(1), MASK, EVERYTHING).values[0])


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 1687)), max_size=30))
def test_any_pairs_of_frame_and_feature_equal_those_of_the_whole_table(whole, places):
    found = compute_pairs(SERIES, MASK, EVERYTHING, [(frame, whole.names[column]) for frame, column in places])
    np.testing.assert_array_equal(found, [whole.values[place] for place in places])


def test_a_subset_runs_only_its_filters_and_classes(monkeypatch):
    done = []

    def recording(values, region, wanted, *others):
        done.append(set(found := texture.intensity_features(values, region, wanted, *others)))
        return found

    monkeypatch.setattr(engine, "intensity_features", recording)
    compute_pairs(SERIES, MASK, EVERYTHING, [(2, "wavelet-HLH_glszm_ZoneEntropy")])
    assert done == [{"glszm"}]


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        ((3, "original_glcm_Id"), "no frame 3"),
        ((0, "original_glcm_Idd"), "original_glcm_Idd"),
        ((0, "square_shape_Flatness"), "square_shape"),
    ],
)
def test_an_unknown_frame_or_feature_is_refused(pair, message):
    with pytest.raises(InputError, match=message):
        compute_pairs(SERIES, MASK, EVERYTHING, [pair])


@pytest.mark.parametrize("settings", [EVERYTHING, Settings(bin_width=25)])
def test_the_number_of_threads_changes_nothing(monkeypatch, settings):
    inputs = textured_lesion((60, 60, 36), (29, 29, 17))
    tables = []
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        tables.append(compute(*inputs, settings).values)
    np.testing.assert_array_equal(*tables)


@pytest.mark.parametrize("codes", ["RAS", "ILA", "PSR"])
def test_another_axis_order_gives_the_same_texture_and_with_standard_axes_the_same_everything(codes):
    array, affine = reoriented(IMAGE.array, IMAGE.grid.affine, codes)
    grid = Grid(array.shape, affine)
    turned = Image(array, grid), Mask(reoriented(MASK.array.astype("u1"), IMAGE.grid.affine, codes)[0] > 0, grid)
    standard = replace(EVERYTHING, standard_axes=True)
    np.testing.assert_array_equal(compute(*turned, standard).values, compute(IMAGE, MASK, standard).values)
    names = [name for name in feature_names(Settings()) if "_shape_" not in name]
    np.testing.assert_allclose(compute(*turned, names=names).values, compute(IMAGE, MASK, names=names).values, 1e-9)


def test_each_in_plane_direction_has_the_glcm_features_of_a_plain_count():
    found = radiomics.glcm_by_direction(IMAGE, MASK, Settings(bin_count=8, force_2d=True))
    inside = IMAGE.array[MASK.array]
    levels = np.where(MASK.array, np.digitize(IMAGE.array, np.histogram_bin_edges(inside, 8)[:-1]), 0)
    for direction, step in enumerate([(1, 0), (-1, 1), (0, 1), (1, 1)]):
        counts = np.zeros((9, 9))
        np.add.at(counts, (levels, np.roll(levels, step, (0, 1))), 1)
        p = (counts + counts.T)[1:, 1:] / (2 * counts[1:, 1:].sum())
        i, j = np.indices(p.shape)
        singular = np.linalg.svd(p / np.sqrt(np.outer(p.sum(0), p.sum(0))), compute_uv=False)
        assert found["Contrast"][direction] == pytest.approx((p * (i - j) ** 2).sum())
        assert found["JointEnergy"][direction] == pytest.approx((p**2).sum())
        assert found["MCC"][direction] == pytest.approx(singular[1])


@given(st.integers(0, 1000), st.sampled_from([1, 30, 1e4]), st.booleans())
def test_percentiles_of_a_large_region_are_numpys_despite_ties_and_outliers(seed, scale, outlier):
    random = np.random.default_rng(seed)
    array = (random.normal(size=(20, 20, 15)) * scale).round()
    array[0, 0, 0] += 1e9 * outlier
    mask = Mask(random.random(array.shape) < 0.9, Grid(array.shape, np.eye(4)))
    names = [f"original_firstorder_{name}" for name in ("10Percentile", "Median", "90Percentile", "InterquartileRange")]
    p10, p25, p50, p75, p90 = np.percentile(array[mask.array], [10, 25, 50, 75, 90])
    found = compute(Image(array, mask.grid), mask, names=names).values[0]
    np.testing.assert_allclose(found, [p10, p50, p90, p75 - p25], rtol=1e-9, atol=1e-9)


def test_stored_settings_give_the_same_features():
    settings = replace(EVERYTHING, features=("glcm_Id", "ngtdm"), standard_axes=True, distances=(1, 2))
    assert radiomics.read_params(json.loads(json.dumps(radiomics.to_params(settings)))) == settings


def test_a_listener_can_cancel_a_series():
    def cancel(fraction, step):
        raise KeyboardInterrupt

    with progress.listen(cancel), pytest.raises(KeyboardInterrupt):
        compute(SERIES, MASK)


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache folder is set by XDG_CACHE_HOME on Linux only")
def test_compiled_code_is_cached_where_the_install_folder_cannot_be_written(tmp_path):
    package = Path(radiomics.__file__).parents[1]
    shutil.copytree(package, tmp_path / "brainoutcome", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "brainoutcome/radiomics/__pycache__").touch()  # a file in the way stops even root
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    code = "from brainoutcome.radiomics.kernels import information; information(1., 4., 2.)"
    environment["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)
    assert list((tmp_path / "cache").rglob("kernels.information*.nbc"))
