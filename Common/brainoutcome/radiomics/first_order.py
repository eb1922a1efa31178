"""Statistics of the values themselves, whatever their position."""

import math

import numpy as np

from brainoutcome.radiomics.kernels import information, kernel, summing_kernel


def first_order(ordered: np.ndarray, histogram: np.ndarray, voxel_mm3: float, shift: float) -> np.ndarray:
    """From the sorted values, and the voxels at each grey level, which only Entropy and Uniformity need."""
    features = np.empty(19)
    _statistics(ordered, ordered.sum() / len(ordered), histogram, float(voxel_mm3), float(shift), features)
    return features


@kernel
def _percentile(ordered: np.ndarray, share: float) -> float:
    position = (ordered.size - 1) * share
    below = int(position)
    low, high = ordered[below], ordered[min(below + 1, ordered.size - 1)]
    return low + (high - low) * (position - below)


@summing_kernel
def _statistics(
    ordered: np.ndarray, mean: float, histogram: np.ndarray, voxel_mm3: float, shift: float, out: np.ndarray
) -> None:
    n = ordered.size
    p10, p90 = _percentile(ordered, 0.1), _percentile(ordered, 0.9)
    absolute = second = third = fourth = energy = inner_sum = inner_count = 0.0
    for index in range(n):
        value = ordered[index]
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
        value = ordered[index]
        robust += abs(value - inner_mean) if (value >= p10) & (value <= p90) else 0.0
    total = entropy = uniformity = 0.0
    for level in range(histogram.size):
        total += histogram[level]
    for level in range(histogram.size):
        count = float(histogram[level])
        entropy += information(count, total, math.log2(total))
        uniformity += count * count
    variance = second / n
    out[0], out[1], out[2], out[3], out[4] = ordered[0], p10, _percentile(ordered, 0.5), p90, ordered[n - 1]
    out[5], out[6] = ordered[n - 1] - ordered[0], _percentile(ordered, 0.75) - _percentile(ordered, 0.25)
    out[7], out[8], out[9] = mean, variance, math.sqrt(variance)
    out[10] = third / n / variance**1.5 if variance else 0.0
    out[11] = fourth / n / (variance * variance) if variance else 0.0
    out[12], out[13] = absolute / n, robust / inner_count
    out[14], out[15], out[16] = energy, energy * voxel_mm3, math.sqrt(energy / n)
    out[17], out[18] = entropy / total, uniformity / (total * total)
