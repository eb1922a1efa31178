"""The advanced KNN and what it is compared with, each with the settings that the inner folds choose among."""

from brainoutcome.learning import Learned, Method, Settings, Training, grid, logistic_method, neighbours_method
from brainoutcome.learning.methods import sweep_neighbours
from brainoutcome.learning.scorers import Neighbours
from brainoutcome.thrombolysis.significance import z_tests
from brainoutcome.thrombolysis.weighting import WEIGHTINGS, importance, significant

ADVANCED_KNN = "advanced-knn"
TREES, DEPTH = 100, 4
# The paper's own settings come first, and so win ties.
P_THRESHOLDS = (0.1, 0.05, 0.2)
NEIGHBOURS = (13, 7, 25, 51, 101)


def methods(rows: int) -> list[Method]:
    """For a cohort of `rows`. A k that takes in most of the patients would give everyone the same vote."""
    ks = [k for k in NEIGHBOURS if k <= rows / 3] or [3]
    settings = grid(p_threshold=P_THRESHOLDS, weighting=WEIGHTINGS, k=ks)
    return [
        Method(ADVANCED_KNN, "Advanced KNN", _fit, settings, sweep_neighbours(_fit)),
        neighbours_method("knn", "Plain KNN", grid(k=ks)),
        logistic_method(),
    ]


def _fit(training: Training, settings: Settings) -> Learned:
    tests = training.shared("z-tests", lambda: z_tests(training.x, training.y))
    columns = significant(tests, settings["p_threshold"])
    x, weighting = training.x[:, columns], settings["weighting"]
    weights = training.shared(
        (weighting, columns.tobytes()),
        lambda: importance(x, training.y, tests.coefficients[columns], weighting, TREES, DEPTH, training.seed),
    )
    return Learned(columns, Neighbours.of(x, training.y, weights, training.classes, settings["k"], "euclidean"))
