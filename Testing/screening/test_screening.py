import json

import numpy as np
import pytest
from sklearn.feature_selection import RFE, RFECV
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from xgboost import XGBClassifier

from brainoutcome import screening
from brainoutcome.learning import Training, metrics
from brainoutcome.phantoms.screening import screening_cohort
from brainoutcome.screening.analyses import downsampled, without_outliers
from brainoutcome.screening.elimination import rank_features
from brainoutcome.tables import read_table


def sample(classes, columns=25):
    y = np.arange(60) % classes
    x = np.random.default_rng(classes).normal(size=(60, columns))
    x[:, :3] += y[:, None]
    return scale(x), y


@pytest.mark.parametrize("classes", [2, 3])
def test_the_ranking_is_scikit_learns(classes):
    x, y = sample(classes)
    reference = RFE(SVC(kernel="linear", tol=1e-6), n_features_to_select=1).fit(x, y)
    assert rank_features(x, y).tolist() == np.argsort(reference.ranking_).tolist()


def test_our_top_ten_are_a_top_ten_of_rfecv():
    x, y = sample(2)
    ranks = RFECV(SVC(kernel="linear", tol=1e-6), cv=3).fit(x, y).ranking_
    assert ranks[rank_features(x, y)[:10]].tolist() == sorted(ranks)[:10]


def test_a_wide_table_is_ranked_whole():
    ranking = rank_features(*sample(3, 1500))
    assert sorted(ranking) == list(range(1500))
    assert set(ranking[:10]) & {0, 1, 2}


def test_the_papers_accuracy_on_its_own_split_is_the_majority_baseline(data):
    table = read_table(data / "screening" / "cis.xlsx")
    x = np.column_stack([table.column(name).numbers().values for name in table.names[4:108]])
    infarct = (table.column("Binary classification label").numbers().values == 1).astype(int)
    whole = ~np.isnan(x).any(axis=1)
    ten = scale(x[whole][:, [60, 94, 99, 26, 100, 97, 30, 12, 11, 72]])
    x_train, x_test, y_train, y_test = train_test_split(ten, infarct[whole], test_size=0.2, random_state=73)
    model = XGBClassifier(max_depth=2, learning_rate=0.0001, n_estimators=100, subsample=0.7, n_jobs=1)
    probabilities = model.fit(x_train, y_train).predict_proba(x_test)
    truth = metrics.Truth(y_test, np.arange(18), np.zeros(18))
    figures = metrics.score(truth, probabilities[None], 0).figures
    assert whole.sum() == 90
    assert round(100 * figures["accuracy"], 2) == 88.89
    assert figures["accuracy"] == metrics.majority_baseline(truth, 2)["accuracy"]
    assert figures["specificity"] == 0


def test_on_the_papers_patients_the_two_class_model_is_no_better_than_chance(data):
    values = screening.validate(data / "screening" / "cis.xlsx", outcome="Binary classification label", jobs=1).values
    assert not values["better_than_chance"]
    assert (values["patients"], values["outcome"]["names"][1]) == (117, "cerebral infarction")
    assert list(values["methods"]) == ["xgboost", "svm", "knn", "tree", "forest", "logistic"]
    assert not any("label" in name for name in values["features"])
    for words in ("gives the outcome away: 'Three classification", "32 rows have a negative"):
        assert any(words in warning for warning in values["warnings"])


def test_the_papers_features_can_be_asked_for_and_the_other_label_is_never_one(data):
    options = {"outcome": "Three classification labels", "method": "knn", "holdout": 0.3}
    excluded = screening.validate(data / "screening" / "cis.xlsx", features="paper", **options).values[
        "excluded_columns"
    ]
    assert {"age", "sex", "education", "M4"} < set(excluded)
    assert any(name.startswith("Binary") for name in excluded)


def test_three_classes_are_learned_by_all_six_and_a_patient_is_placed_among_them(tmp_path):
    cohort = screening_cohort(120, signal=1.5, classes=3).frame()
    cohort = cohort[["patient", "M1", "M7", *(f"voice_{n}" for n in range(1, 13)), "outcome", "synthetic"]]
    trained = screening.train(cohort, holdout=0.4, out=tmp_path / "model")
    assert all(own["auc"] > 0.8 for own in trained.values["methods"].values())
    assert len(trained.values["card"]["inputs"]) == 10
    patient = dict.fromkeys(cohort.columns[1:-2], 0) | {"M7": 2, "voice_1": 2.2, "voice_2": -2.5}
    values = screening.predict(model=tmp_path / "model" / "model.zip", values=patient, out=tmp_path / "one").values
    assert values["verdict"] == "lacunar"
    assert sum(values["probabilities"].values()) == pytest.approx(1)
    placed = next(own for own in values["groups"]["features"] if own["name"] == "voice_1")
    assert placed["patient"] == 2.2
    assert [own[2] for own in placed["percentiles"]] == pytest.approx(cohort.groupby("outcome")["voice_1"].median())


def test_the_demo_finds_the_planted_features():
    values = screening.demo().values
    assert values["better_than_chance"]
    assert values["synthetic"]
    assert values["selection"]["voice_1"] == 1


def test_downsampling_and_outlier_removal_keep_the_right_training_rows():
    x = np.r_[np.linspace(0, 1, 19), 2.5][:, None]
    training = Training(x, (np.arange(20) % 4 == 0).astype(int), np.arange(20), 2, 0)
    assert np.bincount(training.y[downsampled(training, {})]).tolist() == [5, 5]
    assert [len(without_outliers(training, {"top": 1}, reach)) for reach in (1.5, 4)] == [19, 20]


def test_the_side_analyses_run_from_the_command_line(cli, tmp_path):
    cohort = screening_cohort(100, signal=1.3).frame()[["age", "M7", "voice_1", "voice_2", "voice_3", "outcome"]]
    cohort.to_csv(tmp_path / "cohort.csv", index=False)
    options = ["--method", "knn", "--top", 3, "--folds", 3, "--out", tmp_path / "out"]
    assert cli("screening", "analyse", tmp_path / "cohort.csv", *options).exit_code == 0
    values = json.loads((tmp_path / "out" / "result.json").read_text())
    assert {own["added"] for own in values["ablation"]} == {"M7", "voice_1", "voice_2"}
    assert values["ablation"][2]["auc"] > values["ablation"][0]["auc"]
    assert sum(own["patients"] for own in values["by_age"]) == 100
    assert [own["better_than_chance"] for own in values["training_changes"]] == [True] * 4
    names, rho = values["correlations"].values()
    assert rho[0][1] == pytest.approx(cohort[names[:2]].corr("spearman").iloc[0, 1])
