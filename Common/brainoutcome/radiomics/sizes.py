"""Features of a table of grey level by size, which GLRLM, GLSZM and GLDM share under different names."""

import math

import numpy as np

from brainoutcome.radiomics.kernels import information, summing_kernel


@summing_kernel
def size_features(tables: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A row of features for each (level, size) table of counts. `sizes` is what its columns stand for."""
    out, by_level, by_size = np.zeros((len(tables), 16)), np.empty(tables.shape[1]), np.empty(sizes.size)
    for table in range(tables.shape[0]):
        features = out[table]
        for j in range(sizes.size):
            by_size[j] = 0.0
        total = level_sum = size_sum = 0.0
        for i in range(by_level.size):
            row_sum = 0.0
            for j in range(sizes.size):
                row_sum += tables[table, i, j]
                by_size[j] += tables[table, i, j]
            by_level[i] = row_sum
            total += row_sum
            level_sum += row_sum * (i + 1)
        used = sizes.size
        while used and by_size[used - 1] == 0:
            used -= 1
        for j in range(used):
            size_sum += by_size[j] * sizes[j]
        for j in range(used):
            features[0] += by_size[j] / (sizes[j] * sizes[j])
            features[1] += by_size[j] * sizes[j] * sizes[j]
            features[2] += by_size[j] * by_size[j]
            features[4] += by_size[j] * (sizes[j] - size_sum / total) ** 2
        log2_total = math.log2(total)
        for i in range(by_level.size):
            if by_level[i] == 0:
                continue
            small = large = entropy = 0.0
            for j in range(used):
                count = tables[table, i, j]
                small += count / (sizes[j] * sizes[j])
                large += count * sizes[j] * sizes[j]
                entropy += information(count, total, log2_total)
            square = (i + 1.0) * (i + 1.0)
            features[5] += by_level[i] / square
            features[6] += by_level[i] * square
            features[7] += by_level[i] * by_level[i]
            features[8] += by_level[i] * (i + 1 - level_sum / total) ** 2
            features[9] += small / square
            features[10] += small * square
            features[11] += large / square
            features[12] += large * square
            features[13] += entropy
        for k in range(14):
            features[k] /= total
        features[3], features[14], features[15] = features[2] / total, features[7] / total, total / size_sum
    return out
