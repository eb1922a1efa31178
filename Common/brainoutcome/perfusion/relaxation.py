"""The spoiled gradient echo: S = M sin(a) (1 - E) / (1 - E cos(a)), with E = exp(-TR R1)."""

import numpy as np


def fit_r1(signals: np.ndarray, flips_deg: np.ndarray, tr_s: float) -> np.ndarray:
    """R1 per second from `signals` (voxel, angle), by least squares; NaN where no R1 fits."""
    sine, cosine = np.sin(np.radians(flips_deg)), np.cos(np.radians(flips_deg))
    x, y = signals * cosine / sine, signals / sine
    weight = np.ones(signals.shape)
    with np.errstate(divide="ignore", invalid="ignore"):
        # y against x is a line of slope E. Weights turn its errors back into the signal's (Chang et al., MRM 60:496),
        # and the model's own x, in place of the measured one, keeps noise from flattening the slope.
        instrument = x
        for _ in range(6):
            centred = instrument - (weight * instrument).sum(axis=1, keepdims=True) / weight.sum(axis=1, keepdims=True)
            slope = (weight * centred * y).sum(axis=1) / (weight * centred * x).sum(axis=1)
            shape = 1 / (1 - np.clip(slope, 0, 1 - 1e-5)[:, np.newaxis] * cosine)
            weight, instrument = (sine * shape) ** 2, cosine * shape
        return np.where((slope > 0) & (slope < 1), -np.log(slope) / tr_s, np.nan)


def concentration_mm(
    signal: np.ndarray, baseline: np.ndarray, t1_s: np.ndarray, tr_s: float, flip_deg: float, relaxivity: float
) -> np.ndarray:
    """From `signal` (voxel, frame) and each voxel's baseline and T1; NaN where no concentration is so bright."""
    cosine = float(np.cos(np.radians(flip_deg)))
    with np.errstate(divide="ignore", invalid="ignore"):
        before = np.exp(-tr_s / t1_s)
        recovered = signal * ((1 - before) / (1 - cosine * before) / baseline).astype(signal.dtype)[:, np.newaxis]
        r1 = np.log1p(recovered * (1 - cosine) / (1 - recovered)) / tr_s
        r1[~(recovered < 1)] = np.nan
        return (r1 - (1 / t1_s).astype(signal.dtype)[:, np.newaxis]) / relaxivity
