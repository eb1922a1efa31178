"""The C5.0 tree, and c50py if it is installed, against R's C50 at its default settings.

    python benchmarks/pseudoprogression_c50.py RSCRIPT [--keep FILE]

RSCRIPT is the Rscript of an installation with the C50 package (conda-forge: r-c50). Trees agree if they have as many
leaves and give 200 unseen rows the same probabilities. `--keep` writes R's answers for the first cases, for the tests.
"""

import json
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from brainoutcome.phantoms.glioma import tree_case
from brainoutcome.pseudoprogression.splits import Splitter
from brainoutcome.pseudoprogression.tree import Grower, as_scorer

CASES, KEPT_CASES, KEPT_ROWS = 120, 40, 25
IN_R = """
library(C50)
for (path in commandArgs(TRUE)) {
  table <- read.csv(path, header = FALSE)
  seen <- table[, 1] >= 0
  seconds <- system.time(tree <- C5.0(table[seen, -1], factor(table[seen, 1])), gcFirst = FALSE)[["user.self"]]
  cat(seconds, tree$size, predict(tree, table[!seen, -1], type = "prob")[, 2], "\\n")
}
"""


def in_r(rscript: str) -> np.ndarray:
    """For each case: CPU seconds, leaves, and the probabilities."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("fit.R", *(f"{seed}.csv" for seed in range(CASES)))]
        paths[0].write_text(IN_R)
        for seed, path in enumerate(paths[1:]):
            x, y, unseen = tree_case(seed)
            np.savetxt(path, np.column_stack([[*y, *[-1] * len(unseen)], np.vstack([x, unseen])]), "%.9g", ",")
        printed = subprocess.run([rscript, *paths], capture_output=True, check=True, text=True).stdout
    return np.loadtxt(printed.splitlines())


def ours(x: np.ndarray, y: np.ndarray, unseen: np.ndarray) -> tuple[float, int, np.ndarray]:
    start = time.process_time()
    tree = Grower(Splitter(x, y), x.shape[1]).tree()
    seconds = time.process_time() - start
    used, scorer = as_scorer(tree)
    return seconds, tree.leaves, np.exp(scorer.scores(unseen[:, used])[:, 1])


def theirs(x: np.ndarray, y: np.ndarray, unseen: np.ndarray) -> tuple[float, int, np.ndarray]:
    from c50py import C5Classifier

    start = time.process_time()
    tree = C5Classifier().fit(x, y)
    return time.process_time() - start, len(tree.export_rules()), tree.predict_proba(unseen)[:, 1]


def main() -> None:
    reference = in_r(sys.argv[1])
    print(f"R's C50: {1000 * reference[:, 0].mean():.1f} ms a tree, {reference[:, 1].mean():.1f} leaves on average")
    for name, fit in {"BrainOutcome": ours, **({"c50py": theirs} if find_spec("c50py") else {})}.items():
        fit(*tree_case(0))
        seconds, leaves, shares = map(np.array, zip(*(fit(*tree_case(seed)) for seed in range(CASES)), strict=True))
        size, called = leaves == reference[:, 1], (shares > 0.5) == (reference[:, 2:] > 0.5)
        same = size & (np.abs(shares - reference[:, 2:]).max(axis=1) < 1e-4)
        print(
            f"{name}: {1000 * seconds.mean():.1f} ms a tree; of {CASES} trees, {same.sum()} agree, and "
            f"{(size & called.all(axis=1)).sum()} in size and classes; {called.mean():.1%} of rows get R's class"
        )
    if "--keep" in sys.argv:
        rows = [json.dumps(row[1 : 2 + KEPT_ROWS].round(5).tolist()) for row in reference[:KEPT_CASES]]
        Path(sys.argv[-1]).write_text("[\n" + ",\n".join(rows) + "\n]\n")


if __name__ == "__main__":
    main()
