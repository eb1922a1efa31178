"""A made-up cohort of patients treated with thrombolysis."""

import numpy as np

from brainoutcome.tables import Sheet


def thrombolysis_cohort(patients: int = 200, signal: float = 1.0, seed: int = 0) -> Sheet:
    """mRS follows NIHSS, onset time and diabetes, times `signal`. The dose follows NIHSS and changes nothing."""
    random = np.random.default_rng(seed)
    nihss = np.minimum(random.gamma(2.5, 4, patients).round(), 42).astype(int)
    onset_h = random.uniform(0.7, 4.5, patients).round(1)
    diabetes = random.random(patients) < 0.25
    log_odds = signal * (0.25 * (nihss - 10) + 0.5 * (onset_h - 2.6) + 0.9 * (diabetes - 0.25)) - 0.6
    # Above 0, the latent severity is an mRS above 2.
    mrs = np.digitize(log_odds + random.logistic(size=patients), [-2.4, -1.1, 0, 1, 2, 3])

    def risk_factor(share: float) -> list[str]:
        return np.where(random.random(patients) < share, "yes", "no").tolist()

    return Sheet(
        {
            "patient": [f"P{number:04d}" for number in range(1, patients + 1)],
            "age": np.clip(random.normal(67, 12, patients), 20, 95).round().astype(int),
            "sex": random.choice(["F", "M"], patients).tolist(),
            "cardioembolic": risk_factor(0.3),
            "diabetes": np.where(diabetes, "yes", "no").tolist(),
            "hyperlipidaemia": risk_factor(0.12),
            "hypertension": risk_factor(0.65),
            "bmi": random.normal(25, 3.5, patients).round(1),
            "onset (h)": onset_h,
            "nihss": nihss,
            "dose": np.where(0.2 * (nihss - 6) + random.logistic(size=patients) > 0, "normal", "low").tolist(),
            "outcome": mrs,
            "synthetic": ["yes"] * patients,
        }
    )
