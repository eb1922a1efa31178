from dataclasses import replace

import numpy as np
import pytest

from brainoutcome import stroke_outcome
from brainoutcome.errors import InputError
from brainoutcome.images import Mask
from brainoutcome.phantoms.head import axial_grid
from brainoutcome.phantoms.outcome import SMALL, Patient, outcome_series
from brainoutcome.stroke_outcome import whole_brain
from brainoutcome.stroke_outcome.classifiers import LABELS
from brainoutcome.stroke_outcome.sample import feature_table
from brainoutcome.tables import read_table


@pytest.fixture(scope="module")
def cohort():
    """The paper's size, with few features. benchmarks/stroke_outcome_cohort.py runs it with all of them."""
    return feature_table(88, 156, frames=(10, 18, 22, 26))


@pytest.fixture(scope="module")
def model(cohort):
    return stroke_outcome.train(cohort, method="logistic", folds=2, tables=False)["model"]


def test_all_13_classifiers_find_the_planted_deficit(cohort):
    values = stroke_outcome.validate(cohort, folds=2, tables=False).values
    assert (values["patients"], values["scans"], len(values["methods"])) == (88, 156, 13)
    assert values["auc"] >= 0.85 and values["better_than_chance"] and values["mean_score"] > 0.75
    assert all(values["methods"][name]["auc"] > 0.75 for name in LABELS)


def test_shuffled_outcomes_are_chance(cohort):
    outcomes = np.random.default_rng(0).permutation(cohort["outcome"][:88])
    shuffled = cohort | {"outcome": np.resize(outcomes, 156)}
    assert not stroke_outcome.validate(shuffled, method=["logistic", "knn"], tables=False).values["better_than_chance"]


def test_the_tables_tell_a_telling_encoder_from_a_useless_one_and_the_baseline_is_never_chosen(cohort):
    random, poor = np.random.default_rng(0), np.array(cohort["outcome"]) > 2
    extra = {f"med3d10-{'a' * 12}_{n:04d}": random.normal(size=156) + poor for n in range(12)}
    extra |= {f"med3d18-{'b' * 12}_{n:04d}": random.normal(size=156) for n in range(12)}
    extra |= {"age": random.integers(40, 90, 156), "nihss": random.integers(0, 9, 156) + 6 * poor}
    extra |= {"lesion_log_ml": random.uniform(0, 3, 156) + 2 * poor}
    result = stroke_outcome.train(cohort | extra, method=["lda", "starter"], folds=3)
    scores = {(own["kind"], own["group"]): own["mean_score"]["lda"] for own in result.values["paper_tables"]}
    assert len(scores) == 8 and scores["alone", "med3d10"] > 0.8 > 0.6 > scores["alone", "med3d18"]
    assert result.values["method"] == "lda" and result.values["methods"]["starter"]["auc"] > 0.95
    gain = result.values["auc"] - result.values["methods"]["starter"]["auc"]
    assert result.values["against_baselines"]["starter"]["auc_difference"] == pytest.approx(gain)
    assert all(own.name.startswith(("dynamic", "static", "med3d18")) for own in result["model"].inputs)
    assert "Med3D ResNet-10" in result.report().html()


def test_an_empty_selection_gives_the_prevalence_and_no_verdict(tmp_path):
    cohort = {"patient": [f"P{n}" for n in range(40)], "outcome": np.arange(40) % 2}
    cohort["static_original_firstorder_Mean"] = np.arange(40) // 2 * 1.5
    trained = stroke_outcome.train(cohort, folds=2, out=tmp_path / "trained")
    assert any("No feature passed" in warning for warning in trained.values["warnings"])
    series = outcome_series(Patient(0.5, 2, 1))
    values = stroke_outcome.predict(model=tmp_path / "trained" / "model.zip", dsc=series, out=tmp_path / "out").values
    assert values["probability"] == pytest.approx(0.5, abs=0.05) and values["verdict"] is None


def test_a_prediction_computes_only_what_the_model_kept_and_names_the_frames(model, monkeypatch, tmp_path):
    asked, compute = [], whole_brain.radiomics.compute_pairs
    monkeypatch.setattr(
        whole_brain.radiomics, "compute_pairs", lambda *given: asked.extend(given[3]) or compute(*given)
    )
    mild, severe = (outcome_series(Patient(severity, 0, 500), motion_mm=0.5) for severity in (0.1, 0.95))
    values = stroke_outcome.predict(model=model, dsc=severe, out=tmp_path / "out").values
    assert 0 < len(asked) == sum(own.name.startswith("dynamic") for own in model.inputs) < 20
    assert [own["frame"] for own in values["frame_drivers"]] == sorted({frame for frame, _ in asked})
    assert values["verdict"] == "mRS 3-6" and "Phantom" in values["warnings"][0]
    assert stroke_outcome.predict(model=model, dsc=mild).values["probability"] < values["probability"] - 0.4
    severe.save(tmp_path / "dsc.nii")
    many = stroke_outcome.predict(model=model, cohort={"patient": ["A"], "dsc": [tmp_path / "dsc.nii"]}, frame_s=1.52)
    assert many["predictions"]["probability"][0] == pytest.approx(values["probability"], abs=1e-4)


def test_another_voxel_size_is_flagged_and_a_missing_series_refused(model):
    series = replace(outcome_series(Patient(0.5, 2, 1)), grid=SMALL.moved(np.diag([1, 1, 0.8, 1])))
    warnings = stroke_outcome.predict(model=model, dsc=series).values["warnings"]
    assert any("slice spacing is 9.6 mm" in warning for warning in warnings)
    with pytest.raises(InputError, match="needs --dsc"):
        stroke_outcome.predict(model=model, age=70)


def test_scans_and_their_table_give_one_model_beside_a_baseline_from_the_lesions(tmp_path):
    stroke_outcome.sample_data(tmp_path, patients=12)
    table = feature_table(12, 12, frames=(18,))
    wanted = [name for name in table if name.startswith("dynamic")]
    scans = {name: column.text() for name, column in read_table(tmp_path / "cohort.csv").columns.items()}
    scans["dsc"] = [tmp_path / cell for cell in scans["dsc"]]
    for index in range(12):
        lesion = np.zeros((20, 20, 20), bool)
        lesion[5:12, 5:12, 5 : 6 + index] = True
        Mask(lesion, axial_grid((20, 20, 20), (4, 4, 4))).save(tmp_path / f"{index}.nii")
    clinical = {"age": 60 + np.arange(12) % 5, "nihss": np.arange(12) % 7}
    clinical |= {"lesion": [tmp_path / f"{index}.nii" for index in range(12)]}
    options = {"features": [*wanted, "age", "nihss", "lesion_log_ml"], "method": ["lda", "starter"], "folds": 2}
    direct, tabled = (stroke_outcome.train(own | clinical, mni=True, **options) for own in (scans, table))
    assert direct.values["feature_count"] == tabled.values["feature_count"] == len(wanted) + 3
    assert (
        direct.values["voxel_mm"] == tabled.values["voxel_mm"] == {"scan_pixel_mm": [5, 5], "scan_slice_mm": [12, 12]}
    )
    for column in ("probability", "probability_starter"):
        np.testing.assert_allclose(direct["predictions"][column], tabled["predictions"][column], atol=0.02)
