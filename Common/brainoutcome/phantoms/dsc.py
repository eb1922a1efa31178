"""A DSC series simulated forwards, from any anatomy: circulation, signal, head motion, slice order and noise.

It shares no code with `perfusion`, and works otherwise: tissue is stepped through time as a well-mixed compartment.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from brainoutcome.images import Grid, Series
from brainoutcome.phantoms.head import axial_grid, head, pose

TICK_S = 0.05
ARTERIAL_PEAK_PER_S = 330.0  # ΔR2* of pure blood; grey matter then loses a quarter of its signal at TE 30 ms


@dataclass(frozen=True, eq=False)
class Anatomy:
    """Maps on one grid. `artery` and `vein` are the share of each voxel that such blood fills."""

    grid: Grid
    signal: np.ndarray
    cbv: np.ndarray  # mL/100 mL
    mtt_s: np.ndarray
    delay_s: np.ndarray
    artery: np.ndarray
    vein: np.ndarray
    leak_per_s: np.ndarray | float = 0.0  # positive where leaked agent brightens the signal


@dataclass(frozen=True)
class Injection:
    """A gamma-variate first pass, a second pass and a level that remains."""

    arrival_s: float = 15.0
    shape: float = 3.0
    scale_s: float = 1.5
    recirculation: float = 0.12
    dose: float = 1.0

    def arterial(self, times_s: np.ndarray) -> np.ndarray:
        def passage(since_s: np.ndarray, scale_s: float) -> np.ndarray:
            age = np.maximum(since_s, 0) / (self.shape * scale_s)
            return age**self.shape * np.exp(self.shape * (1 - age))

        since_s = times_s - self.arrival_s
        later = passage(since_s - 12, 2 * self.scale_s) + 0.6 * (1 - np.exp(-np.maximum(since_s - 10, 0) / 12))
        return self.dose * ARTERIAL_PEAK_PER_S * (passage(since_s, self.scale_s) + self.recirculation * later)


def restless(frames: int, size_mm: float, seed: int = 0) -> np.ndarray:
    """A head pose for each frame: drift, tremor and one jerk, reaching about `size_mm` and as many degrees."""
    random = np.random.default_rng(seed)
    path = random.normal(0, 0.5 / np.sqrt(frames), (frames, 6)).cumsum(axis=0) + random.normal(0, 0.04, (frames, 6))
    path[random.integers(frames // 4, frames // 2) :] += random.normal(0, 0.35, 6)
    path = size_mm * (path - path[2])
    return np.array([pose(tuple(step[:3]), tuple(step[3:])) for step in path])


def acquire(
    signal: np.ndarray, grid: Grid, position: np.ndarray, noise: float, random: np.random.Generator
) -> np.ndarray:
    """What the scanner records of a head moved by `position` about the middle of the grid."""
    if not np.allclose(position, np.eye(4)):
        centred = grid.moved(pose(shift_mm=tuple(-grid.centre_mm))).affine
        to_still = np.linalg.inv(centred) @ np.linalg.inv(position) @ centred
        signal = ndimage.affine_transform(signal, to_still, order=2, mode="nearest")
    real, imaginary = noise * random.standard_normal((2, *grid.shape), np.float32)
    return np.hypot(signal + real, imaginary)


def simulate(
    anatomy: Anatomy,
    injection: Injection | None = None,
    times_s: np.ndarray | None = None,
    te_ms: float = 30.0,
    snr: float = 40.0,
    poses: np.ndarray | None = None,
    slice_times_s: np.ndarray | None = None,
    seed: int = 0,
) -> Series:
    """The series, with its timing as a BIDS sidecar would give it. `snr` is that of the brain's baseline."""
    injection = injection or Injection()
    times_s = np.arange(50) * 1.5 if times_s is None else times_s
    random = np.random.default_rng(seed)
    ticks_s = np.arange(0, times_s[-1] + 10, TICK_S)
    blood = injection.arterial(ticks_s)
    # A row for each transit time: the concentration of the blood within such a tissue.
    transits_s = np.geomspace(1, 30, 120)
    within = np.zeros((len(transits_s), len(ticks_s)))
    for tick in range(1, len(ticks_s)):
        inflow = (blood[tick - 1] + blood[tick]) / 2
        within[:, tick] = inflow + (within[:, tick - 1] - inflow) * np.exp(-TICK_S / transits_s)
    leaked = within.cumsum(axis=1) * TICK_S
    venous = within[np.searchsorted(transits_s, 4.0)]

    wet = (anatomy.cbv > 0) | (anatomy.artery > 0) | (anatomy.vein > 0)
    row = np.abs(np.log(anatomy.mtt_s[wet].clip(1, 30)) / np.log(30) * 119).round().astype(int)
    offset_s = np.zeros(row.shape) if slice_times_s is None else slice_times_s[np.nonzero(wet)[2]]
    volume, delay_s, artery, vein = anatomy.cbv[wet] / 100, anatomy.delay_s[wet], anatomy.artery[wet], anatomy.vein[wet]
    leak = np.broadcast_to(anatomy.leak_per_s, wet.shape)[wet]
    noise = float(np.median(anatomy.signal[anatomy.cbv > 1])) / snr
    frames = np.empty((len(times_s), *anatomy.grid.shape), np.float32)
    for index, time_s in enumerate(times_s):
        tick = np.round((time_s + offset_s - delay_s) / TICK_S).clip(0).astype(int)
        rate = volume * (within[row, tick] - leak * leaked[row, tick]) + artery * blood[tick]
        rate += vein * venous[(tick - int(2 / TICK_S)).clip(0)]
        signal = anatomy.signal.astype(np.float32) * np.float32(1 + 0.12 * 0.2**index)  # not yet in steady state
        signal[wet] *= np.exp(-te_ms / 1000 * rate)
        frames[index] = acquire(signal, anatomy.grid, np.eye(4) if poses is None else poses[index], noise, random)
    sidecar: dict[str, object] = {"EchoTime": te_ms / 1000}
    if np.ptp(np.diff(times_s)) < 1e-6:
        sidecar["RepetitionTime"] = float(times_s[1] - times_s[0])
    else:
        sidecar["VolumeTiming"] = times_s.tolist()
    if slice_times_s is not None:
        sidecar["SliceTiming"] = slice_times_s.tolist()
    return Series(frames, anatomy.grid, "the phantom's DSC series", sidecar)


def vessels(position_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shares of arterial and venous blood, for positions (3, ...) from the middle of the brain."""
    x, y, z = position_mm
    sylvian = np.hypot(np.abs(x) - 40 - 4 * np.sin(z / 9), y - 14 + z / 2)
    artery = np.where(np.abs(z) < 22, np.exp(-((np.minimum(sylvian, np.hypot(x, y - 44)) / 2.4) ** 2)), 0)
    vein = np.where(np.abs(z - 10) < 25, np.exp(-((np.hypot(x, y + 62) / 4) ** 2)), 0)
    return 0.25 * artery * (artery > 0.02), 0.35 * vein * (vein > 0.02)


def stroke_anatomy(grid: Grid | None = None, position: np.ndarray | None = None, side: str = "left") -> Anatomy:
    """The drawn head, with the late territory of `phantoms.stroke` on `side` ("left", "right" or "none")."""
    patient = head(grid or axial_grid((128, 128, 19), (1.8, 1.8, 6.5)), position)
    sign = {"left": -1, "right": 1, "none": 0}[side]
    reach = np.where(patient.position_mm[0] * sign > 2, patient.ellipsoid((38 * sign, 2, 12), (24, 44, 29)), 9)
    delay_s = np.interp(reach, [0, 0.6, 1, 1.35], [12, 11, 6, 0])
    artery, vein = vessels(patient.position_mm)
    return Anatomy(
        grid=patient.grid,
        signal=patient.signal(white=600, grey=760, fluid=1050, scalp=330) * (1 - patient.position_mm[1] / 900),
        cbv=patient.signal(white=2, grey=4, fluid=0, scalp=0.4) * np.interp(reach, [0.4, 0.7], [0.5, 1]),
        mtt_s=4 + 0.8 * patient.white + delay_s / 2,
        delay_s=delay_s + 0.5 * patient.white,
        artery=artery,
        vein=vein,
    )
