"""What is particular to a screening cohort's columns: MoCA-B scores, and ready acoustic features."""

from dataclasses import replace

import numpy as np

from brainoutcome.learning import Cohort
from brainoutcome.screening.speech import is_acoustic
from brainoutcome.tables import Table, find_name

# The workbook's 17 score columns, with the most that each can be. The test's items are under copyright.
MOCA_SCORES = {
    "M1(executive function)": 1,
    "M2(immediate memory)": 5,
    "M3(fluency)": 2,
    **{f"M4_{number}(orienteering {number})": 1 for number in range(1, 7)},
    "M5(calculate)": 3,
    "M6(abstraction)": 3,
    "M7(Delayed recall)": 5,
    "M8(visual perception)": 3,
    "M9(naming)": 4,
    "M10(attention 1)": 1,
    "M11(attention 2)": 2,
    "M12(attention3)": 3,
}


def review(cohort: Cohort, paper_only: bool = False) -> Cohort:
    """Mark the inputs that a recording gives, make scores numbers on their scale, and say what looks wrong."""
    inputs, warnings = [], list(cohort.warnings)
    for field in cohort.inputs:
        most = MOCA_SCORES.get(find_name(field.name, list(MOCA_SCORES)) or "")
        if is_acoustic(field.name):
            field = replace(field, extracted=True)
        elif most and field.kind == "flag":
            typical = field.typical_value()
            field = replace(field, kind="number", levels=(), typical=typical, low=0.0, high=1.0, whole=True)
        if most and field.low is not None and field.high is not None:
            if field.low >= 0 and field.high <= most:
                field = replace(field, unit="points", limits=(0, most))
            else:
                warnings.append(f"Column '{field.name}' has values outside the MoCA-B's 0 to {most}. Check them.")
        inputs.append(field)
    cautions = [*cohort.cautions, *_shifted_rows(cohort.patients.table)]
    cohort = replace(cohort, inputs=inputs, warnings=warnings, cautions=cautions)
    for field in inputs if paper_only else ():
        if not is_acoustic(field.name) and not find_name(field.name, list(MOCA_SCORES)):
            cohort = cohort.without_input(field.name, "it is not among the paper's 104")
    return cohort


def _shifted_rows(table: Table) -> list[str]:
    """The paper's own workbook has rows pasted one column too far left, which puts a level in dB under a length."""
    column = table.find("StddevUnvoicedSegmentLength")
    if column is None or column.kind() != "number":
        return []
    lengths = column.numbers().values
    count = int((lengths < 0).sum())
    if not count or np.nanmedian(lengths) < 0.01:  # Standardised columns are negative half the time.
        return []
    return [
        f"{count} rows have a negative '{column.name}', which no recording gives: their acoustic values appear to "
        "be shifted by one column. They were used as they stand, so the model should not be trusted with recordings."
    ]
