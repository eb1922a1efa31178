"""Time for the paper's size of cohort, 98 patients x 620 features.

python benchmarks/pseudoprogression_speed.py mrmr   CPU time beside mrmr-selection, which must be importable
python benchmarks/pseudoprogression_speed.py loo    nested leave-one-out with every method, on every core
"""

import sys
import time

import numpy as np

from brainoutcome import pseudoprogression
from brainoutcome.learning.mrmr import mrmr_ranking
from brainoutcome.pseudoprogression.names import FEATURES, MAPS


def cohort() -> tuple[np.ndarray, np.ndarray]:
    """Correlated features that say nothing of the outcome: the most work for an SVM and for a tree."""
    random = np.random.default_rng(0)
    x = random.normal(size=(98, 12)) @ random.normal(size=(12, 620)) + 2 * random.normal(size=(98, 620))
    return x, (np.arange(98) < 22).astype(int)


def mrmr() -> None:
    import pandas
    from mrmr import mrmr_classif
    from threadpoolctl import threadpool_limits

    x, y = cohort()
    with threadpool_limits(1):
        mrmr_ranking(x, y, 2)
        start = time.process_time()
        ours = mrmr_ranking(x, y, 310)
        middle = time.process_time()
        theirs = mrmr_classif(pandas.DataFrame(x), pandas.Series(y), 310, n_jobs=1, show_progress=False)
        ours_s, theirs_s = middle - start, time.process_time() - middle
    print(
        f"310 of 620: {1000 * ours_s:.1f} ms; mrmr-selection {theirs_s:.1f} s; {theirs_s / ours_s:,.0f} times as fast"
    )
    print(f"The same ranking: {ours.tolist() == theirs}")


def loo() -> None:
    x, y = cohort()
    names = [f"{name}_{feature}" for name in MAPS for feature in FEATURES]
    table = {"patient": [f"P{number}" for number in range(len(y))], "outcome": y, **dict(zip(names, x.T, strict=True))}
    start, cpu = time.perf_counter(), time.process_time()
    values = pseudoprogression.validate(table, folds="loo").values
    print(f"All methods: {time.perf_counter() - start:.0f} s, {time.process_time() - cpu:.0f} s of CPU")
    print(f"AUC on noise {values['auc']:.2f}, above chance: {values['better_than_chance']}")


if __name__ == "__main__":
    {"mrmr": mrmr, "loo": loo}[sys.argv[1]]()
