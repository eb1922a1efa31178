"""A DCE series simulated forwards: a ring-enhancing tumour in the drawn head. It shares no code with `perfusion`."""

from dataclasses import dataclass

import numpy as np

from brainoutcome.images import Grid, Image, Mask, Series
from brainoutcome.phantoms.dsc import Injection, acquire, vessels
from brainoutcome.phantoms.head import axial_grid, head

TICK_S = 0.1
TR_MS, FLIP_DEG, RELAXIVITY, HAEMATOCRIT, BLOOD_T1_MS = 5.0, 25.0, 4.5, 0.42, 1650.0
VFA_FLIPS_DEG = (2.0, 5.0, 10.0, 15.0)


@dataclass(frozen=True, eq=False)
class DcePhantom:
    """The scans, and the truth."""

    series: Series
    vfa: list[Image]
    tumour: Mask
    artery: Mask
    ktrans_per_min: np.ndarray
    ve: float
    vp: float
    t1_ms: np.ndarray
    times_s: np.ndarray
    plasma_mm: np.ndarray


def dce_phantom(
    grid: Grid | None = None,
    times_s: np.ndarray | None = None,
    injection: Injection | None = None,
    delay_s: float = 2.0,
    snr: float = 40.0,
    poses: np.ndarray | None = None,
    seed: int = 0,
) -> DcePhantom:
    patient = head(grid or axial_grid((96, 96, 12), (2.2, 2.2, 5.0)))
    times_s = np.arange(60) * 4.0 if times_s is None else times_s
    random = np.random.default_rng(seed)
    injection = injection or Injection(arrival_s=26, shape=3, scale_s=2.5, recirculation=0.3)
    ticks_s = np.arange(0, times_s[-1] + 1, TICK_S)
    plasma = injection.arterial(ticks_s) / 40 * np.exp(-np.maximum(ticks_s - injection.arrival_s, 0) / 600)

    reach = patient.ellipsoid((24, -22, 4), (19, 21, 19))
    tumour = (reach < 1) & (reach > 0.4)
    ktrans = np.where(tumour, np.interp(patient.position_mm[1], [-43, -1], [0.05, 0.3]), 0)
    ve, vp = 0.3, 0.05
    artery, vein = (share > 0.08 for share in vessels(patient.position_mm))
    blood = artery | vein
    filled = patient.signal(1, 1, 1, 1)
    t1_ms = np.where(tumour, 1600, patient.signal(950, 1450, 3800, 500) / np.maximum(filled, 1e-6)).clip(300)
    t1_ms = np.where(blood, BLOOD_T1_MS, t1_ms)
    density = np.where(tumour | blood, 0.9, patient.signal(0.7, 0.82, 1, 0.7)) * 10_000
    plasma_share = np.select([blood, tumour], [1 - HAEMATOCRIT, vp], patient.signal(0.01, 0.02, 0, 0.01))
    lag = np.round(np.select([artery, vein], [0, 6], delay_s) / TICK_S).astype(int)

    arriving = np.interp(ticks_s - delay_s, ticks_s, plasma)
    leaked = np.zeros((len(ticks_s), np.count_nonzero(tumour)), np.float32)
    exchange = ktrans[tumour] / 60 * TICK_S
    for tick in range(1, len(ticks_s)):
        leaked[tick] = leaked[tick - 1] + exchange * (arriving[tick - 1 : tick + 1].mean() - leaked[tick - 1] / ve)

    def steady_state(mm: np.ndarray | float, flip_deg: float) -> np.ndarray:
        decay, flip = np.exp(-TR_MS * (1 / t1_ms + RELAXIVITY * mm / 1000)), np.radians(flip_deg)
        return (density * np.sin(flip) * (1 - decay) / (1 - decay * np.cos(flip))).astype(np.float32)

    noise = float(np.median(steady_state(0, FLIP_DEG)[patient.tissue > 0.5])) / snr
    frames = []
    for index, tick in enumerate(np.round(times_s / TICK_S).astype(int)):
        mm = plasma_share * plasma[(tick - lag).clip(0)]
        mm[tumour] += leaked[tick]
        position = np.eye(4) if poses is None else poses[index]
        frames.append(acquire(steady_state(mm, FLIP_DEG), patient.grid, position, noise, random))
    sidecar = {"RepetitionTime": TR_MS / 1000, "FlipAngle": FLIP_DEG}
    vfa = [
        Image(
            acquire(steady_state(0, flip), patient.grid, np.eye(4), noise / 2, random),
            patient.grid,
            f"the phantom at {flip:g} degrees",
            metadata=sidecar | {"FlipAngle": flip},
        )
        for flip in VFA_FLIPS_DEG
    ]
    timed = {**sidecar, "VolumeTiming": times_s.tolist()}
    series = Series(np.array(frames), patient.grid, "the phantom's DCE series", timed)
    masks = Mask(tumour & ~blood, patient.grid), Mask(artery, patient.grid)
    return DcePhantom(series, vfa, *masks, ktrans, ve, vp, t1_ms, times_s, np.interp(times_s, ticks_s, plasma))
