"""Sharp edges that move, faint boluses and noisy T1 maps: the right value, or a message."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from brainoutcome import perfusion
from brainoutcome.errors import InputError
from brainoutcome.images import Image, Series
from brainoutcome.perfusion.arterial import parker_blood_mm
from brainoutcome.phantoms.dce import dce_phantom
from brainoutcome.phantoms.head import axial_grid
from image_files import dice
from perfusion_blocks import ARTERY, BRAIN, GREY, GRID, LESION, WHITE, X, Y, Z, blocks

FLUID = (np.abs(X - 8) < 7) & (np.abs(Y) < 25) & (np.abs(Z) < 15)


def stepping(shift_mm, **options):
    series = blocks(noise=0, dose=0.4, **options)
    series.array[:, FLUID] = 1400
    series.array[25:] = ndimage.shift(series.array[25:], (0, shift_mm / 4, shift_mm / 8, 0), order=1)
    return replace(series, array=np.abs(series.array + np.random.default_rng(0).normal(0, 15, series.array.shape)))


def warns(result, words):
    return any(words in warning for warning in result.values["warnings"])


def test_a_small_step_invents_no_delay_or_leak_at_sharp_edges():
    result = perfusion.dsc(stepping(1, delay_s=0, flow=30, mtt_s=4))
    assert result.values["tmax_over_6s_ml"] == 0
    assert not warns(result, "leaks")
    assert np.nanmedian(result["rcbv"].array[WHITE & ~FLUID]) == pytest.approx(1, abs=0.05)


def test_a_lesion_keeps_its_outline_after_a_step():
    assert dice(perfusion.dsc(stepping(3))["tmax"].array > 6, LESION) > 0.95


def test_a_weak_bolus_is_mapped_whole_with_a_warning():
    result = perfusion.dsc(blocks(dose=0.25, noise=35, flow=30, mtt_s=4))
    assert dice(result["tmax"].array > 6, LESION) > 0.85
    assert result["unmeasured"].array[WHITE | GREY].mean() < 0.02
    assert warns(result, "bolus is weak")


def test_a_lesion_with_little_flow_is_measured_in_noise():
    assert dice(perfusion.dsc(blocks(dose=0.45, noise=25, flow=8, mtt_s=6))["tmax"].array > 6, LESION) > 0.85


def test_a_lesion_with_no_flow_is_named_and_not_filled_from_its_neighbours():
    result = perfusion.dsc(blocks(dose=0.45, noise=25, flow=0))
    assert result["unmeasured"].array[LESION].mean() > 0.9
    assert warns(result, "no measurable bolus")


@pytest.mark.parametrize(("noise", "smoothing_mm", "remedy"), [(90, 7, "injection"), (35, 0, "--smoothing-mm")])
def test_a_bolus_too_weak_to_map_is_refused(noise, smoothing_mm, remedy):
    with pytest.raises(InputError, match=f"too weak.*{remedy}"):
        perfusion.dsc(blocks(dose=0.25, noise=noise, blood=0.5), smoothing_mm=smoothing_mm, motion_correction=False)


@pytest.fixture(scope="module")
def leaky():
    """Concentration, signal at an SNR of 20, and flip-angle images, of a lesion with a Ktrans of 0.15 /min."""
    fine_s = np.arange(0, 180, 0.1)
    blood = parker_blood_mm(fine_s - 20)
    leak = 0.15 / 600 * np.convolve(blood, np.exp(-fine_s / 120))[: len(fine_s)]
    labels = BRAIN + 1 * LESION + 2 * ARTERY
    mm = np.array([0 * blood, 0.02 * blood / 0.58, (0.03 * blood + leak) / 0.58, blood]).T[::30, labels]
    r1, random = 1 / np.array([1, 1, 1.4, 1.6])[labels], np.random.default_rng(0)

    def scan(kind, r1, flip_deg):
        decay, flip = np.exp(-0.005 * r1), np.radians(flip_deg)
        signal = 1e4 * BRAIN * np.sin(flip) * (1 - decay) / (1 - decay * np.cos(flip))
        sidecar = {"RepetitionTime": 0.005, "FlipAngle": flip_deg}
        return kind(np.abs(signal + random.normal(0, 13, signal.shape)), GRID, metadata=sidecar)

    return Series(mm, GRID), scan(Series, r1 + 4.5 * mm, 20), [scan(Image, r1, flip_deg) for flip_deg in (2, 15)]


def test_noise_in_t1_does_not_choose_the_arteries_and_blood_does_not_count_as_enhancing(leaky):
    result = perfusion.dce(leaky[1], vfa=leaky[2], frame_s=3, motion_correction=False)
    assert result.values["ktrans_median"] == pytest.approx(0.15, rel=0.08)
    assert result.values["enhancing_ml"] == pytest.approx(LESION.sum() * GRID.voxel_ml, rel=0.03)


def test_flip_angles_in_the_wrong_order_are_refused(leaky):
    with pytest.raises(InputError, match="15,2 is in another order"):
        perfusion.dce(leaky[1], vfa=leaky[2], vfa_flips_deg=[15, 2], frame_s=3)


@pytest.mark.filterwarnings("error")
def test_concentrations_taken_for_signal_name_the_option(leaky):
    with pytest.raises(InputError, match="give --concentration"):
        perfusion.dce(leaky[0], t1_ms=1400, tr_ms=5, flip_deg=20, frame_s=3, motion_correction=False)


def test_a_population_input_does_not_make_healthy_brain_enhance():
    phantom = dce_phantom(axial_grid((56, 56, 14), (4, 4, 8)))
    values = perfusion.dce(phantom.series, aif="parker", t1_ms=1400).values
    assert values["enhancing_ml"] == pytest.approx(phantom.tumour.volume_ml, rel=0.05)
