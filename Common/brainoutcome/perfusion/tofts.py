"""The extended Tofts model: C(t) = vp Cp(t) + Ktrans ∫ Cp(u) exp(-kep (t - u)) du, with ve = Ktrans / kep.

For a fixed kep and delay it is linear in ve and vp. So every pair on a grid is tried with one matrix product, the
bounded linear fit is solved exactly, and the best pair is refined between grid points. No start value is needed.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from brainoutcome.compiled import in_threads
from brainoutcome.perfusion.denoising import chunks

KEP_PER_MIN = np.geomspace(0.002, 15, 44)
MAX_KTRANS_PER_MIN = 5.0
MAX_DELAY_S = 10.0
DELAY_STEPS = 8  # on each side of zero
# In noise variances, what must be gained for a delay to be fitted, and for a leak.
DELAY_EVIDENCE = 9.0
LEAK_EVIDENCE = 9.0
# Leak that washes out this fast looks like plasma, so noise would choose it in normal brain.
FAST_KEP_PER_MIN = 2.0


@dataclass(frozen=True, eq=False)
class ToftsFit:
    ktrans_per_min: np.ndarray
    ve: np.ndarray
    vp: np.ndarray
    delay_s: np.ndarray
    r_squared: np.ndarray
    fitted: np.ndarray


def fit_tofts(
    curves: np.ndarray,
    times_s: np.ndarray,
    plasma_mm: np.ndarray,
    plasma_times_s: np.ndarray | None = None,
    max_delay_s: float = MAX_DELAY_S,
) -> ToftsFit:
    """Fit `curves` (voxel, frame), in mM, with Ktrans, ve and vp at least 0 and ve + vp at most 1."""
    delays_s = np.linspace(-max_delay_s, max_delay_s, 2 * DELAY_STEPS + 1) if max_delay_s else np.zeros(1)
    plasma_times_s = times_s if plasma_times_s is None else plasma_times_s
    plasma, leak = _responses(times_s - delays_s[:, np.newaxis], plasma_times_s, plasma_mm.astype(float))
    products = np.stack([(leak**2).sum(axis=2), (leak * plasma[:, np.newaxis]).sum(axis=2)], axis=1)
    basis = np.concatenate([leak, plasma[:, np.newaxis]], axis=1)
    most_ve = np.minimum(1, MAX_KTRANS_PER_MIN / KEP_PER_MIN)
    doubt = LEAK_EVIDENCE * KEP_PER_MIN**2 / (KEP_PER_MIN**2 + FAST_KEP_PER_MIN**2)
    found, fitted = np.empty((len(curves), 5)), np.empty(curves.shape, np.float32)

    def solve(part: slice) -> None:
        block = np.ascontiguousarray(curves[part], float)
        dots = (block @ basis.reshape(-1, len(times_s)).T).reshape(len(block), *basis.shape[:2])
        _search(block, dots, basis, products, (plasma**2).sum(axis=1), most_ve, doubt, found[part], fitted[part])

    in_threads(solve, chunks(len(curves), 512))
    ve, vp, kep_index, delay_index, r_squared = found.T
    kep = np.exp(np.interp(kep_index, np.arange(len(KEP_PER_MIN)), np.log(KEP_PER_MIN)))
    delay_s = np.interp(delay_index, np.arange(len(delays_s)), delays_s)
    return ToftsFit(np.minimum(ve * kep, MAX_KTRANS_PER_MIN), ve, vp, delay_s, r_squared, fitted)


def _responses(at_s: np.ndarray, knots_s: np.ndarray, plasma_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Plasma (delay, frame), and the leakage space's concentration (delay, kep, frame), exact for straight lines."""
    rates = KEP_PER_MIN / 60

    def advance(start: np.ndarray, first: np.ndarray, last: np.ndarray, span_s: np.ndarray) -> np.ndarray:
        x = np.maximum(span_s * rates, 1e-12)
        filled = -np.expm1(-x)
        return start + (first - start) * filled + (last - first) * (1 - filled / x)

    at_knots = np.zeros((len(knots_s), len(rates)))
    for knot, span_s in enumerate(np.diff(knots_s)):
        at_knots[knot + 1] = advance(at_knots[knot], plasma_mm[knot], plasma_mm[knot + 1], span_s)
    plasma = np.interp(at_s + 1e-9, knots_s, plasma_mm, left=0)
    before = (np.searchsorted(knots_s, at_s, "right") - 1).clip(0)
    leak = advance(at_knots[before], *(term[..., None] for term in (plasma_mm[before], plasma, at_s - knots_s[before])))
    return plasma, np.ascontiguousarray(leak.transpose(0, 2, 1))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _bounded(gg: float, gp: float, pp: float, gy: float, py: float, most_ve: float) -> tuple[float, float, float]:
    """ve, vp and the change in squared error, from the products of leak g, plasma p and data y."""
    # ve of the free fit, then of the edge that its vp breaks, if any: the cost is convex, so the answer is there.
    ve = min(max((gy * pp - py * gp) / (gg * pp - gp * gp + 1e-20), 0.0), most_ve)
    vp = (py - ve * gp) / (pp + 1e-20)
    on_floor = gy / (gg + 1e-20)
    on_ceiling = (gy - py - gp + pp) / (gg - 2 * gp + pp + 1e-20)
    ve = min(max(on_floor if vp < 0 else on_ceiling if vp > 1 - ve else ve, 0.0), most_ve)
    vp = min(max((py - ve * gp) / (pp + 1e-20), 0.0), 1 - ve)
    return ve, vp, ve * (ve * gg + 2 * (vp * gp - gy)) + vp * (vp * pp - 2 * py)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _lowest(values: np.ndarray) -> tuple[float, float]:
    """Position and value of the minimum, between samples by a parabola."""
    at = 0
    for index in range(1, len(values)):
        if values[index] < values[at]:
            at = index
    if at == 0 or at == len(values) - 1:
        return float(at), values[at]
    slope = 0.5 * (values[at + 1] - values[at - 1])
    shift = -slope / (values[at + 1] + values[at - 1] - 2 * values[at] + 1e-30)
    return at + shift, values[at] + 0.5 * slope * shift


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _search(
    curves: np.ndarray,
    dots: np.ndarray,
    basis: np.ndarray,
    products: np.ndarray,
    pp: np.ndarray,
    most_ve: np.ndarray,
    doubt: np.ndarray,
    found: np.ndarray,
    fitted: np.ndarray,
) -> None:
    """ve, vp, positions on the grids of kep and delay, and R² of each curve."""
    delays, rates, frames = len(pp), len(most_ve), curves.shape[1]
    zero = delays // 2
    cost, row = np.empty((delays, rates)), np.empty(rates)
    profile, best_rate = np.empty(delays), np.empty(delays)
    leak, plasma = np.empty(frames), np.empty(frames)
    for voxel in range(len(curves)):
        total = squares = least = 0.0
        for t in range(frames):
            total += curves[voxel, t]
            squares += curves[voxel, t] ** 2
        for d in range(delays):
            py = dots[voxel, d, rates]
            for k in range(rates):
                cost[d, k] = _bounded(products[d, 0, k], products[d, 1, k], pp[d], dots[voxel, d, k], py, most_ve[k])[2]
            for k in range(rates):
                least = min(least, cost[d, k])
        variance = max(squares + least, 0.0) / max(frames - 4, 1)
        for d in range(delays):
            for k in range(rates):
                row[k] = cost[d, k] + variance * doubt[k]
            best_rate[d], profile[d] = _lowest(row)
        delay, gain = _lowest(profile)
        if profile[zero] - gain <= DELAY_EVIDENCE * variance:
            delay = float(zero)
        d0 = min(int(delay), max(delays - 2, 0))
        d1, later = min(d0 + 1, delays - 1), delay - d0
        rate = best_rate[d0] + later * (best_rate[d1] - best_rate[d0])
        if abs(best_rate[d1] - best_rate[d0]) > 4:  # two separate minima, with no good fit between them
            rate = best_rate[d1 if later > 0.5 else d0]
        k0 = min(max(int(rate + 0.5), 1), rates - 2)
        f = rate - k0
        w0, w1, w2 = 0.5 * f * (f - 1), 1 - f * f, 0.5 * f * (f + 1)
        gg = gp = p2 = gy = py = 0.0
        for t in range(frames):
            one = w0 * basis[d0, k0 - 1, t] + w1 * basis[d0, k0, t] + w2 * basis[d0, k0 + 1, t]
            two = w0 * basis[d1, k0 - 1, t] + w1 * basis[d1, k0, t] + w2 * basis[d1, k0 + 1, t]
            leak[t] = one + later * (two - one)
            plasma[t] = basis[d0, rates, t] + later * (basis[d1, rates, t] - basis[d0, rates, t])
            gg += leak[t] ** 2
            gp += leak[t] * plasma[t]
            p2 += plasma[t] ** 2
            gy += leak[t] * curves[voxel, t]
            py += plasma[t] * curves[voxel, t]
        ve, vp, change = _bounded(gg, gp, p2, gy, py, most_ve[k0])
        for t in range(frames):
            fitted[voxel, t] = ve * leak[t] + vp * plasma[t]
        found[voxel, 0], found[voxel, 1], found[voxel, 2], found[voxel, 3] = ve, vp, rate, delay
        found[voxel, 4] = min(max(1 - (squares + change) / (squares - total**2 / frames + 1e-30), 0.0), 1.0)
