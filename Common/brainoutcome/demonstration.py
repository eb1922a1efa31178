"""The `demo` command: every task on generated phantoms, offline."""

import importlib

from brainoutcome import progress
from brainoutcome.reports import Report, Table
from brainoutcome.results import REPORT_FILE, PathLike, Result, check_folder

COMMAND = "demo"
TASKS = [
    "tissue_fate",
    "perfusion",
    "radiomics",
    "stroke_outcome",
    "pseudoprogression",
    "thrombolysis",
    "screening",
]


def demo(out: PathLike | None = None) -> Result:
    """Each task's result goes into a subfolder, and its values under its name."""
    check_folder(out, COMMAND)
    results = {}
    for done, task in enumerate(TASKS):
        with progress.part(done / len(TASKS), (done + 1) / len(TASKS)):
            results[task.replace("_", "-")] = importlib.import_module(f"brainoutcome.{task}").demo()
    table = Table("Reports", [(name, f"{name}/{REPORT_FILE}") for name in results], ("Task", "File"))
    report = Report("BrainOutcome demo", [table], ["Every figure in these reports comes from a generated phantom."])
    values = {"reports": [row[1] for row in table.rows]} | {name: result.values for name, result in results.items()}
    return Result(COMMAND, values, lambda: report, results).save(out)
