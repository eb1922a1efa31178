import json
from dataclasses import replace

import nibabel
import numpy as np
import pytest

from brainoutcome.images import Mask
from brainoutcome.phantoms.head import pose
from brainoutcome.phantoms.stroke import stroke_phantom
from brainoutcome.tissue_fate import predict
from brainoutcome.tissue_fate.clinical import mismatch
from image_files import dice


@pytest.mark.parametrize(
    ("side", "size", "motion"),
    [("left", 0.6, None), ("right", 1.0, pose((3, -3, 5), (5, -4, 3))), ("left", 1.9, None)],
    ids=["small", "moved", "large"],
)
def test_every_volume_is_within_five_percent_of_the_truth(side, size, motion):
    phantom = stroke_phantom(side=side, size=size, perfusion_motion=motion, seed=2)
    result = predict(phantom.dwi, phantom.adc, phantom.tmax)
    truth = {"lesion": phantom.lesion, "core": phantom.core, "hypoperfusion": phantom.hypoperfusion()}
    truth["infarct"] = Mask(phantom.core.array | truth["hypoperfusion"].array, phantom.core.grid)
    for name, region in truth.items():
        assert dice(result[name].array, region.array) > 0.93, name
    truth |= {f"tmax_{level}s": phantom.hypoperfusion(level) for level in (4, 6, 8, 10)}
    for name, region in truth.items():
        assert result.values[f"{name}_ml"] == pytest.approx(region.volume_ml, rel=0.05), name
    assert result.values["side"] == side
    assert result.values["target_mismatch"] == (phantom.core.volume_ml < 70)
    assert result.values["aligned_by"] == ("headers" if motion is None else "outline")


def test_a_healthy_phantom_has_nothing(phantom):
    healthy = stroke_phantom(phantom.dwi.grid, side="none")
    values = predict(healthy.dwi, healthy.adc, healthy.tmax).values
    assert (values["lesion_ml"], values["hypoperfusion_ml"], values["side"]) == (0, 0, "none")
    assert values["mismatch_ratio"] is None and values["target_mismatch"] is False


def test_strokes_in_both_hemispheres_are_both_found(phantom):
    other = stroke_phantom(phantom.dwi.grid, side="right", seed=1)
    dwi, adc = (
        replace(left, array=np.where(other.lesion.array, right.array, left.array))
        for left, right in ((phantom.dwi, other.dwi), (phantom.adc, other.adc))
    )
    values = predict(dwi, adc).values
    assert values["side"] == "both"
    assert values["core_ml"] == pytest.approx(phantom.core.volume_ml + other.core.volume_ml, rel=0.05)


def test_speckle_and_fluid_on_tmax_are_not_hypoperfusion(phantom):
    random = np.random.default_rng(0)
    speckle = (random.random(phantom.tmax.array.shape) < 0.04) & (phantom.tmax.array > 0)
    noisy = replace(phantom.tmax, array=np.where(speckle, np.float32(14), phantom.tmax.array))
    found_ml = predict(phantom.dwi, phantom.adc, noisy).values["hypoperfusion_ml"]
    assert found_ml == pytest.approx(phantom.hypoperfusion().volume_ml, rel=0.1)


def test_after_reperfusion_the_infarct_is_the_core(phantom, clean):
    result = predict(phantom.dwi, phantom.adc, phantom.tmax, reperfused=True)
    np.testing.assert_array_equal(result["infarct"].array, clean["core"].array)


def test_without_tmax_it_says_what_is_missing(phantom, clean):
    result = predict(phantom.dwi, phantom.adc)
    assert result.values["core_ml"] == clean.values["core_ml"]
    assert result.values["hypoperfusion_ml"] is result.values["infarct_ml"] is result.values["target_mismatch"] is None
    assert result.values["missing"] == ["tmax"] and "No Tmax was given" in result.report().html()


def test_a_slab_that_misses_part_of_the_brain_is_flagged(phantom):
    slab = np.s_[0:112, 0:112, 14:26]
    tmax = replace(phantom.tmax, array=phantom.tmax.array[slab], grid=phantom.tmax.grid.cropped(slab))
    values = predict(phantom.dwi, phantom.adc, tmax).values
    assert values["tmax_coverage"] < 0.7 and "Tmax covers" in values["warnings"][0]


def test_figures_follow_corrected_masks(phantom, clean):
    upper = np.arange(phantom.dwi.grid.shape[2]) >= 18
    lesion, hypoperfusion = (
        replace(clean[name], array=clean[name].array & upper) for name in ("lesion", "hypoperfusion")
    )
    result = predict(phantom.dwi, phantom.adc, phantom.tmax, lesion=lesion, hypoperfusion=hypoperfusion)
    for name in ("core", "infarct"):
        np.testing.assert_array_equal(result[name].array, clean[name].array & upper)
    assert result.values["hypoperfusion_ml"] == pytest.approx(hypoperfusion.volume_ml)
    assert result.values["tmax_10s_ml"] < clean.values["tmax_10s_ml"]
    assert "Corrected by the user: DWI lesion, Hypoperfusion" in result.report().html()


@pytest.mark.parametrize(
    ("core_ml", "hypoperfusion_ml", "met"),
    [
        (69.9, 130, True),
        (70, 200, False),
        (50, 90, True),
        (50, 89, False),
        (5, 20, True),
        (5, 19.9, False),
        (0, 15, True),
    ],
)
def test_target_mismatch_has_the_trials_limits(core_ml, hypoperfusion_ml, met):
    assert mismatch(core_ml, hypoperfusion_ml, 0)["target_mismatch"] is met


def test_the_command_writes_masks_that_hold_its_figures(cli, tmp_path):
    assert cli("tissue-fate", "sample-data", "--out", tmp_path).exit_code == 0
    inputs = [word for name in ("dwi", "adc", "tmax") for word in (f"--{name}", tmp_path / f"{name}.nii.gz")]
    assert "side: left" in cli("tissue-fate", "predict", *inputs, "--out", tmp_path / "out").output
    values = json.loads((tmp_path / "out" / "result.json").read_text())
    for name in ("lesion", "core", "hypoperfusion", "infarct"):
        mask = nibabel.load(tmp_path / "out" / f"{name}.nii.gz")
        np.testing.assert_allclose(mask.affine, nibabel.load(tmp_path / "dwi.nii.gz").affine)
        assert mask.get_fdata().sum() * np.prod(mask.header.get_zooms()) / 1000 == pytest.approx(values[f"{name}_ml"])
    assert values["mismatch_ratio"] == pytest.approx(values["hypoperfusion_ml"] / values["core_ml"])
    assert f"{values['core_ml']:.1f} mL" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
