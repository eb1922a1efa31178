"""A generated cohort of voices and scores, as files to try the module on."""

import wave
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from brainoutcome.learning.reporting import SYNTHETIC_WARNING
from brainoutcome.reports import Report
from brainoutcome.results import PathLike, Result, Savable
from brainoutcome.screening.speech import RATE_HZ, SHORT_SPEECH_S
from brainoutcome.tables import Sheet


@dataclass(frozen=True)
class _Voices:
    pitches_hz: Mapping[str, float]

    def save(self, path: Path) -> None:
        from brainoutcome.phantoms.screening import voice

        path.mkdir()
        for seed, (name, pitch_hz) in enumerate(self.pitches_hz.items()):
            samples = np.tile(voice(pitch_hz, SHORT_SPEECH_S / 5, RATE_HZ, seed), 5)
            with wave.open(str(path / f"{name}.wav"), "wb") as sound:
                sound.setparams((1, 2, RATE_HZ, 0, "NONE", ""))
                sound.writeframes((32767 * samples).astype(np.int16).tobytes())


def sample_data(out: PathLike | None = None, *, patients: int = 40, seed: int = 0) -> Result:
    """`cohort.csv` with its `recordings`, where `new.wav` is one more infarct. Infarcts lower the pitch and M7."""
    from brainoutcome.phantoms.screening import screening_cohort

    table = screening_cohort(patients, signal=2, seed=seed).columns
    infarct = np.array(table["outcome"]) == "infarct"
    pitches_hz = np.random.default_rng(seed).normal(150 - 30 * infarct, 12)
    columns = {name: own for name, own in table.items() if not name.startswith("voice_")}
    outputs: dict[str, Savable] = {
        "cohort.csv": Sheet(columns | {"audio": [f"recordings/{name}.wav" for name in table["patient"]]}),
        "recordings": _Voices(dict(zip(table["patient"], pitches_hz, strict=True)) | {"new": 120.0}),
    }
    values = {"patients": patients, "warnings": [SYNTHETIC_WARNING]}
    report = Report("A phantom screening cohort", [], [SYNTHETIC_WARNING])
    return Result("screening sample-data", values, lambda: report, outputs).save(out)
