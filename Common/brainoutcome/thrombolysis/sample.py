"""A generated cohort, as a file to try the module on."""

from brainoutcome.learning.reporting import SYNTHETIC_WARNING
from brainoutcome.reports import Report
from brainoutcome.results import PathLike, Result


def sample_data(out: PathLike | None = None, *, patients: int = 200, signal: float = 1.0, seed: int = 0) -> Result:
    """`cohort.csv`. With a `signal` of 0, nothing in it predicts the outcome."""
    from brainoutcome.phantoms.thrombolysis import thrombolysis_cohort

    values = {"patients": patients, "warnings": [SYNTHETIC_WARNING]}
    outputs = {"cohort.csv": thrombolysis_cohort(patients, signal, seed)}
    report = Report("A phantom thrombolysis cohort", [], [SYNTHETIC_WARNING])
    return Result("thrombolysis sample-data", values, lambda: report, outputs).save(out)
