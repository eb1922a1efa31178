"""Features of symmetric grey-level co-occurrence matrices."""

import math

import numpy as np

from brainoutcome.radiomics.kernels import information, kernel, summing_kernel

EPSILON = float(np.spacing(1))
LANCZOS_STEPS = 400


def glcm_features(pairs: np.ndarray, histogram: np.ndarray, with_mcc: bool) -> np.ndarray:
    """A row of features for each matrix of counts; NaN for a matrix with no pair."""
    features, margins = _features(pairs)
    if with_mcc:
        n = len(histogram)
        steps = min(n, LANCZOS_STEPS)
        work = np.empty(n, np.int64), np.empty(n * n), np.empty((steps + 2, n)), np.empty((3, n + 1))
        _maximal_correlations(pairs, margins, *work, features)
        features[:, -1] += np.count_nonzero(histogram) == 1  # a flat region counts as fully correlated
    return features


@summing_kernel
def _features(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All but MCC, and each matrix's row sums."""
    n = pairs.shape[1]
    out, margins = np.empty((len(pairs), 24)), np.empty((len(pairs), n))
    sums, differences, weights = np.empty(2 * n), np.empty(n), np.empty((5, n))
    for k in range(n):  # of each difference in level, for Id, Idn, Idm, Idmn and InverseVariance
        weights[0, k], weights[1, k] = 1 / (1 + k), n / (n + k)
        weights[2, k], weights[3, k] = 1 / (1 + k * k), n * n / (n * n + k * k)
        weights[4, k] = 1 / (k * k) if k else 0.0
    for matrix in range(pairs.shape[0]):
        margin, features = margins[matrix], out[matrix]
        for k in range(24):
            features[k] = np.nan
        total = mean = 0.0
        for i in range(n):
            sums[2 * i] = sums[2 * i + 1] = differences[i] = row_sum = 0.0
            for j in range(n):
                row_sum += pairs[matrix, i, j]
            margin[i] = row_sum
            total += row_sum
            mean += row_sum * (i + 1)
        if total == 0:
            continue
        mean /= total
        log2_total = math.log2(total)
        variance = entropy_x = entropy = energy = largest = 0.0
        for i in range(n):
            if margin[i] == 0:
                continue
            variance += margin[i] * (i + 1 - mean) ** 2
            entropy_x += information(margin[i], total, log2_total)
            count = pairs[matrix, i, i]
            sums[2 * i] += count
            differences[0] += count
            energy += count * count
            entropy += information(count, total, log2_total)
            largest = max(largest, count)
            for k in range(n - 1 - i):  # above the diagonal, each cell stands for its mirror too
                count = pairs[matrix, i, np.uint64(i + k + 1)]
                if count == 0:
                    continue
                sums[np.uint64(2 * i + k + 1)] += 2 * count
                differences[np.uint64(k + 1)] += 2 * count
                energy += 2 * count * count
                entropy += 2 * information(count, total, log2_total)
                largest = max(largest, count)
        tendency = shade = prominence = sum_entropy = 0.0
        for k in range(2 * n - 1):
            deviation = k + 2 - 2 * mean
            term = sums[k] * deviation * deviation
            tendency += term
            shade += term * deviation
            prominence += term * deviation * deviation
            sum_entropy += information(sums[k], total, log2_total)
        contrast = average = difference_entropy = inverse = inverse_n = moment = moment_n = inverse_variance = 0.0
        for k in range(n):
            count = differences[k]
            contrast += count * k * k
            average += count * k
            inverse += count * weights[0, k]
            inverse_n += count * weights[1, k]
            moment += count * weights[2, k]
            moment_n += count * weights[3, k]
            inverse_variance += count * weights[4, k]
        for k in range(n):
            difference_entropy += information(differences[k], total, log2_total)
        spread = 0.0
        for k in range(n):
            spread += differences[k] * (k - average / total) ** 2
        covariance = (tendency - contrast) / 4
        mutual = max(2 * entropy_x - entropy, 0.0)
        features[1], features[5], features[6], features[7] = variance, tendency, shade, prominence
        features[8], features[9], features[10], features[11] = sum_entropy, contrast, average, spread
        features[12], features[13], features[14], features[15] = difference_entropy, inverse, inverse_n, moment
        features[16], features[17], features[18] = moment_n, inverse_variance, energy / total
        features[19], features[20] = entropy, largest
        for k in range(21):
            features[k] /= total
        flat = entropy_x <= 0
        features[0], features[2], features[4] = mean, covariance / total + mean * mean, 2 * mean
        features[3] = 1.0 if flat else covariance / variance
        features[21] = 0.0 if flat else -mutual / entropy_x
        features[22] = math.sqrt(-math.expm1(-2 * mutual / total))
    return out, margins


@summing_kernel
def _maximal_correlations(
    pairs: np.ndarray,
    margins: np.ndarray,
    present: np.ndarray,
    cells: np.ndarray,
    basis: np.ndarray,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    """MCC is the second largest singular value of A = p(i, j) / sqrt(p(i) p(j)).

    The largest is 1, with the vector sqrt(p(i)). Lanczos' iteration on A x A, kept orthogonal to that vector, finds
    the next in a few dozen products, where a full decomposition would cost n^3.
    """
    diagonal, beside, half = work[0], work[1], work[2]
    for matrix in range(pairs.shape[0]):
        n, total = 0, 0.0
        for i in range(pairs.shape[1]):
            present[n] = i
            n += margins[matrix, i] > 0
            total += margins[matrix, i]
        if n < 2:
            out[matrix, 23] = 0.0 if n else np.nan
            continue
        for i in range(n):
            half[i] = margins[matrix, present[i]]
            basis[0, i] = math.sqrt(half[i] / total)
            basis[1, i] = math.sin(1.0 + 2.4 * i * i)  # a fixed start with no pattern
        for i in range(n):
            source, row = pairs[matrix, present[i]], cells[i * n :]
            for j in range(n):
                row[j] = source[np.uint64(present[j])]
            for j in range(n):
                row[j] /= math.sqrt(half[i] * half[j] + EPSILON * total * total)
        _orthonormalise(basis, 1, n)
        largest, last = 0.0, min(n - 1, basis.shape[0] - 2)
        for step in range(1, last + 1):
            diagonal[step] = _multiply(cells, basis[step], half, n)
            _multiply(cells, half, basis[step + 1], n)
            beside[step] = _orthonormalise(basis, step + 1, n)
            exhausted = step == last or beside[step] < 1e-12
            if exhausted or step % 4 == 0:
                previous, largest = largest, _largest_eigenvalue(diagonal, beside, step, largest)
                if exhausted or largest - previous <= 1e-11 * largest:
                    break
        out[matrix, 23] = math.sqrt(largest)


@summing_kernel
def _multiply(cells: np.ndarray, vector: np.ndarray, product: np.ndarray, n: int) -> float:
    """Returns the product's squared length."""
    length = 0.0
    for i in range(n):
        total = 0.0
        for j in range(n):
            total += cells[np.uint64(i * n + j)] * vector[j]
        product[i] = total
        length += total * total
    return length


@summing_kernel
def _orthonormalise(basis: np.ndarray, row: int, n: int) -> float:
    """Make a row orthogonal to those above it and of length 1. Returns the length that was left."""
    for turn in range(row + min(row, 2)):
        # The two nearest rows hold nearly all of it. Then once more against all, for what rounding left.
        other = row - 1 - turn if turn < min(row, 2) else turn - min(row, 2)
        overlap = 0.0
        for j in range(n):
            overlap += basis[other, j] * basis[row, j]
        for j in range(n):
            basis[row, j] -= overlap * basis[other, j]
    length = 0.0
    for j in range(n):
        length += basis[row, j] * basis[row, j]
    length = math.sqrt(length)
    for j in range(n):
        basis[row, j] /= length
    return length


@kernel
def _largest_eigenvalue(diagonal: np.ndarray, beside: np.ndarray, size: int, low: float) -> float:
    """Of a tridiagonal matrix, by bisection: x lies above every eigenvalue if all pivots of x - T are positive."""
    high = 1.0
    while high - low > 1e-12 * high + 1e-30:
        middle = (low + high) / 2
        pivot, k = middle - diagonal[1], 1
        while pivot > 0 and k < size:
            k += 1
            pivot = middle - diagonal[k] - beside[k - 1] * beside[k - 1] / pivot
        if pivot > 0:
            high = middle
        else:
            low = middle
    return low
