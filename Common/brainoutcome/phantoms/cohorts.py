"""Cohorts of Gaussian features whose true AUC is known."""

import numpy as np

from brainoutcome.tables import Sheet


def gaussian_cohort(
    patients: int = 100, features: int = 20, shift: float = 0.0, scans: int = 1, share: float = 0.4, seed: int = 0
) -> Sheet:
    """The event, in `share` of patients, moves `x0` by `shift` deviations: the best AUC is Phi(shift / sqrt 2).

    A patient's `scans` are nearly identical.
    """
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(patients) < share * patients).astype(int)
    x = random.normal(size=(patients, features))
    x[:, 0] += shift * y
    x = np.repeat(x, scans, axis=0) + random.normal(0, 0.01, (patients * scans, features))
    return Sheet(
        {
            "patient": [f"P{number // scans:05d}" for number in range(patients * scans)],
            **{f"x{index}": column for index, column in enumerate(x.T)},
            "outcome": np.repeat(y, scans),
            "synthetic": ["yes"] * (patients * scans),
        }
    )
