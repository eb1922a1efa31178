"""Seeded weights in Med3D's published layout. They test the arithmetic, and describe nothing."""

import zlib

import numpy as np


def seeded_tensors(shapes, seed=0):
    """Each tensor depends on its name and shape alone."""
    import torch

    tensors = {}
    for name, shape in shapes.items():
        values = np.random.default_rng([seed, zlib.crc32(name.encode())]).random(shape, np.float32) - 0.5
        if len(shape) > 1:
            values *= np.float32(np.sqrt(12 / np.prod(shape[1:])))
        elif name.endswith(("weight", "running_var")):
            values += 1
        tensors[name] = torch.from_numpy(values)
    return tensors


def seeded_volume():
    return np.random.default_rng(0).random((20, 36, 44), np.float32) * 4 - 2


def save_checkpoint(path, tensors):
    import torch

    torch.save({"state_dict": {f"module.{name}": tensor for name, tensor in tensors.items()}}, path)
    return path
