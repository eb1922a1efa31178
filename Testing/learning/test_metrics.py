import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference

from brainoutcome.learning import Options, metrics
from brainoutcome.learning.characteristics import characteristics
from brainoutcome.learning.cohort import load_cohort
from brainoutcome.learning.curves import curves
from brainoutcome.learning.fitted import calibrate, softmax


def predictions(rows, classes, seed=0, signal=1.0):
    y = np.arange(rows) % classes
    return y, softmax((signal * np.eye(classes)[y] + np.random.default_rng(seed).normal(size=(rows, classes))).round(1))


def score(y, probabilities, groups=None, widening=1.0):
    truth = metrics.Truth(y, np.arange(len(y)) if groups is None else groups, np.zeros_like(y), widening)
    return metrics.score(truth, probabilities[None], 0)


@pytest.mark.parametrize("classes", [2, 3])
def test_figures_equal_scikit_learns(classes):
    y, p = predictions(121, classes)
    called, average, risk = p.argmax(axis=1), *(("binary", p[:, 1]) if classes == 2 else ("macro", p))
    events = [1] if classes == 2 else range(classes)
    expected = {
        "auc": reference.roc_auc_score(y, risk, multi_class="ovr"),
        "accuracy": reference.accuracy_score(y, called),
        "balanced_accuracy": reference.balanced_accuracy_score(y, called),
        "sensitivity": reference.recall_score(y, called, average=average),
        "specificity": np.mean([reference.recall_score(y != k, called != k) for k in events]),
        "ppv": reference.precision_score(y, called, average=average),
        "npv": np.mean([reference.precision_score(y != k, called != k) for k in events]),
        "f1": reference.f1_score(y, called, average=average),
        "brier": reference.brier_score_loss(y, risk),
    }
    figures = score(y, p).figures
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    assert all(figures[f"{name}_ci"][0] < figures[name] < figures[f"{name}_ci"][1] for name in expected)


def test_the_auc_interval_is_about_delongs_and_copied_scans_do_not_narrow_it():
    y, p = predictions(300, 2)
    wins = np.sign(p[y == 1, 1][:, None] - p[y == 0, 1]) / 2
    delong = np.sqrt((wins.mean(axis=0).var(ddof=1) + wins.mean(axis=1).var(ddof=1)) / 150)
    interval = score(y, p).figures["auc_ci"]
    assert np.ptp(interval) == pytest.approx(2 * 1.96 * delong, rel=0.15)
    copies = np.repeat(np.arange(300), 3)
    assert score(y[copies], p[copies], copies).figures["auc_ci"] == pytest.approx(interval)


def test_a_handful_of_patients_all_called_right_still_leaves_doubt():
    figures = score(*predictions(10, 2, signal=20)).figures
    wilson = stats.binomtest(5, 5).proportion_ci(method="wilson")
    assert figures["sensitivity_ci"] == pytest.approx([wilson.low, 1], abs=1e-3)
    assert figures["auc"] == 1
    assert figures["auc_ci"][0] < 0.8


def test_the_paired_test_tells_a_better_method_from_an_equal_one():
    y, strong = predictions(200, 2, signal=2)
    scores = {"strong": score(y, strong), "same": score(y, strong), "weak": score(*predictions(200, 2, 1, 0.3))}
    same, weak, _ = metrics.compare(scores, 1)
    assert same["p"] == 1
    assert weak["p_holm"] == pytest.approx(3 * weak["p"], abs=0)
    assert weak["p_holm"] < 0.001


def test_calibration_recovers_true_log_odds_and_never_reverses_a_ranking():
    random = np.random.default_rng(0)
    raw = random.normal(size=5000)
    y = (random.logistic(size=5000) < 2 * raw - 1).astype(int)
    scores = np.column_stack([np.zeros(5000), raw])
    slope, offsets = calibrate(scores, y, np.arange(5000))
    assert [slope, offsets[1] - offsets[0]] == pytest.approx([2, -1], abs=0.12)
    assert 0 < calibrate(-scores, y, np.arange(5000))[0] < 0.05


def test_curves_follow_their_definitions():
    y, p = predictions(100, 2)
    found = curves(y, p[None])
    assert found["confusion"].tolist() == reference.confusion_matrix(y, p.argmax(axis=1)).tolist()
    roc, decision = found["curves"][0]["roc"], found["curves"][0]["decision"]
    assert reference.auc(*roc.values()) == pytest.approx(reference.roc_auc_score(y, p[:, 1]))
    acted = p[:, 1] >= 0.2
    benefit = (acted & (y == 1)).mean() - (acted & (y == 0)).mean() * 0.25
    assert decision["model"][decision["threshold"] == 0.2] == pytest.approx(benefit)


def test_baseline_characteristics_count_each_patient_once():
    random = np.random.default_rng(0)
    y, weight, smoker = np.arange(40) % 2, random.normal(80, 9, 40), random.integers(0, 2, 40)
    columns = {"patient": np.arange(40), "weight": weight, "smoker": smoker, "outcome": y}
    cohort = load_cohort({name: np.tile(own, 2) for name, own in columns.items()}, Options())
    first, second = characteristics(cohort, [0, 1], cohort.y, 2)
    assert first["p"] == pytest.approx(stats.ttest_ind(weight[y == 0], weight[y == 1], equal_var=False).pvalue)
    assert second["p"] == pytest.approx(stats.fisher_exact(reference.confusion_matrix(y, smoker)).pvalue)


def test_twenty_patients_all_called_right_leave_doubt_about_balanced_accuracy_and_f1():
    y = np.arange(20) % 2
    figures = metrics.score(metrics.Truth(y, np.arange(20), np.zeros(20)), np.eye(2)[y][None], 0).figures
    wilson = stats.binomtest(20, 20).proportion_ci(method="wilson")
    assert figures["balanced_accuracy_ci"] == pytest.approx(list(wilson), abs=1e-3)
    jaccard = stats.binomtest(10, 10).proportion_ci(method="wilson").low
    assert figures["f1_ci"] == pytest.approx([2 * jaccard / (1 + jaccard), 1], abs=1e-3)
