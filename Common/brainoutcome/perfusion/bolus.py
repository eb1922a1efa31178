"""Finding the baseline and the bolus in a mean curve, and refusing a series that has no whole bolus."""

from dataclasses import dataclass

import numpy as np

from brainoutcome.errors import InputError

MIN_DROP = 0.025  # of the brain's signal; a standard dose takes 15 to 40 %
MIN_RISE = 0.05  # of the signal of the voxels that enhance most
MIN_BASELINE_FRAMES = 2
MIN_WIDTH_S = 3.0  # the heart and lungs spread any injection wider than this
MAX_RISE_S, MAX_RECOVERY_S = 30.0, 18.0
MIN_AFTER_PEAK_S = 12.0
MIN_RECOVERY = 0.35
MIN_UPTAKE_S = 45.0


@dataclass(frozen=True)
class Bolus:
    """Times are from the first frame. `baseline` is the frames in steady state before any contrast."""

    baseline: slice
    arrival_s: float
    peak_s: float
    end_s: float  # of the first pass
    change: float  # of the signal at the peak, as a share of the baseline

    def describe(self) -> dict[str, object]:
        return {
            "baseline_frames": [self.baseline.start, self.baseline.stop - 1],
            **{key: round(getattr(self, key), 3) for key in ("arrival_s", "peak_s", "end_s", "change")},
        }


def no_bolus(name: str, evidence: str) -> InputError:
    return InputError(f"{name}: no bolus of contrast agent is seen ({evidence}). Give the series with the injection.")


def truncated(name: str, evidence: str) -> InputError:
    return InputError(f"{name}: the bolus is truncated ({evidence}). Give the whole series, if more was acquired.")


def dropouts(signal: np.ndarray) -> np.ndarray:
    """Single dark frames in a level stretch of the brain's mean signal: a fault of the scanner, not a bolus."""
    padded = np.pad(signal, 2, mode="edge")
    dip = np.minimum(padded[1:-3], padded[3:-1]) - signal
    slope = np.maximum(np.abs(padded[:-4] - padded[1:-3]), np.abs(padded[4:] - padded[3:-1]))
    return np.flatnonzero((dip > np.maximum(MIN_DROP * signal, 8 * _noise(signal))) & (slope < 0.2 * dip))


def find_dsc_bolus(signal: np.ndarray, times_s: np.ndarray, name: str) -> Bolus:
    """From the brain's mean signal, which falls and recovers."""
    peak = int(signal.argmin())
    noise = _noise(signal)
    later = float(np.median(signal[peak:]))
    if later - signal[:3].mean() > max(MIN_DROP * later, 8 * noise):
        # A first pass is over within seconds, so a signal that is low for longer was never high.
        if times_s[np.argmax(signal > (later + signal[peak]) / 2)] > MAX_RECOVERY_S:
            raise no_bolus(name, "the signal rises, as in a DCE series")
        raise truncated(name, "the series starts after the contrast arrived, so it has no baseline")
    if peak < MIN_BASELINE_FRAMES:
        raise no_bolus(name, "the brain's signal never falls")
    baseline, arrival_s = _onset(-signal, times_s, peak)
    level = float(signal[baseline].mean())
    depth = level - signal[peak]
    if depth < max(MIN_DROP * level, 8 * noise):
        raise no_bolus(name, f"the brain's signal falls by {max(depth, 0) / level:.1%} at most")
    drop = (level - signal) / depth
    low = np.flatnonzero(drop < 0.5)
    first, after = low[low < peak].max() + 1, low[low > peak]
    if times_s[peak] - arrival_s > MAX_RISE_S:
        raise no_bolus(name, "the signal drifts down, with no first pass")
    if len(after):
        if after[0] - first < 2 or times_s[after[0]] - times_s[first] < MIN_WIDTH_S:
            raise no_bolus(name, "the only fall in signal is too brief for one")
        if (
            drop[baseline.stop - 1 : first].min() < -1
            or (drop[after[0] :] > 0.85).any()
            or (drop[: baseline.stop] > 0.6).any()
        ):
            raise no_bolus(name, "the signal rises and falls again and again")
    recovered = np.flatnonzero(drop[peak:] < 1 - MIN_RECOVERY)
    if not len(recovered) and times_s[-1] - times_s[first] > 30:
        raise no_bolus(name, "the signal steps down and never recovers")
    # A short "baseline" that the signal later climbs well above was already on the way down.
    if baseline.stop - baseline.start < MIN_BASELINE_FRAMES or (baseline.stop < 4 and drop[peak:].min() < -0.25):
        raise truncated(name, "the series starts as the contrast arrives, so it has no baseline")
    if not len(recovered) or times_s[-1] - times_s[peak] < MIN_AFTER_PEAK_S:
        raise truncated(name, f"the series ends {times_s[-1] - times_s[peak]:.0f} s after the lowest signal")
    peak_s = float(np.interp(peak + vertex(*drop[peak - 1 : peak + 2]), np.arange(len(times_s)), times_s))
    end_s = min(2 * times_s[peak + recovered[0]] - peak_s + 2, times_s[-1])
    return Bolus(baseline, arrival_s, peak_s, float(end_s), float(-depth / level))


def enhancing(curves: np.ndarray) -> np.ndarray:
    """The curves (voxel, frame) that change most. The measure is blind to when, so noise makes no false bolus."""
    spread = curves.var(axis=1) - np.diff(curves).var(axis=1) / 2
    return curves[spread >= np.percentile(spread, 98)].astype(float)


def find_dce_bolus(curves: np.ndarray, times_s: np.ndarray, name: str, is_signal: bool = True) -> Bolus:
    """From signal or concentration (voxel, frame), which rises and stays up in the voxels that change most."""
    curves = enhancing(curves)
    curve = curves.mean(axis=0)
    early, late = np.median(curve[:3]), curve[-3:].mean()
    if early - late > max(8 * _noise(curve), 0.1 * early):
        raise truncated(name, "the signal ends lower than it starts: the scan began too late, or is a DSC series")
    rise = curve - np.minimum.accumulate(curve)
    # Motion darkens about as many voxels as it brightens.
    change = curves[:, -3:].mean(axis=1) - curves[:, :2].mean(axis=1)
    one_sided = change @ np.abs(change) > 0.8 * change @ change
    if not one_sided or rise.max() <= max(8 * _noise(curve), MIN_RISE * curve.min() * is_signal):
        raise no_bolus(name, "nothing enhances")
    peak = int(np.argmax(rise >= 0.5 * rise.max()))
    while peak + 1 < len(curve) and curve[peak + 1] > curve[peak] and times_s[peak + 1] < times_s[-1]:
        peak += 1
    baseline, arrival_s = _onset(curve, times_s, peak)
    level = float(curve[baseline].mean())
    if is_signal and baseline.stop < MIN_BASELINE_FRAMES:
        raise truncated(name, "the series starts as the contrast arrives, so it has no baseline")
    if times_s[-1] - arrival_s < MIN_UPTAKE_S:
        raise truncated(name, f"the series ends {times_s[-1] - arrival_s:.0f} s after the contrast arrives")
    peak_s = float(min(times_s[peak], arrival_s + max(15, 2 * np.median(np.diff(times_s)))))
    share = float(curve[peak] / level - 1) if is_signal and level > 0 else np.nan
    return Bolus(baseline, arrival_s, peak_s, min(2 * peak_s - arrival_s + 10, float(times_s[-1])), share)


def vertex(before: np.ndarray, at: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Where the parabola through three evenly spaced values peaks, in steps from the middle one."""
    return np.clip(0.5 * (after - before) / np.maximum(2 * at - before - after, 1e-30), -0.5, 0.5)


def _noise(curve: np.ndarray) -> float:
    """From the quieter second differences, since the bolus may fill half of a short series."""
    return float(np.percentile(np.abs(np.diff(curve, 2)), 30) / (0.385 * np.sqrt(6)))


def _onset(curve: np.ndarray, times_s: np.ndarray, peak: int) -> tuple[slice, float]:
    """The baseline of a curve that rises to `peak`, and when it has risen by a tenth."""
    level = np.percentile(curve[:peak], 30)
    height = max(curve[peak] - level, 1e-30)
    last = int(np.flatnonzero(curve[:peak] <= level + 0.1 * height)[-1])
    arrival_s = float(np.interp(level + 0.1 * height, curve[last : last + 2], times_s[last : last + 2]))
    # Arteries fill before the mean curve shows it, so leave a margin where frames can be spared.
    stop = max(int(np.searchsorted(times_s, arrival_s - 2.5)), min(last + 1, MIN_BASELINE_FRAMES))
    # The first frames differ until the magnetisation is in its steady state.
    settled = np.median(curve[stop // 2 : stop])
    start = 0
    while start < stop // 2 and abs(curve[start] - settled) > max(4 * _noise(curve), 0.04 * height):
        start += 1
    return slice(start, stop), arrival_s
