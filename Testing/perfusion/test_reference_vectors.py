"""Against OSIPI's vectors, real glioblastoma curves and a dual-echo measurement."""

import csv

import numpy as np
import pytest
from scipy.io import loadmat
from scipy.optimize import least_squares

from brainoutcome import perfusion
from brainoutcome.images import Mask, Series
from brainoutcome.perfusion.arterial import parker_blood_mm
from brainoutcome.perfusion.deconvolution import deconvolve
from brainoutcome.perfusion.dsc_maps import STRONG_LEAK_PER_MIN
from brainoutcome.perfusion.leakage import correct_leakage
from brainoutcome.perfusion.relaxation import concentration_mm, fit_r1
from brainoutcome.phantoms.head import axial_grid


def cases(data, name):
    with (data / "osipi" / name).open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert rows
    return [
        {key: np.array(cell.split(), float).squeeze() for key, cell in row.items() if key != "label"} for row in rows
    ]


def in_a_row(curves, **sidecar):
    grid = axial_grid((len(curves), 1, 1), (2, 2, 5))
    return Series(np.array(curves, np.float32).T[:, :, None, None], grid, metadata=sidecar)


@pytest.mark.parametrize("model", ["tofts", "extended_tofts"])
def test_tofts_vectors_pass_through_the_command(data, model):
    for case in cases(data, f"DCEmodels/dce_DRO_data_{model}.csv"):
        aif = {"time_s": case["ta"], "plasma_mm": case["ca"]}
        result = perfusion.dce(in_a_row([case["C"]]), concentration=True, aif=aif)
        np.testing.assert_allclose(result["ktrans"].array.item(), case["Ktrans"], atol=0.005, rtol=0.1)
        np.testing.assert_allclose(result["ve"].array.item(), case["ve"], atol=0.05)
        np.testing.assert_allclose(result["vp"].array.item(), case.get("vp", 0), atol=0.025)


def test_dsc_vectors_pass(data):
    for case in cases(data, "DSCmodels/dsc_data.csv"):
        found = deconvolve(case["C_tis"][None], case["C_aif"], float(case["tr"]))
        np.testing.assert_allclose(found.cbv, case["cbv"], atol=1, rtol=0.1)
        np.testing.assert_allclose(found.cbf, case["cbf"], atol=15, rtol=0.1)
        assert abs(found.tmax_s) < 1


@pytest.mark.parametrize("with_mask", [True, False])
def test_dsc_vectors_pass_as_raw_signal(data, with_mask):
    rows = cases(data, "DSCmodels/dsc_data.csv")
    curves = np.array([rows[0]["C_aif"], *(case["C_tis"] for case in rows)])
    series = in_a_row(1000 * np.exp(-0.6 * curves), EchoTime=0.03, RepetitionTime=1.243)
    first = (np.arange(len(curves)) == 0)[:, None, None]
    mask = Mask(~first, series.grid) if with_mask else None
    result = perfusion.dsc(series, aif=Mask(first, series.grid), mask=mask)
    np.testing.assert_allclose(result["cbv"].array[~first], [case["cbv"] for case in rows], atol=1, rtol=0.1)
    np.testing.assert_allclose(result["cbf"].array[~first], [case["cbf"] for case in rows], atol=15, rtol=0.1)


@pytest.mark.parametrize(("name", "per_s"), [("brain", 1), ("quiba", 1000)])
def test_t1_vectors_pass(data, name, per_s):
    for case in cases(data, f"T1_mapping/t1_{name}_data.csv"):
        found = fit_r1(case["s"][None], case["FA"], case["TR"][0])
        np.testing.assert_allclose(found, per_s * case["R1"], atol=0.05, rtol=0.05)


def test_concentration_vectors_pass(data):
    for case in cases(data, "SI_to_Conc/SI2Conc_data.csv"):
        baseline = case["s"][1 : int(case["numbaselinepts"])].mean(keepdims=True)
        found = concentration_mm(case["s"][None], baseline, case["T1base"][None], case["TR"], case["FA"], case["r1"])
        np.testing.assert_allclose(found[0], case["conc"], atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("name", ["ParkerAIF_ref", "ParkerAIF_ref_with_delay"])
def test_parker_vectors_pass(data, name):
    rows = cases(data, f"PopulationAIF_DCE/{name}.csv")
    found = parker_blood_mm(np.array([60 * row["time"] - row["delay"] for row in rows]))
    np.testing.assert_allclose(found, [row["Cb"] for row in rows], atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("study", ["0185", "0881"])
def test_glioblastoma_curves_fit_as_well_as_bounded_least_squares(data, study):
    stored = loadmat(data / "glioblastoma_dce" / f"TCGA-06-{study}-1-curves.mat")
    curves, minutes, plasma = stored["Ct"].T, stored["t"].ravel(), stored["Cp"].ravel()
    ages = minutes[:, None] - (fine := np.linspace(minutes[0], minutes[-1], 691))[1:] + (step := fine[1] - fine[0]) / 2
    inflow = np.interp(fine[1:] - step / 2, minutes, plasma) * step * (ages > 0)

    def misfit(values, curve):
        ktrans, ve, vp = values
        return ktrans * (inflow * np.exp(-ktrans / ve * ages.clip(0))).sum(axis=1) + vp * plasma - curve

    chosen = np.flatnonzero(np.isfinite(curves).all(axis=1))[:: len(curves) // 40]
    bounds = ([0, 1e-3, 0], [5, 1, 1])
    theirs = np.array(
        [2 * least_squares(misfit, [0.1, 0.2, 0.02], bounds=bounds, args=[curves[n]]).cost for n in chosen]
    )
    for max_delay_s in (10, 0):
        aif = {"time_s": 60 * minutes, "plasma_mm": plasma}
        result = perfusion.dce(in_a_row(curves), concentration=True, aif=aif, curves=True, max_delay_s=max_delay_s)
        fitted = result["curves"].fitted[result["curves"].rows.ravel()[chosen]]
        assert np.mean(((fitted - curves[chosen]) ** 2).sum(axis=1) <= 1.05 * theirs) >= 0.9
        assert np.nanmin(result["ktrans"].array) >= 0
        assert np.nanmax(result["ve"].array + result["vp"].array) <= 1 + 1e-6
        assert result.values["missing_voxels"] == np.count_nonzero(np.isnan(curves).any(axis=1))
    # With no delay, the three maps alone must reproduce the fit in a model that is not ours.
    maps = np.array([result[name].array.ravel()[chosen] for name in ("ktrans", "ve", "vp")]).T + np.array([0, 1e-9, 0])
    ours = np.array([(misfit(values, curves[n]) ** 2).sum() for values, n in zip(maps, chosen, strict=True)])
    assert np.mean(ours <= 1.05 * theirs) >= 0.9


def test_leakage_correction_moves_a_real_tumour_towards_its_dual_echo_result(data):
    stored = loadmat(data / "dsc_curves" / "bni_dual_echo_tumour.mat")
    times_s = 1.5 * np.arange(121)
    white, tumour = (
        np.log(stored[key][:, :40].mean(axis=1, keepdims=True) / stored[key]) for key in ("NAWM_SIt", "tumor_SIt")
    )

    def single_and_dual(falls):
        return falls[1] / 0.030, (falls[1] - falls[0]) / 0.028  # the second has no T1 effect

    (white, white_dual), (tumour, tumour_dual) = single_and_dual(white), single_and_dual(tumour)
    # The dual-echo curve still holds the T2* of leaked agent, which ordinary least squares separates.
    truth = np.linalg.lstsq(np.column_stack([white_dual, white_dual.cumsum()]), tumour_dual, rcond=None)[0][0]
    corrected, k2 = correct_leakage(np.float32([tumour, white]), white, times_s)
    plain, rcbv = tumour.sum() / white.sum(), corrected[0].sum() / white.sum()
    assert plain < 0 < rcbv
    assert abs(rcbv - truth) < 0.25 * abs(plain - truth)
    assert k2[0] > STRONG_LEAK_PER_MIN  # so that the result warns of what is left
    np.testing.assert_allclose(corrected[1], white, atol=1e-3)
    dual = correct_leakage(np.float32([tumour_dual]), white_dual, times_s)[0]
    assert dual.sum() / white_dual.sum() == pytest.approx(truth, rel=0.15)
