"""A DSC series on the model's time grid and intensity scale, with its brain and its MinIP."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from brainoutcome.errors import InputError
from brainoutcome.images import Image, Mask, Series, Source
from brainoutcome.stroke_outcome.names import FRAME_S, FRAMES, VOXEL, seconds_after_arrival

BASELINE = 100.0
# A series that ends this much too soon holds its last frame, since by then the signal is all but level.
HELD_S = 9.0
MIN_BRAIN_ML = 300


@dataclass(frozen=True, eq=False)
class Scan:
    """`series` holds the frames of the time grid that were acquired: the first so many. It is 0 outside `brain`."""

    series: Series
    brain: Mask
    minip: Image
    facts: dict[str, Any]
    warnings: Sequence[str]

    @property
    def voxel(self) -> dict[str, float]:
        spacing = np.sort(self.brain.grid.spacing_mm).round(3)
        return dict(zip(VOXEL, [float(spacing[:2].mean()), float(spacing[2])], strict=True))


def read_scan(dsc: Source, brain: Source | None = None, frame_s: float | None = None, still: bool = False) -> Scan:
    """`still` says that the head is known not to move, as in a phantom."""
    from brainoutcome.perfusion import prepare_dsc

    prepared = prepare_dsc(dsc, frame_s=frame_s, mask=brain, motion_correction=not still)
    inside, whole, name = prepared.brain, prepared.whole, prepared.series.name
    if inside.volume_ml < max(MIN_BRAIN_ML, 0.5 * whole.volume_ml):
        raise InputError(
            f"{name if brain is None else inside.name}: holds {inside.volume_ml:.0f} mL, and this method needs the "
            "whole brain, not a lesion or a few slices. Check the brain mask and the voxel size."
        )
    first, warnings = prepared.bolus.baseline.start, list(prepared.warnings)
    acquired_s = prepared.times_s[first:] - prepared.bolus.arrival_s
    wanted_s = np.array([seconds_after_arrival(frame) for frame in range(FRAMES)])
    wanted_s = wanted_s[wanted_s <= acquired_s[-1] + HELD_S]
    if len(wanted_s) < FRAMES:
        warnings.append(f"The series ends early: features are missing from frame {len(wanted_s)} of {FRAMES} on.")
    if abs((step_s := float(acquired_s[1] - acquired_s[0])) - FRAME_S) > 0.3 * FRAME_S:
        warnings.append(f"Frames {step_s:.2g} s apart were brought to the model's {FRAME_S} s.")
    scale = BASELINE / np.median(prepared.baseline.array[inside.array])
    curves = time_weights(acquired_s, wanted_s) @ prepared.series.array[first:, inside.array] * scale
    frames = np.zeros((len(wanted_s), *inside.grid.shape), np.float32)
    frames[:, inside.array] = curves.clip(0)
    minip = Image(frames.min(axis=0), inside.grid, name, "% of baseline")
    facts = {**prepared.describe(), "brain_ml": inside.volume_ml, "frames": len(wanted_s)}
    return Scan(Series(frames, inside.grid, name), inside, minip, facts, warnings)


def time_weights(acquired_s: np.ndarray, wanted_s: np.ndarray) -> np.ndarray:
    """Weights (wanted, acquired) that interpolate evenly spaced frames and leave their noise as strong as it was.

    Plain interpolation halfway between two frames averages their noise, so texture would tell when the bolus happened
    to arrive. A fourth difference, which is blind to any cubic, puts back what the spline takes.
    """
    from scipy.interpolate import CubicSpline

    count = len(acquired_s)
    wanted_s = wanted_s.clip(acquired_s[0], acquired_s[-1])
    weights = CubicSpline(acquired_s, np.eye(count), bc_type="natural")(wanted_s)
    for row in weights:
        start = int(np.clip(row.argmax() - 2, 0, count - 5))
        rough = np.zeros(count)
        rough[start : start + 5] = 1, -4, 6, -4, 1
        half, excess = row @ rough, row @ row - 1
        row += rough * (np.copysign(np.sqrt(max(half**2 - 70 * excess, 0)), half) - half) / 70
    return weights
