import csv
import json
import zipfile

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from brainoutcome import thrombolysis
from brainoutcome.errors import InputError
from brainoutcome.learning import read_card
from brainoutcome.phantoms.thrombolysis import thrombolysis_cohort
from brainoutcome.tables import Sheet

PATIENT = {"age": 70, "sex": "F", "cardioembolic": "no", "diabetes": "yes", "hyperlipidaemia": 0, "hypertension": True}
PATIENT |= {"bmi": 25, "onset": 3, "nihss": 20}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return thrombolysis.demo(tmp_path_factory.mktemp("trained"))


@pytest.fixture(scope="module")
def model(trained):
    return trained.folder / "model.zip"


def test_training_finds_the_planted_features_and_says_that_they_are_phantoms(trained, model):
    values, page = trained.values, (trained.folder / "report.html").read_text()
    assert values["better_than_chance"]
    assert [own["name"] for own in values["weights"][:2]] == ["nihss", "onset (h)"]
    assert [own["methods"] for own in values["comparisons"][:2]] == [
        ["advanced-knn", "knn"],
        ["advanced-knn", "logistic"],
    ]
    for words in ("Phantom data", "not a treatment effect", "Majority class", "Stability", "Baseline characteristics"):
        assert words in page
    assert "P0001" not in page
    fields = {own["name"]: own for own in read_card(model)["inputs"]}
    assert (fields["nihss"]["limits"], fields["onset (h)"]["unit"]) == ([0, 42], "h")


def test_a_dose_that_follows_severity_is_dropped_and_a_randomised_one_is_kept(trained):
    assert "nihss" in trained.values["treatment_checks"][0]["depends_on"]
    assert "dose" not in trained.values["features"]
    cohort = thrombolysis_cohort(100).columns
    twice = {name: [*cohort[name]] * 2 for name in ("nihss", "outcome")} | {"arm": [0.6] * 100 + [0.9] * 100}
    values = thrombolysis.validate(twice, treatment="arm", method="knn", folds=2).values
    assert values["treatment_checks"][0]["depends_on"] == []
    assert "arm" in values["features"]


def test_one_patient_gets_a_probability_its_drivers_and_similar_patients(cli, model, tmp_path):
    options = [word for name, value in PATIENT.items() for word in ("--value", f"{name}={value}")]
    assert cli("thrombolysis", "predict", "--model", model, *options, "--out", tmp_path).exit_code == 0
    values = json.loads((tmp_path / "result.json").read_text())
    assert values["probability"] == thrombolysis.predict(model=model, **PATIENT).values["probability"] > 0.7
    assert (values["verdict"], values["drivers"][0]["name"]) == ("mRS 3-6", "nihss")
    assert thrombolysis.predict(model=model, values=PATIENT | {"nihss": 2}).values["probability"] < 0.4
    cohort = thrombolysis_cohort().frame()
    assert len(values["similar_patients"]) == 13
    for similar in values["similar_patients"]:
        same = cohort[
            (cohort["nihss"] == similar["values"]["nihss"]) & (cohort["onset (h)"] == similar["values"]["onset (h)"])
        ]
        assert (similar["outcome"] == "mRS 3-6") in (same["outcome"] > 2).tolist()
    assert "Phantom data" in (tmp_path / "report.html").read_text()
    assert "trained on phantoms" in (tmp_path / "predictions.csv").read_text()


def test_a_value_outside_the_training_range_or_unknown_is_flagged(model):
    flags = thrombolysis.predict(model=model, values=PATIENT | {"onset": 9, "nihss": None}).values["flags"]
    assert "outside the training range" in flags[0]
    assert "nihss is missing" in flags[1]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (PATIENT | {"nihss": 50}, "outside 0 to 42"),
        (PATIENT | {"onset": "90 min"}, "is in min. Give it in h"),
        (PATIENT | {"nihhs": 5}, "no input named 'nihhs'"),
        ({"age": 70}, "the model needs .*nihss"),
        ({}, "either one patient"),
    ],
)
def test_a_patient_who_cannot_be_predicted_is_refused(model, values, message):
    with pytest.raises(InputError, match=message):
        thrombolysis.predict(model=model, values=values)


def test_another_coding_of_a_level_is_refused_and_not_imputed():
    cohort = thrombolysis_cohort(60).columns
    model = thrombolysis.train(cohort, method="logistic", folds=2)["model"]
    assert not model.card["stores_rows"]
    with pytest.raises(InputError, match=r"column 'sex': '1' is not a level.*female, male"):
        thrombolysis.predict(model=model, cohort={**cohort, "sex": [1, 2] * 30})


def test_a_model_no_better_than_chance_gives_no_verdict():
    model = thrombolysis.train(thrombolysis_cohort(100, signal=0).columns, folds=3)["model"]
    values = thrombolysis.predict(model=model, values=PATIENT).values
    assert values["verdict"] is None
    assert any("no better than chance" in warning for warning in values["warnings"])


def test_a_saved_model_is_scored_on_a_new_cohort_but_not_on_its_own(cli, model, tmp_path):
    new = thrombolysis_cohort(150, seed=1)
    Sheet({**new.columns, "patient": ["=1+1", *new["patient"][1:]]}).save(tmp_path / "new.csv")
    assert (
        cli("thrombolysis", "evaluate", tmp_path / "new.csv", "--model", model, "--out", tmp_path / "o").exit_code == 0
    )
    rows = list(csv.DictReader((tmp_path / "o" / "predictions.csv").read_text().splitlines()))
    auc = roc_auc_score(new["outcome"] > 2, [float(row["probability"]) for row in rows])
    assert json.loads((tmp_path / "o" / "result.json").read_text())["auc"] == pytest.approx(auc)
    assert auc > 0.75
    assert rows[0]["patient"] == "'=1+1"
    with pytest.raises(InputError, match="the cohort that the model was trained on"):
        thrombolysis.evaluate(thrombolysis_cohort().columns, model=model)


def test_a_european_export_validates_like_the_clean_table_and_text_stays_text(cli, tmp_path):
    frame = thrombolysis_cohort(60).frame().rename(columns={"bmi": "<b>$x^$"})
    expected = thrombolysis.validate(frame, folds=2, method=["knn", "logistic"]).values["auc"]
    text = frame.rename(columns=str.upper).to_csv(sep=";", decimal=",", index=False).replace(";yes", ";Y")
    (tmp_path / "export.csv").write_text("Stroke unit\n\n" + text, encoding="utf-8-sig")
    options = ["--folds", 2, "--method", "knn", "--method", "logistic", "--out", tmp_path / "out"]
    assert cli("thrombolysis", "validate", tmp_path / "export.csv", *options).exit_code == 0
    assert json.loads((tmp_path / "out" / "result.json").read_text())["auc"] == expected
    assert "&lt;B&gt;" in (tmp_path / "out" / "report.html").read_text()


def test_a_refusal_is_one_message_and_leaves_no_folder(cli, tmp_path):
    Sheet({**thrombolysis_cohort(30).columns, "outcome": np.arange(30) % 8}).save(tmp_path / "bad.csv")
    result = cli("thrombolysis", "train", tmp_path / "bad.csv", "--out", tmp_path / "out")
    assert result.exit_code == 1
    assert "bad.csv: row 9, column 'outcome': '7'" in result.output
    assert not (tmp_path / "out").exists()


def test_on_real_stroke_patients_the_advanced_knn_beats_plain_knn(data):
    table, features = data / "soop" / "participants.tsv", "age,sex,nihss,priorstroke,bmi"
    values = thrombolysis.validate(table, id="participant_id", outcome="gs_rankin_6isdeath", features=features).values
    assert values["methods"]["advanced-knn"]["auc"] > max(0.726, values["methods"]["knn"]["auc"])
    assert values["auc"] >= 0.75
    assert (values["patients"], len(values["left_out"])) == (584, 619)
    assert any("'89+' as 89" in warning for warning in values["warnings"])


def test_training_patients_are_recognised_among_new_ones(model):
    import pandas as pd

    old, new = thrombolysis_cohort().frame(), thrombolysis_cohort(60, seed=1).frame()
    for table in (old[1:], old[::3], pd.concat([old, new]), pd.concat([new, old])):
        with pytest.raises(InputError, match="the model was trained on"):
            thrombolysis.evaluate(table, model=model)


def test_a_reversed_outcome_and_a_column_in_another_unit_are_named(model):
    new = thrombolysis_cohort(100, seed=1).frame()
    warnings = " ".join(
        thrombolysis.evaluate(new.assign(outcome=5 - new.outcome.clip(0, 5)), model=model).values["warnings"]
    )
    assert "coded the other way" in warnings
    in_minutes = new.assign(**{"onset (h)": 60 * new["onset (h)"]})
    assert "Most values of 'onset (h)'" in " ".join(
        thrombolysis.predict(model=model, cohort=in_minutes).values["warnings"]
    )


def test_one_input_under_two_names_is_refused(model):
    with pytest.raises(InputError, match="are the same input"):
        thrombolysis.predict(model=model, values={"onset (h)": 1}, **PATIENT)


def test_a_noisy_proxy_is_named_and_a_reference_level_has_no_p_value(tmp_path):
    y = np.arange(80) % 2
    proxy = np.where(np.arange(80) < 6, 1 - y, y)
    table = {"x7": proxy, "cause": np.random.default_rng(0).choice(["a", "b", "c"], 80), "outcome": y}
    result = thrombolysis.validate(table, method="logistic", folds=4, out=tmp_path / "out")
    assert "'x7' alone has an AUC of 0.9" in result.values["card"]["cautions"][0]
    assert (result.folder / "report.html").read_text().count("not tested") == 1


@pytest.mark.parametrize("key", ["settings", "unused_inputs"])
def test_a_card_that_lacks_an_entry_is_refused_as_damaged(model, tmp_path, key):
    with zipfile.ZipFile(model) as whole, zipfile.ZipFile(tmp_path / "cut.zip", "w") as cut:
        card = json.loads(whole.read("card.json"))
        del card[key]
        for name in whole.namelist():
            cut.writestr(name, json.dumps(card) if name == "card.json" else whole.read(name))
    with pytest.raises(InputError, match="damaged"):
        thrombolysis.predict(model=tmp_path / "cut.zip", **PATIENT)
