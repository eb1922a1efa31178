"""Stroke patients whose outcome follows, with noise, from a perfusion deficit planted in their DSC series."""

from dataclasses import dataclass, replace

import numpy as np

from brainoutcome.images import Grid, Series
from brainoutcome.phantoms.dsc import Injection, restless, simulate, stroke_anatomy
from brainoutcome.phantoms.head import axial_grid, head, pose

SMALL = axial_grid((36, 42, 10), (5.0, 5.0, 12.0))
PAPERS = axial_grid((128, 128, 19), (1.8, 1.8, 6.5))


@dataclass(frozen=True)
class Patient:
    severity: float  # 0 to 1: the size and depth of the deficit
    mrs: int
    seed: int


def outcome_cohort(patients: int = 88, scans: int = 156, seed: int = 0) -> list[tuple[Patient, int]]:
    """(patient, visit) for each scan. About 42 % have a poor outcome, as in the paper."""
    random = np.random.default_rng(seed)
    severities = random.permutation(np.linspace(0, 1, patients))
    scores = np.clip(np.round(6 * (severities + random.normal(0, 0.1, patients)) - 1), 0, 6).astype(int)
    people = [Patient(float(severities[n]), int(scores[n]), 10_000 * seed + n) for n in range(patients)]
    return [(people[scan % patients], scan // patients) for scan in range(scans)]


def outcome_series(patient: Patient, visit: int = 0, grid: Grid = SMALL, motion_mm: float = 0.0) -> Series:
    """Head size and the deficit's side are the patient's. Position, dose, arrival, gain and noise are the visit's."""
    own, today = np.random.default_rng(patient.seed), np.random.default_rng([patient.seed, visit + 1])
    size, side = np.diag([*own.uniform(0.94, 1.06, 3), 1]), own.choice([-1, 1])
    position = pose(tuple(today.normal(0, 3, 3)), tuple(today.normal(0, 2, 3))) @ size
    healthy = stroke_anatomy(grid, position, "none")
    reach = head(grid, position).ellipsoid((38 * side, own.normal(0, 8), 12), (30, 62, 42))
    deficit = np.interp(reach / (0.35 + 0.75 * patient.severity), [0.7, 1.1], [0.5 + 0.5 * patient.severity, 0])
    anatomy = replace(
        healthy,
        signal=healthy.signal * today.uniform(0.5, 2),
        cbv=healthy.cbv * (1 - 0.5 * deficit),
        mtt_s=healthy.mtt_s + 6 * deficit,
        delay_s=healthy.delay_s + 9 * deficit,
    )
    injection = Injection(today.uniform(14, 22), scale_s=own.uniform(1.35, 1.65), dose=today.uniform(0.85, 1.15))
    seed = int(today.integers(2**31))
    poses = restless(50, motion_mm, seed) if motion_mm else None
    return simulate(anatomy, injection, np.arange(50) * 1.52, 32.0, today.uniform(35, 50), poses, seed=seed)
