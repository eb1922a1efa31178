"""Default validation of 200 phantom patients, against the same nested search written with GridSearchCV.

    python benchmarks/validation_speed.py thrombolysis
    python benchmarks/validation_speed.py screening

Ours is the whole call with its report, after one small run that pays for imports and compiling. It makes 11 searches:
ten folds and the final model. GridSearchCV makes the first of them, and its time is multiplied by 11.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Any

from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

import brainoutcome
from brainoutcome.learning import Options
from brainoutcome.learning.folds import design
from brainoutcome.learning.training import prepare
from brainoutcome.phantoms.screening import screening_cohort
from brainoutcome.phantoms.thrombolysis import thrombolysis_cohort
from brainoutcome.thrombolysis.estimator import AdvancedKNN

SEARCHES = 11
PLAIN = {
    "thrombolysis": {"advanced-knn": AdvancedKNN(), "knn": KNeighborsClassifier(), "logistic": LogisticRegression()},
    "screening": {
        "xgboost": XGBClassifier(n_estimators=100, learning_rate=0.05, subsample=0.7, tree_method="exact", n_jobs=1),
        "svm": SVC(gamma="auto"),
        "knn": KNeighborsClassifier(metric="manhattan"),
        "tree": DecisionTreeClassifier(min_samples_leaf=3),
        "forest": RandomForestClassifier(min_samples_leaf=3),
        "logistic": LogisticRegression(),
    },
}


def plain_grid(name: str, methods: Any) -> Iterator[dict[str, list[Any]]]:
    """Our own settings, so that both sides search the same ones."""
    for method in methods:
        for settings in method.grid:
            own = {"n_neighbors" if key == "k" else key: value for key, value in settings.items() if key != "top"}
            yield {"model": [PLAIN[name][method.name]], **{f"model__{key}": [value] for key, value in own.items()}}


def main(name: str) -> None:
    package = getattr(brainoutcome, name)
    table = (thrombolysis_cohort if name == "thrombolysis" else screening_cohort)(200).columns
    package.demo()
    wall, cpu = time.perf_counter(), time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        auc = package.validate(table, out=folder).values["auc"]
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{name}: {wall:.1f} s, {cpu:.1f} s of CPU, AUC {auc:.3f}", flush=True)

    task = package.commands.TASK
    cohort = prepare(task, table if name == "screening" else {**table, "dose": ["NA"] * 200}, Options())
    rows = design(cohort, Options()).splits[0].train
    select = RFE(SVC(kernel="linear"), n_features_to_select=10) if name == "screening" else "passthrough"
    steps = [("fill", SimpleImputer(strategy="median")), ("scale", StandardScaler()), ("select", select)]
    settings = list(plain_grid(name, task.methods(cohort)))
    search = GridSearchCV(Pipeline([*steps, ("model", LogisticRegression())]), settings, scoring="roc_auc", cv=5)
    start = time.process_time()
    with threadpool_limits(1):
        search.fit(cohort.x[rows], cohort.y[rows])
    plain = SEARCHES * (time.process_time() - start)
    print(f"GridSearchCV over {len(settings)} settings: {plain:.0f} s of CPU, {plain / cpu:.1f} times ours")


if __name__ == "__main__":
    main(sys.argv[1])
