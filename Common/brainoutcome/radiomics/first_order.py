"""Statistics of the values themselves, whatever their position."""

import math

import numpy as np

from brainoutcome.radiomics.kernels import information, kernel, summing_kernel

SHARES = (0.1, 0.25, 0.5, 0.75, 0.9)
BUCKETS = 4096
_NONE_SKIPPED = np.zeros(len(SHARES), np.int64)


def first_order(
    values: np.ndarray, low: float, high: float, histogram: np.ndarray, voxel_mm3: float, shift: float
) -> np.ndarray:
    """`histogram` is the voxels at each grey level, which only Entropy and Uniformity need."""
    if len(values) > BUCKETS and high - low > 1e-300:
        ordered, skipped = _near_percentiles(values, low, BUCKETS / (high - low))
    else:
        ordered, skipped = values.copy(), _NONE_SKIPPED
    ordered.sort()
    mean = float(np.add.reduce(values)) / len(values)  # numpy's sum, for pyradiomics' rounding in a flat region
    return _statistics(values, ordered, skipped, low, high, mean, histogram, voxel_mm3, float(shift))


@kernel
def _near_percentiles(values: np.ndarray, low: float, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """Only the buckets that hold a percentile need sorting: their values, and how many below each were left out."""
    counts, skipped = np.zeros(BUCKETS + 1, np.int64), np.zeros(len(SHARES), np.int64)
    buckets = np.empty(values.size, np.uint16)
    for n in range(values.size):
        buckets[n] = np.int32((values[n] - low) * scale)
    for n in range(values.size):
        counts[buckets[n]] += 1
    below = kept = 0
    for bucket in range(counts.size):
        above, keep = below + counts[bucket], False
        for share in range(len(SHARES)):
            rank = int((values.size - 1) * SHARES[share])
            keep |= below <= rank + 1 and rank < above
            if below <= rank < above:
                skipped[share] = below - kept
        kept += keep * (above - below)
        counts[bucket], below = keep, above
    near = np.empty(kept + 1)
    found = 0
    for n in range(values.size):
        near[np.uint64(found)] = values[n]
        found += counts[buckets[n]]
    return near[:kept], skipped


@kernel
def _percentile(ordered: np.ndarray, skipped: np.ndarray, size: int, share: int) -> float:
    position = (size - 1) * SHARES[share]
    below = int(position) - skipped[share]
    low, high = ordered[below], ordered[min(below + 1, ordered.size - 1)]
    return low + (high - low) * (position - int(position))


@summing_kernel
def _statistics(
    values: np.ndarray,
    ordered: np.ndarray,
    skipped: np.ndarray,
    low: float,
    high: float,
    mean: float,
    histogram: np.ndarray,
    voxel_mm3: float,
    shift: float,
) -> np.ndarray:
    n, out = values.size, np.empty(19)
    for share in range(len(SHARES)):
        out[share] = _percentile(ordered, skipped, n, share)
    p10, p25, p50, p75, p90 = out[0], out[1], out[2], out[3], out[4]
    absolute = second = third = fourth = energy = inner_sum = inner_count = 0.0
    for index in range(n):
        value = values[index]
        deviation = value - mean
        square = deviation * deviation
        absolute += abs(deviation)
        second += square
        third += square * deviation
        fourth += square * square
        energy += (value + shift) * (value + shift)
        inner = 1.0 if (value >= p10) & (value <= p90) else 0.0
        inner_count += inner
        inner_sum += inner * value
    inner_mean = inner_sum / inner_count
    robust = 0.0
    for index in range(n):
        value = values[index]
        robust += abs(value - inner_mean) if (value >= p10) & (value <= p90) else 0.0
    total = entropy = uniformity = 0.0
    for level in range(histogram.size):
        total += histogram[level]
    for level in range(histogram.size):
        count = float(histogram[level])
        entropy += information(count, total, math.log2(total))
        uniformity += count * count
    variance = second / n
    out[0], out[1], out[2], out[3], out[4] = low, p10, p50, p90, high
    out[5], out[6] = high - low, p75 - p25
    out[7], out[8], out[9] = mean, variance, math.sqrt(variance)
    out[10] = third / n / variance**1.5 if variance else 0.0
    out[11] = fourth / n / (variance * variance) if variance else 0.0
    out[12], out[13] = absolute / n, robust / inner_count
    out[14], out[15], out[16] = energy, energy * voxel_mm3, math.sqrt(energy / n)
    out[17], out[18] = entropy / total, uniformity / (total * total)
    return out
