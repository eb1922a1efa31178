"""A made-up screening cohort of ready features, and a made-up voice."""

from typing import Any

import numpy as np

from brainoutcome.tables import Sheet

_SCORES = {"M1": 1, "M2": 5, "M3": 2, **{f"M4_{number}": 1 for number in range(1, 7)}}
_SCORES |= {"M5": 3, "M6": 3, "M7": 5, "M8": 3, "M9": 4, "M10": 1, "M11": 2, "M12": 3}


def screening_cohort(patients: int = 200, signal: float = 1.0, classes: int = 2, seed: int = 0) -> Sheet:
    """17 scores and 87 correlated measurements. Infarcts shift M7, `voice_1` and `voice_2`, by `signal`."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(patients) % classes)
    columns: dict[str, Any] = {"patient": [f"P{number:04d}" for number in range(1, patients + 1)]}
    columns["age"] = np.clip(random.normal(65, 10, patients), 30, 95).round().astype(int)
    for name, most in _SCORES.items():
        ability = 0.8 - (signal * y if name == "M7" else np.zeros(patients))
        columns[name] = random.binomial(most, 1 / (1 + np.exp(-ability)))
    voice = 0.2 * random.normal(size=(patients, 6)) @ random.normal(size=(6, 87)) + random.normal(size=(patients, 87))
    voice[:, 0] += 1.5 * signal * y
    voice[:, 1] -= 1.5 * signal * (y == 1)
    columns |= {f"voice_{number}": own.round(4) for number, own in enumerate(voice.T, start=1)}
    names = np.array(["control", "infarct"] if classes == 2 else ["control", "lacunar", "non-lacunar"])
    return Sheet(columns | {"outcome": names[y].tolist(), "synthetic": ["yes"] * patients})


def voice(pitch_hz: float = 120, duration_s: float = 4, rate_hz: int = 16_000, seed: int = 0) -> np.ndarray:
    """A vowel at a known pitch, in three syllables a second."""
    time_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    harmonics_hz = np.arange(pitch_hz, 3500, pitch_hz)
    formants = sum(1 / (1 + ((harmonics_hz - centre) / 150) ** 2) for centre in (600, 1200, 2500))
    vowel = np.sin(2 * np.pi * np.outer(time_s, harmonics_hz)) @ ((0.3 + formants) * pitch_hz / harmonics_hz)
    syllables = np.clip(np.sin(2 * np.pi * 3 * time_s) + 0.5, 0, None)
    return 0.3 * syllables * vowel / abs(vowel).max() + np.random.default_rng(seed).normal(0, 1e-3, len(time_s))
