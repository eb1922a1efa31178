"""No bolus, a truncated bolus and heavy motion get a message; series that only look a little like them do not."""

from dataclasses import replace

import numpy as np
import pytest

from brainoutcome import perfusion
from brainoutcome.errors import InputError
from brainoutcome.images import read_series
from brainoutcome.perfusion.bolus import find_dsc_bolus
from brainoutcome.perfusion.motion import estimate_motion
from brainoutcome.phantoms.dsc import Injection, restless, simulate, stroke_anatomy
from brainoutcome.phantoms.head import axial_grid, pose
from image_files import dice
from perfusion_blocks import LESION, blocks

TIMES_S = np.arange(60) * 1.5


@pytest.fixture(scope="module")
def anatomy():
    return stroke_anatomy(axial_grid((52, 58, 16), (3.6, 3.6, 7.0)))


def jerk(frame, **move):
    return np.array([pose(**move) if index >= frame else pose() for index in range(50)])


def test_real_series_without_contrast_are_refused_for_having_no_bolus(data, cli, tmp_path):
    folders = sorted((data / "dicom").glob("*/dicom"))
    assert len(folders) == 8
    for folder in folders:
        finished = cli("perfusion", "dsc", folder, "--out", tmp_path / "out")
        assert finished.exit_code == 1
        assert "no bolus" in finished.output
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "frames"),
    [("ge_epi", np.arange(40) % 10), ("ge_epi", np.r_[0:10, [8, 9] * 12]), ("siemens_mosaic_ax", np.arange(20) % 2)],
)
def test_a_real_series_is_refused_however_long_it_is(data, name, frames):
    series = read_series(data / "dicom" / name / "dicom")
    with pytest.raises(InputError, match="no bolus"):
        perfusion.dsc(replace(series, array=series.array[frames]), frame_s=1.5)


@pytest.mark.parametrize(
    "signal",
    [
        np.ones(60),
        1 + 0.3 * 0.4 ** np.arange(60),
        np.linspace(1, 0.9, 60),
        np.where(TIMES_S < 30, 1, 0.9),
        1 + 0.04 * np.sin(TIMES_S / 3),
        np.where(TIMES_S == 30, 0.7, 1),
        np.where(TIMES_S < 30, 1, 1.4),
    ],
    ids=["flat", "settling", "drift", "step", "waves", "spike", "enhancement"],
)
@pytest.mark.parametrize("seed", range(4))
def test_other_changes_of_signal_are_no_bolus(signal, seed):
    with pytest.raises(InputError, match="no bolus"):
        find_dsc_bolus(signal + np.random.default_rng(seed).normal(0, 0.001, 60), TIMES_S, "scan")


def test_a_real_volunteers_head_turns_are_measured_as_heavy(data):
    motion = estimate_motion(read_series(data / "dicom" / "ge_epi" / "dicom"))
    assert motion.step_mm[1] < 1.5 < 15 < motion.step_mm[2]


def test_a_restless_patient_without_contrast_has_no_bolus(anatomy):
    with pytest.raises(InputError, match="no bolus"):
        perfusion.dsc(simulate(anatomy, Injection(dose=0), poses=restless(50, 2)))


@pytest.mark.parametrize("arrival_s", [-8, -6, -4, -2, 0, 56, 62, 69])
def test_a_bolus_cut_at_either_end_is_refused(arrival_s):
    with pytest.raises(InputError, match="truncated"):
        perfusion.dsc(blocks(arrival_s=arrival_s), motion_correction=False)


@pytest.mark.parametrize(
    "poses",
    [jerk(14, shift_mm=(12, 0, 0)), jerk(8, turn_deg=(0, 0, 20)), jerk(18, shift_mm=(0, 35, 20)), restless(50, 14, 3)],
    ids=["shift", "turn", "out of view", "restless"],
)
def test_heavy_motion_is_refused(anatomy, poses):
    with pytest.raises(InputError, match="heavy motion"):
        perfusion.dsc(simulate(anatomy, poses=poses))


def test_a_jerk_at_the_peak_of_the_bolus_is_corrected(anatomy):
    result = perfusion.dsc(simulate(anatomy, poses=jerk(14, shift_mm=(3, -2, 1), turn_deg=(0, 0, 3))))
    motion = result.values["motion"]
    np.testing.assert_allclose(motion["turn_deg"][14], [0, 0, 3], atol=0.25)
    np.testing.assert_allclose(motion["shift_mm"][14], [3, -2, 1], atol=0.4)
    assert max(motion["displacement_mm"][:14]) < 0.2
    assert dice(result["tmax"].array > 6, (anatomy.delay_s > 6) & (anatomy.cbv > 0.5)) > 0.85


def test_a_tremor_of_a_millimetre_and_a_degree_is_corrected(anatomy):
    poses = np.array([pose(move[:3], move[3:]) for move in np.random.default_rng(1).normal(0, 1, (50, 6))])
    poses[:5] = pose()
    result = perfusion.dsc(simulate(anatomy, poses=poses))
    assert dice(result["tmax"].array > 6, (anatomy.delay_s > 6) & (anatomy.cbv > 0.5)) > 0.85


def test_heavy_motion_after_the_passage_costs_only_those_frames(anatomy):
    result = perfusion.dsc(simulate(anatomy, poses=jerk(45, shift_mm=(15, 0, 0))))
    assert any("last 5 frames" in warning for warning in result.values["warnings"])
    assert dice(result["tmax"].array > 6, (anatomy.delay_s > 6) & (anatomy.cbv > 0.5)) > 0.85


def test_a_strong_bolus_in_a_still_head_is_not_taken_for_motion(anatomy):
    assert perfusion.dsc(simulate(anatomy, Injection(dose=3))).values["motion_max_mm"] < 0.3


def test_one_dark_frame_does_not_hide_the_bolus():
    series = blocks()
    series.array[35] *= 0.5
    result = perfusion.dsc(series)
    assert dice(result["tmax"].array > 6, LESION) > 0.97
    assert any("interpolated: 35" in warning for warning in result.values["warnings"])


def test_one_volume_is_no_series():
    with pytest.raises(InputError, match="one volume"):
        perfusion.dsc(blocks().frame(0))
