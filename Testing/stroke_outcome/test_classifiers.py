import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import ttest_ind
from sklearn import metrics
from sklearn.linear_model import Lasso

from brainoutcome import stroke_outcome
from brainoutcome.stroke_outcome import networks, selection
from brainoutcome.stroke_outcome.classifiers import estimator, fit_classifier
from brainoutcome.stroke_outcome.comparison import mean_score

KEPT = Path(__file__).with_name("format_1")
EXPECTED = json.loads((KEPT / "expected.json").read_text())


def sample(columns):
    y = (np.arange(90) % 5 < 2).astype(int)
    x = np.random.default_rng(0).normal(size=(90, columns)) + np.outer(y, np.arange(columns) < 3)
    return (x - x.mean(axis=0)) / x.std(axis=0), y


def test_the_t_test_and_the_lasso_equal_the_libraries():
    x, y = sample(1500)
    np.testing.assert_allclose(selection.p_values(x, y), ttest_ind(x[y == 0], x[y == 1]).pvalue, rtol=1e-6)
    expected = Lasso(0.04, tol=1e-10, max_iter=100_000).fit(x, y).coef_
    assert np.count_nonzero(expected) > 20
    np.testing.assert_allclose(selection.lasso(x, y, 0.04), expected, atol=1e-3)


@pytest.mark.parametrize("name", ["adaboost", "boosting", "lda", "naive-bayes"])
def test_a_stored_classifier_decides_as_scikit_learn_does(name):
    x, y = sample(5)
    theirs, unseen = estimator(name, 0).fit(x, y), np.random.default_rng(1).normal(size=(50, 5))
    ours = np.diff(fit_classifier(name, x, y, 0).scores(unseen))[:, 0]
    if name == "naive-bayes":
        np.testing.assert_allclose(2 * np.sinh(ours / 2), np.diff(theirs.predict_log_proba(unseen))[:, 0], atol=1e-9)
    else:
        np.testing.assert_allclose(ours, theirs.decision_function(unseen), atol=1e-9)


@pytest.mark.parametrize("architecture", networks.FORWARD)
def test_a_network_trains_as_it_does_in_torch(architecture):
    torch = pytest.importorskip("torch")
    x, y = sample(7)
    own = {
        name: torch.tensor(w, requires_grad=True) for name, w in networks.initial_weights(architecture, 7, 0).items()
    }
    rows, steps = torch.tensor(x), torch.tensor(np.pad(x, [(0, 0), (0, 1)])).reshape(90, 4, 2)

    def hidden():
        if architecture == "linear":
            return (rows @ own["in"] + own["bias"]).relu()
        if architecture == "cnn":
            return torch.conv1d(rows[:, None], own["in"].T[:, None], own["bias"], padding=1).relu().mT.flatten(1)
        cell, state = (torch.nn.RNNCell if architecture == "rnn" else torch.nn.LSTMCell)(2, 16).double(), None
        given = {
            "weight_ih": own["in"].T,
            "weight_hh": own["loop"].T,
            "bias_ih": own["bias"],
            "bias_hh": 0 * own["bias"],
        }
        for step in steps.unbind(1):
            state = torch.func.functional_call(cell, given, (step, state))
        return state if architecture == "rnn" else state[0]

    adam = torch.optim.Adam(own.values(), networks.RATE, weight_decay=networks.DECAY)
    for _ in range(networks.EPOCHS):
        adam.zero_grad()
        odds = hidden() @ own["out"] + own["out_bias"]
        torch.nn.functional.binary_cross_entropy_with_logits(odds, torch.tensor(y, dtype=float)).backward()
        adam.step()
    expected = (hidden() @ own["out"] + own["out_bias"]).detach().numpy()
    np.testing.assert_allclose(np.diff(fit_classifier(architecture, x, y, 0).scores(x))[:, 0], expected, atol=1e-6)


def test_the_mean_score_is_the_papers():
    x, y = sample(1)
    folds, scores = np.arange(90) // 30, x[:, 0]
    rates = (metrics.precision_score, metrics.accuracy_score, metrics.f1_score, metrics.recall_score)
    expected = [
        [metrics.roc_auc_score(y[rows], scores[rows]), *(rate(y[rows], scores[rows] > 0.5) for rate in rates)]
        for rows in (folds == fold for fold in range(3))
    ]
    assert mean_score(y, scores, folds) == pytest.approx(np.mean(expected))


@pytest.mark.parametrize("name", EXPECTED)
def test_every_kind_of_format_1_model_still_gives_its_predictions(name):
    result = stroke_outcome.predict(model=KEPT / name, cohort=KEPT / "patients.csv")
    np.testing.assert_allclose(result["predictions"]["probability"], EXPECTED[name], atol=1e-9)
