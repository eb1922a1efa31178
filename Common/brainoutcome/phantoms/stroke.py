"""A patient with an acute stroke: DWI, ADC and Tmax with the skull in place, and the true regions."""

from dataclasses import dataclass

import numpy as np

from brainoutcome.images import Grid, Image, Mask
from brainoutcome.phantoms.head import Head, axial_grid, head, pose

B_VALUE = 1000.0
NOISE = 9.0  # white matter has about 280 on DWI
TILT = pose((4, -3, 6), (3, -2, 1))


@dataclass(frozen=True, eq=False)
class StrokePhantom:
    """The scans, and the truth on the DWI's grid. `delay_s` is Tmax in tissue, free of noise and motion."""

    b0: Image
    dwi: Image
    adc: Image
    tmax: Image
    brain: Mask
    lesion: Mask
    core: Mask
    delay_s: Image

    def hypoperfusion(self, above_s: float = 6) -> Mask:
        return Mask(self.delay_s.array > above_s, self.dwi.grid)


def stroke_phantom(
    grid: Grid | None = None,
    side: str = "left",
    size: float = 1.0,
    perfusion_motion: np.ndarray | None = None,
    seed: int = 0,
) -> StrokePhantom:
    """A middle cerebral artery stroke on `side` ("left", "right" or "none"); `size` scales its radii.

    Tmax has its own grid, and `perfusion_motion` is how the head moved between the two scans.
    """
    random = np.random.default_rng(seed)
    grid = grid or axial_grid((128, 128, 38), (1.8, 1.8, 4.0))
    patient = head(grid, TILT)
    reach = _reach(patient, side, size)
    lesion = (reach < 0.62) & (patient.tissue > 0.5)
    core = lesion & (reach < 0.55)

    def attenuated(b_value: float) -> np.ndarray:
        white, grey, fluid, scalp = np.exp(-b_value * 1e-6 * np.array([760, 860, 3000, 1400])) * (600, 800, 1900, 380)
        healthy = patient.signal(white, grey, fluid, scalp)
        return np.where(lesion, 900 * np.exp(-b_value * 1e-6 * np.where(core, 470, 730)), healthy)

    def acquired(signal: np.ndarray) -> np.ndarray:
        """Rician noise, under a receive field that favours the back of the head."""
        noise = random.normal(0, NOISE, (2, *grid.shape))
        return np.hypot(signal * (1 - patient.position_mm[1] / 900) + noise[0], noise[1]).astype(np.float32)

    b0, dwi = acquired(attenuated(0)), acquired(attenuated(B_VALUE))
    adc = np.where(b0 > 5 * NOISE, np.log(b0 / dwi) * (1e6 / B_VALUE), 0).clip(0).astype(np.float32)

    moved = head(
        axial_grid((112, 112, 26), (2.1, 2.1, 6.0)), TILT if perfusion_motion is None else perfusion_motion @ TILT
    )
    tmax = _delay_s(moved, side, size) + random.normal(0, 0.3, moved.grid.shape)
    tmax = np.where(_brain(moved), tmax.clip(0.1), 0).astype(np.float32)
    return StrokePhantom(
        b0=Image(b0, grid, "the phantom's b0"),
        dwi=Image(dwi, grid, "the phantom's DWI"),
        adc=Image(adc, grid, "the phantom's ADC"),
        tmax=Image(tmax, moved.grid, "the phantom's Tmax"),
        brain=Mask(_brain(patient), grid),
        lesion=Mask(lesion, grid),
        core=Mask(core, grid),
        delay_s=Image(np.where(patient.tissue > 0.5, _delay_s(patient, side, size), 0), grid, unit="s"),
    )


def _brain(patient: Head) -> np.ndarray:
    is_eye = (patient.position_mm[1] > 58) & (patient.position_mm[2] < -28)
    return (patient.tissue + patient.fluid > 0.5) & ~is_eye


def _reach(patient: Head, side: str, size: float) -> np.ndarray:
    """0 at the centre of the occluded territory, and 1 where Tmax falls to 6 s."""
    if side == "none":
        return np.full(patient.grid.shape, 9.0)
    sign = {"left": -1, "right": 1}[side]
    reach = patient.ellipsoid((38 * sign, 2, 12), (24 * size, 44 * size, 29 * size))
    return np.where(patient.position_mm[0] * sign > 2, reach, 9.0)


def _delay_s(patient: Head, side: str, size: float) -> np.ndarray:
    return np.interp(_reach(patient, side, size), [0, 0.6, 1.35], [14, 11, 1.6])
