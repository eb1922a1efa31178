"""A second, cruder DSC simulator: a ball of pure tissues, convolved by numpy, with whole voxels of blood."""

import numpy as np

from brainoutcome.images import Series
from brainoutcome.phantoms.head import axial_grid

GRID = axial_grid((40, 44, 10), (4.0, 4.0, 7.0))
X, Y, Z = np.moveaxis(GRID.to_mm(np.moveaxis(np.indices(GRID.shape), 0, -1)), -1, 0)
RADIUS = np.sqrt((X / 68) ** 2 + (Y / 78) ** 2 + (Z / 60) ** 2)
BRAIN = RADIUS < 1
ARTERY = (np.abs(X - 30) < 5) & (np.abs(Y - 20) < 5) & (np.abs(Z) < 15)
VEIN = (np.abs(X) < 7) & (np.abs(Y + 60) < 7) & (np.abs(Z) < 22)
LESION = BRAIN & (np.hypot(X + 40, Y) < 30) & (np.abs(Z) < 22)
WHITE = (RADIUS < 0.7) & ~LESION & ~ARTERY
GREY = BRAIN & ~(WHITE | LESION | ARTERY | VEIN)
FINE_S = np.arange(0, 240, 0.05)
RESIDUES = {
    "exponential": lambda mtt_s: np.exp(-FINE_S / mtt_s),
    "box": lambda mtt_s: 1.0 * (mtt_s > FINE_S),
    "triangle": lambda mtt_s: (1 - FINE_S / (2 * mtt_s)).clip(0),
}


def blocks(
    delay_s=9.0,
    flow=15.0,
    mtt_s=9.0,
    residue="exponential",
    noise=10.0,
    frame_s=1.5,
    frames=50,
    arrival_s=14.0,
    dose=1.0,
    blood=0.2,
    leak_per_s=0.0,
    times_s=None,
    slice_times_s=None,
):
    """The lesion has `delay_s`, `flow` in mL/100 mL/min and `mtt_s`; `blood` is the share of a vessel's voxel."""
    since_s = (FINE_S - arrival_s).clip(0)
    arterial = dose * 400 * (since_s / 4.5) ** 3 * np.exp(3 - since_s / 1.5)

    def tissue(flow, mtt_s):
        return np.convolve(arterial, RESIDUES[residue](mtt_s))[: len(FINE_S)] * 0.05 * flow / 6000

    leak = leak_per_s * tissue(30, 4).cumsum() * 0.05
    times_s = np.arange(frames) * frame_s if times_s is None else times_s
    at_s = times_s[:, None] + (np.zeros(GRID.shape[2]) if slice_times_s is None else slice_times_s)
    signal = np.zeros((len(times_s), *GRID.shape))
    for region, baseline, curve, late_s in (
        (GREY, 800, tissue(60, 4), 0),
        (WHITE, 620, tissue(30, 4), 0),
        (LESION, 700, tissue(flow, mtt_s) - leak, delay_s),
        (ARTERY, 750, blood * arterial, 0),
        (VEIN, 750, 1.5 * blood * tissue(1500, 4), 2),
    ):
        signal += region * baseline * np.exp(-0.03 * np.interp(at_s - late_s, FINE_S, curve))[:, None, None]
    real, imaginary = np.random.default_rng(0).normal(0, noise, (2, *signal.shape))
    sidecar = {"EchoTime": 0.03, "RepetitionTime": frame_s}
    return Series(np.hypot(signal + real, imaginary).astype(np.float32), GRID, "blocks.nii", sidecar)
