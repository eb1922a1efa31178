"""Features of a table of grey level by size, which GLRLM, GLSZM and GLDM share under different names."""

import math

import numpy as np

from brainoutcome.radiomics.kernels import information, summing_kernel


@summing_kernel
def size_features(tables: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A row of features for each (level, size) table of counts. `sizes` is what its columns stand for."""
    n = tables.shape[1]
    out, by_level, by_size, inverse = np.zeros((len(tables), 16)), np.empty(n), np.empty(sizes.size), np.empty(n)
    for i in range(n):
        inverse[i] = 1 / (i + 1.0) ** 2
    for table in range(tables.shape[0]):
        features = out[table]
        total = size_sum = level_sum = 0.0
        for j in range(sizes.size):
            column_sum = 0.0
            for i in range(n):
                column_sum += tables[table, i, j]
            by_size[j] = column_sum
            total += column_sum
            size_sum += column_sum * sizes[j]
        for i in range(n):
            by_level[i] = 0.0
        log2_total = math.log2(total)
        for j in range(sizes.size):
            if by_size[j] == 0:
                continue
            low = high = entropy = 0.0
            for i in range(n):
                count = tables[table, i, j]
                by_level[i] += count
                low += count * inverse[i]
                high += count * (i + 1.0) ** 2
                entropy += information(count, total, log2_total)
            square = sizes[j] * sizes[j]
            features[0] += by_size[j] / square
            features[1] += by_size[j] * square
            features[2] += by_size[j] * by_size[j]
            features[4] += by_size[j] * (sizes[j] - size_sum / total) ** 2
            features[5] += low
            features[6] += high
            features[9] += low / square
            features[10] += high / square
            features[11] += low * square
            features[12] += high * square
            features[13] += entropy
        squares = variance = 0.0
        for i in range(n):
            level_sum += by_level[i] * (i + 1)
            squares += by_level[i] * by_level[i]
        for i in range(n):
            variance += by_level[i] * (i + 1 - level_sum / total) ** 2
        features[7], features[8] = squares, variance
        for k in range(14):
            features[k] /= total
        features[3], features[14], features[15] = features[2] / total, features[7] / total, total / size_sum
    return out
