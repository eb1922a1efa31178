"""How often validation cries wolf on noise, and how often its interval holds the true AUC.

    python benchmarks/validation_honesty.py                 100 cohorts of pure noise
    python benchmarks/validation_honesty.py --shift 1       100 cohorts with a signal

The true AUC is that of the trained model on 5,000 new phantom patients. For contrast, the same predictions are also
scored with a plain bootstrap, which is not widened for what the folds share.
"""

import argparse
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics import roc_auc_score

import brainoutcome
from brainoutcome.phantoms.cohorts import gaussian_cohort


def trial(seed: int, asked: argparse.Namespace) -> dict[str, Any]:
    task = getattr(brainoutcome, asked.task)
    cohort = gaussian_cohort(asked.patients, asked.features, asked.shift, asked.scans, seed=seed)
    result = task.train(cohort.columns, method=asked.method, folds=asked.folds, seed=seed, jobs=1)
    new = gaussian_cohort(5000, asked.features, asked.shift, seed=10**6 + seed)
    risk = task.predict(model=result["model"], cohort=new.columns)["predictions"]["probability"]
    return {**result.values, "true": roc_auc_score(new["outcome"], risk), "plain": plain_interval(result, seed)}


def plain_interval(result: Any, seed: int) -> np.ndarray:
    table = result["predictions"].frame().drop_duplicates("patient")
    events, others = (table["probability"][table["outcome"] == label].to_numpy() for label in "10")
    wins = (np.sign(events[:, None] - others) + 1) / 2
    random = np.random.default_rng(seed)
    rows, columns = (random.multinomial(n, np.full(n, 1 / n), 1000) / n for n in wins.shape)
    return np.percentile(((rows @ wins) * columns).sum(axis=1), [2.5, 97.5])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--task", default="thrombolysis", choices=["thrombolysis", "screening"])
    parser.add_argument("--method", action="append")
    parser.add_argument("--folds")
    parser.add_argument("--shift", type=float, default=0)
    for name, default in {"cohorts": 100, "patients": 100, "features": 9, "scans": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    asked = parser.parse_args()
    trials = Parallel(-1)(delayed(trial)(seed, asked) for seed in range(asked.cohorts))
    true = np.array([own["true"] for own in trials])
    print(f"{asked.cohorts} cohorts: mean AUC {np.mean([own['auc'] for own in trials]):.3f}, true {true.mean():.3f}")
    for label, key in [("ours", "auc_ci"), ("plain bootstrap", "plain")]:
        low, high = np.array([own[key] for own in trials]).T
        print(
            f"{label}: better than chance in {(low > 0.5).sum()}, holds the true AUC in "
            f"{((low <= true) & (true <= high)).sum()}, mean width {(high - low).mean():.2f}"
        )


if __name__ == "__main__":
    main()
