"""Every voxel's measured and fitted curve, for plotting the one under the pointer."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from brainoutcome.errors import InputError
from brainoutcome.images import Grid, Image, Mask

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Curves:
    """`curves.npz`, which numpy alone can read. `rows[i, j, k]` is a voxel's row in `measured` and `fitted`, or -1."""

    time_s: np.ndarray
    measured: np.ndarray
    fitted: np.ndarray
    rows: np.ndarray
    affine: np.ndarray
    unit: str

    @classmethod
    def of(cls, region: Mask, time_s: np.ndarray, measured: np.ndarray, fitted: np.ndarray, unit: str) -> "Curves":
        rows = np.full(region.grid.shape, -1, np.int32)
        rows[region.array] = np.arange(len(measured))
        return cls(time_s, measured.astype(np.float16), fitted.astype(np.float16), rows, region.grid.affine, unit)

    @classmethod
    def load(cls, path: Path | str) -> "Curves":
        with np.load(path) as file:
            if file["format"] > FORMAT_VERSION:
                raise InputError(f"{path}: was written by a later release. Update BrainOutcome.")
            arrays = (file[key] for key in ("time_s", "measured", "fitted", "rows", "affine"))
            return cls(*arrays, unit=str(file["unit"]))  # type: ignore[misc]

    def save(self, path: Path | str) -> None:
        np.savez(path, format=FORMAT_VERSION, **vars(self))

    def at(self, point_mm: tuple[float, float, float]) -> tuple[np.ndarray, np.ndarray] | None:
        """The measured and the fitted curve at a RAS position, or None where nothing was analysed."""
        index = np.round(Grid(self.rows.shape, self.affine).to_index(np.array(point_mm))).astype(int)
        if (index < 0).any() or (index >= self.rows.shape).any() or (row := self.rows[tuple(index)]) < 0:
            return None
        return self.measured[row].astype(float), self.fitted[row].astype(float)


def gather(frames: np.ndarray, region: np.ndarray) -> np.ndarray:
    """The curves (voxel, frame) of a region of a (frame, i, j, k) array."""
    return np.ascontiguousarray(np.array([frame[region] for frame in frames], np.float32).T)


def scatter(values: np.ndarray, region: Mask, name: str, unit: str = "") -> Image:
    """A map of one value for each voxel of `region`, NaN elsewhere."""
    array = np.full(region.grid.shape, np.nan, np.float32)
    array[region.array] = values
    return Image(array, region.grid, name, unit)


def subset(region: Mask, rows: np.ndarray, name: str) -> Mask:
    array = np.zeros(region.grid.shape, bool)
    array[tuple(axis[rows] for axis in np.nonzero(region.array))] = True
    return Mask(array, region.grid, name)
