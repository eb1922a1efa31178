import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from brainoutcome import perfusion
from brainoutcome.errors import InputError
from brainoutcome.images import Grid, Mask, read_image, resample
from brainoutcome.perfusion.deconvolution import deconvolve
from brainoutcome.perfusion.motion import estimate_motion
from image_files import dice
from perfusion_blocks import ARTERY, BRAIN, GREY, GRID, LESION, VEIN, WHITE, blocks
from perfusion_cases import CASES, motion_error_mm, simulate_case


def median(result, name, region):
    return np.nanmedian(result[name].array[region])


@pytest.fixture(scope="module")
def plain():
    return perfusion.dsc(blocks(), curves=True)


@pytest.mark.parametrize("seed", [0, 3])
def test_hypoperfusion_is_found_on_real_anatomy_with_no_hints(data, seed):
    series, anatomy, tissue, poses = simulate_case(data, CASES[seed], seed)
    result = perfusion.dsc(series)
    late = (anatomy.delay_s > 6) & (tissue > 0.25)
    assert dice(result["tmax"].array > 6, late) >= 0.85
    assert abs(np.nanmedian((result["tmax"].array - anatomy.delay_s)[late])) < 0.75
    assert anatomy.artery[result["aif"].array].min() > 0.05
    assert anatomy.cbv[result["normal"].array].mean() == pytest.approx(2, rel=0.1)
    assert motion_error_mm(estimate_motion(series).matrices, poses, anatomy.grid, tissue > 0.5).max() < 0.3


def test_maps_match_a_second_simulator(plain):
    assert dice(plain["tmax"].array > 6, LESION) > 0.97
    assert median(plain, "tmax", LESION) == pytest.approx(9, abs=0.4)
    assert median(plain, "tmax", GREY) < 0.4
    assert median(plain, "tmax_svd", LESION) > median(plain, "tmax", LESION) + 1
    assert median(plain, "rcbv", GREY) == pytest.approx(2, rel=0.03)
    assert median(plain, "rcbv", WHITE) == pytest.approx(1, rel=0.03)
    assert median(plain, "cbv", GREY) == pytest.approx(4 / 0.2, rel=0.03)  # arterial voxels are a fifth blood
    assert median(plain, "cbf", GREY) / median(plain, "cbf", WHITE) == pytest.approx(2, rel=0.1)
    assert median(plain, "mtt", LESION) > 1.5 * median(plain, "mtt", GREY)
    assert ARTERY[plain["aif"].array].all()
    assert np.isnan(plain["tmax"].array[~plain["brain"].array]).all()
    assert plain["tmax"].unit == "s"
    assert median(plain, "baseline", GREY) == pytest.approx(800, rel=0.01)


def test_minip_and_ttp_are_the_lowest_signal_and_its_time():
    series = blocks(noise=0)
    result = perfusion.dsc(series)
    np.testing.assert_allclose(
        result["minip"].array[GREY & result["brain"].array], series.array[:, GREY].min(), rtol=1e-5
    )
    dense = blocks(noise=0, times_s=np.arange(19, 24, 0.05)).array[:, GREY][:, 0]
    assert median(result, "ttp", GREY) == pytest.approx(19 + 0.05 * dense.argmin(), abs=0.15)


@given(delay_s=st.floats(0, 12), mtt_s=st.floats(3, 14), frame_s=st.floats(0.8, 2), scale=st.floats(0.01, 100))
def test_tmax_is_the_delay_to_a_fraction_of_a_frame_and_flow_ignores_it(delay_s, mtt_s, frame_s, scale):
    fine_s, times_s = np.arange(0, 120, 0.02), np.arange(0, 110, frame_s)
    arterial = scale * (fine_s - 10).clip(0) ** 3 * np.exp(-(fine_s - 10).clip(0) / 1.5)
    tissue = 0.01 * np.convolve(arterial, np.exp(-fine_s / mtt_s))[: len(fine_s)] * 0.02
    curves = np.array([np.interp(times_s - late_s, fine_s, tissue) for late_s in (delay_s, 0)])
    found = deconvolve(curves, np.interp(times_s, fine_s, arterial), frame_s)
    assert found.tmax_s[0] == pytest.approx(delay_s, abs=max(0.35, frame_s / 4))
    assert found.cbf[0] == pytest.approx(found.cbf[1], rel=0.06 * max(frame_s, 1.3))
    assert found.cbv[0] == pytest.approx(mtt_s, rel=0.03)


@pytest.mark.parametrize(
    "change",
    [
        {"residue": "box"},
        {"noise": 45},
        {"blood": 1},
        {"dose": 0.25},
        {"frame_s": 0.6, "frames": 130},
        {"frame_s": 3, "frames": 25},
        {"arrival_s": 4},
        {"arrival_s": 48},
        {"delay_s": 20},
    ],
    ids=str,
)
def test_unusual_but_usable_series_are_not_refused(change):
    result = perfusion.dsc(blocks(**change))
    assert dice(result["tmax"].array > 6, LESION) > 0.9
    assert result.values["motion_max_mm"] < 0.1


@pytest.mark.parametrize("flow", [0, 0.5, 2])
def test_tissue_with_almost_no_flow_gets_no_short_tmax(flow):
    result = perfusion.dsc(blocks(flow=flow, mtt_s=14))
    tmax = result["tmax"].array[LESION]
    assert np.mean(tmax <= 6) < 0.02
    assert (np.isnan(tmax) == result["unmeasured"].array[LESION])[result["brain"].array[LESION]].all()


@pytest.mark.parametrize("leak_per_s", [0.06, -0.03])
def test_leakage_is_corrected_in_both_directions(leak_per_s):
    series = blocks(delay_s=0, flow=120, mtt_s=4, leak_per_s=leak_per_s)
    result = perfusion.dsc(series)
    assert median(result, "rcbv", LESION) == pytest.approx(4, rel=0.05)
    assert np.sign(median(result, "k2", LESION)) == np.sign(leak_per_s)
    assert abs(median(perfusion.dsc(series, leakage_correction=False), "rcbv", LESION) - 4) > 1


def test_a_late_bolus_is_not_taken_for_a_leak(plain):
    assert median(plain, "rcbv", LESION) == pytest.approx(15 * 9 / 60 / 2, rel=0.06)


def test_slice_timing_is_corrected_where_it_is_known():
    offsets_s = np.argsort(np.r_[0:10:2, 1:10:2]) * 0.2
    series = blocks(noise=2, frame_s=2, frames=40, slice_times_s=offsets_s)

    def spread_s(series):
        tmax = perfusion.dsc(series)["tmax"].array
        return np.ptp([np.nanmedian(tmax[..., k][LESION[..., k]]) for k in range(2, 8)])

    assert spread_s(series) > 1
    assert spread_s(replace(series, metadata={**series.metadata, "SliceTiming": offsets_s.tolist()})) < 0.3


def test_uneven_frames_give_the_same_maps(plain):
    times_s = np.r_[0:12:3.0, 12:50:1.2, 51:76:2.5]
    result = perfusion.dsc(blocks(times_s=times_s), frame_times_s=times_s)
    assert median(result, "tmax", LESION) == pytest.approx(median(plain, "tmax", LESION), abs=0.3)
    assert result.values["timing"]["even"] is False


def test_axis_order_and_intensity_scale_do_not_matter(plain):
    series = blocks()
    turned = Grid((10, 40, 44), GRID.affine @ [[0, -1, 0, 39], [0, 0, 1, 0], [1, 0, 0, 0], [0, 0, 0, 1]])
    result = perfusion.dsc(replace(series, array=64 * series.array[:, ::-1].transpose(0, 3, 1, 2), grid=turned))
    for name in ("tmax", "rcbv"):
        np.testing.assert_allclose(resample(result[name], GRID).array, plain[name].array, atol=0.01)


def test_any_number_of_workers_gives_the_same_maps(plain, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    np.testing.assert_array_equal(perfusion.dsc(blocks())["tmax"].array, plain["tmax"].array)


def test_given_masks_replace_the_automatic_ones(plain):
    result = perfusion.dsc(blocks(), mask=Mask(LESION, GRID), aif=Mask(ARTERY, GRID), normal=Mask(GREY, GRID))
    assert np.isnan(result["tmax"].array[~LESION]).all()
    assert median(result, "tmax", LESION) == pytest.approx(9, abs=0.4)
    assert median(result, "rcbv", LESION) == pytest.approx(median(plain, "rcbv", LESION) / 2, rel=0.03)
    assert result.values["aif"]["voxels"] == ARTERY.sum()


@pytest.mark.parametrize(("voxels", "cause"), [(VEIN, "a vein"), (~BRAIN, "arterial bolus")])
def test_arterial_voxels_that_are_no_artery_are_refused(voxels, cause):
    with pytest.raises(InputError, match=cause):
        perfusion.dsc(blocks(), aif=Mask(voxels, GRID))


def test_voxels_with_no_value_are_left_out_and_counted():
    series = blocks()
    series.array[20, 20, 20, 5], series.array[3, 21, 25, 4] = np.nan, np.inf
    result = perfusion.dsc(series)
    assert result.values["missing_voxels"] == 2
    assert np.isnan(result["cbv"].array[[20, 21], [20, 25], [5, 4]]).all()
    assert dice(result["tmax"].array > 6, LESION) > 0.97


def test_a_clicked_voxel_has_its_curve_and_fit(plain, tmp_path):
    curves = perfusion.Curves.load(plain.save(tmp_path / "out").folder / "curves.npz")
    measured, fitted = curves.at((50, -20, 0))
    truth = np.log(800 / blocks(noise=0).array[:, GREY][:, 0]) / 0.03
    assert np.abs(measured - truth).max() < 0.08 * truth.max()
    assert 0 < np.abs(fitted - measured).max() < 0.08 * truth.max()
    assert curves.at((500, 0, 0)) is None
    assert curves.at((75, 80, 0)) is None


def test_preparation_needs_no_echo_time_and_leaves_its_input_alone():
    series = replace(blocks(), metadata={})
    before = series.array.copy()
    prepared = perfusion.prepare_dsc(series, frame_s=1.5, motion_correction=False)
    assert 14 < prepared.bolus.arrival_s < 18 < prepared.bolus.peak_s < 23
    assert dice(prepared.brain.array, BRAIN) > 0.97
    assert not np.shares_memory(prepared.series.array, series.array)
    np.testing.assert_array_equal(series.array, before)


def test_the_command_writes_maps_and_a_report(cli, tmp_path):
    blocks().save(tmp_path / "série 灌注.nii.gz")
    finished = cli(
        "perfusion", "dsc", tmp_path / "série 灌注.nii.gz", "--te-ms", 30, "--frame-s", 1.5, "--out", tmp_path / "o"
    )
    assert finished.exit_code == 0
    values = json.loads((tmp_path / "o" / "result.json").read_text())
    assert values["tmax_over_6s_ml"] == pytest.approx(LESION.sum() * GRID.voxel_ml, rel=0.03)
    assert values["timing"]["sources"] == {"te_ms": "given", "frame_s": "given"}
    for name in ("tmax", "cbf", "cbv", "rcbv", "mtt", "ttp", "minip"):
        assert read_image(tmp_path / "o" / f"{name}.nii.gz").grid.matches(GRID)
    assert not (tmp_path / "o" / "curves.npz").exists()
    assert "灌注" not in (tmp_path / "o" / "report.html").read_text(encoding="utf-8")


def test_the_demo_finds_its_stroke_and_says_that_it_is_a_phantom():
    result = perfusion.demo()
    late = result["tmax"].grid.to_mm(np.argwhere(result["tmax"].array > 6))
    assert np.mean(late[:, 0] < 0) > 0.98
    assert 110 < result.values["tmax_over_6s_ml"] < 160
    assert "phantom" in result.report().html()
