"""The encoder of Med3D (Chen, Ma and Zheng 2019): a dilated 3D ResNet, run straight from a checkpoint's tensors."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from brainoutcome.images import Grid, Image, Mask, resample, resample_mask

BLOCKS = {10: (1, 1, 1, 1), 18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3)}
STRIDES, DILATIONS = (1, 2, 1, 1), (1, 1, 2, 4)
# One field of view for everyone, so that the average over it means the same. The slices are as thick as the paper's.
INPUT_SHAPE, INPUT_MM = (96, 112, 24), (2.0, 2.0, 6.5)
_NORM = ("running_mean", "running_var", "weight", "bias")


class Step(NamedTuple):
    """A convolution without bias, and its batch normalisation."""

    convolution: str
    norm: str
    inputs: int
    outputs: int
    size: int
    stride: int = 1
    dilation: int = 1


_STEM = Step("conv1", "bn1", 1, 64, 7, 2)


def _blocks(depth: int) -> Iterator[tuple[list[Step], Step | None]]:
    """Each residual block's steps, and its shortcut's if that has parameters."""
    inputs = _STEM.outputs
    for layer, count in enumerate(BLOCKS[depth]):
        width, dilation = 64 << layer, DILATIONS[layer]
        for block in range(count):
            name, stride = f"layer{layer + 1}.{block}", 1 if block else STRIDES[layer]
            shapes = [(inputs, width, 3, stride, dilation), (width, width, 3, 1, dilation)]
            if depth == 50:
                shapes = [(inputs, width, 1, 1, 1), (width, width, 3, stride, dilation), (width, 4 * width, 1, 1, 1)]
            steps = [Step(f"{name}.conv{n}", f"{name}.bn{n}", *shape) for n, shape in enumerate(shapes, start=1)]
            outputs = steps[-1].outputs
            shortcut = Step(f"{name}.downsample.0", f"{name}.downsample.1", inputs, outputs, 1, stride)
            yield steps, shortcut if inputs != outputs and depth in (10, 50) else None
            inputs = outputs


def layout(depth: int) -> dict[str, tuple[int, ...]]:
    """The shape of every tensor that the encoder needs."""
    shapes: dict[str, tuple[int, ...]] = {}
    for step in [_STEM, *(step for steps, shortcut in _blocks(depth) for step in (*steps, shortcut) if step)]:
        shapes[f"{step.convolution}.weight"] = (step.outputs, step.inputs, *[step.size] * 3)
        shapes |= {f"{step.norm}.{part}": (step.outputs,) for part in _NORM}
    return shapes


@dataclass(frozen=True, eq=False)
class Encoder:
    depth: int
    digest: str  # the SHA-256 of its file
    tensors: Mapping[str, Any]

    @property
    def group(self) -> str:
        return f"med3d{self.depth}"

    @property
    def names(self) -> list[str]:
        return [f"{self.group}-{self.digest[:12]}_{index:04d}" for index in range(2048 if self.depth == 50 else 512)]

    def encode(self, volume: np.ndarray) -> np.ndarray:
        """The last layer's channels, each averaged over the volume (slice, row, column)."""
        import torch
        from torch.nn import functional

        def run(step: Step, x: Any) -> Any:
            weight, padding = self.tensors[f"{step.convolution}.weight"], step.dilation * (step.size // 2)
            x = functional.conv3d(x, weight, None, step.stride, padding, step.dilation)
            return functional.batch_norm(x, *(self.tensors[f"{step.norm}.{part}"] for part in _NORM))

        device = self.tensors["conv1.weight"].device
        with torch.inference_mode():
            x = torch.from_numpy(np.ascontiguousarray(volume, np.float32))[None, None].to(device)
            x = functional.max_pool3d(run(_STEM, x).relu(), 3, 2, 1)
            for steps, shortcut in _blocks(self.depth):
                inner = x
                for step in steps[:-1]:
                    inner = run(step, inner).relu()
                inner = run(steps[-1], inner)
                if shortcut:
                    inner += run(shortcut, x)
                else:
                    stride = steps[0].stride
                    inner[:, : x.shape[1]] += x[..., ::stride, ::stride, ::stride]
                x = inner.relu()
            return x.mean(dim=(0, 2, 3, 4)).cpu().numpy().astype(float)


def encoder_input(minip: Image, brain: Mask) -> np.ndarray:
    """The MinIP around the brain's centre, z-scored over the brain and 0 outside it, as (slice, row, column)."""
    own = minip.grid.canonical()
    affine = np.eye(4)
    affine[:3, :3] = own.affine[:3, :3] / own.spacing_mm * INPUT_MM * [-1, -1, 1]
    centre = brain.grid.to_mm(np.argwhere(brain.array).mean(axis=0))
    affine[:3, 3] = centre - affine[:3, :3] @ (np.array(INPUT_SHAPE) - 1) / 2
    grid = Grid(INPUT_SHAPE, affine)
    values = resample(Image(np.where(brain.array, minip.array, np.nan), minip.grid), grid).array
    inside = resample_mask(brain, grid, smooth=True).array & np.isfinite(values)
    return np.where(inside, (values - values[inside].mean()) / values[inside].std(), 0).T
