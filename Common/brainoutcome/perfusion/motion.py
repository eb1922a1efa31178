"""Rigid motion correction that contrast agent does not mislead.

Each frame is matched to an early one in small patches. A patch has its own gain and offset, which take up the local
effect of the bolus, and counts for less the worse it still matches, which silences vessels and enhancing lesions.
"""

from dataclasses import dataclass, replace

import numpy as np
from numba import njit
from scipy import ndimage
from scipy.spatial.transform import Rotation

from brainoutcome.compiled import in_threads
from brainoutcome.images import Grid, Series, brain, morphology

EARLY_FRAMES = 5  # the head's median position in these is the one that all frames are brought to
# (blur, distance between samples, most steps, step that counts as converged), in millimetres
LEVELS = ((5.0, 6.5, 25, 0.1), (1.8, 3.0, 12, 0.01))
PATCH_SIDE = 5
MIN_PATCHES, MAX_PATCHES = 8, 500
MIN_CORRELATION = 0.6
MIN_GAIN = 3.0  # in the cost, more than six parameters can win from noise
STILL_MM = 0.02  # a frame that moved less is not resampled
HEAD_RADIUS_MM = 60.0  # turns radians into millimetres


@dataclass(frozen=True, eq=False)
class Motion:
    """Where the head was in each frame."""

    matrices: np.ndarray  # (frame, 4, 4): from a point of the still head to where it was, in RAS
    points_mm: np.ndarray  # spread over the head
    match: np.ndarray  # (frame,): correlation of the better coarse patches with the reference, after correction

    def _positions(self) -> np.ndarray:
        return self.points_mm @ self.matrices[:, :3, :3].transpose(0, 2, 1) + self.matrices[:, np.newaxis, :3, 3]

    @property
    def displacement_mm(self) -> np.ndarray:
        """The head's mean distance from its still position."""
        return np.linalg.norm(self._positions() - self.points_mm, axis=2).mean(axis=1)

    @property
    def step_mm(self) -> np.ndarray:
        """The head's mean distance from where it was a frame before."""
        return np.r_[0, np.linalg.norm(np.diff(self._positions(), axis=0), axis=2).mean(axis=1)]

    def describe(self) -> dict[str, np.ndarray]:
        """Shifts of the head's centre towards right, anterior and superior, and turns about those axes."""
        return {
            "shift_mm": (self._positions().mean(axis=1) - self.points_mm.mean(axis=0)).round(3),
            "turn_deg": Rotation.from_matrix(self.matrices[:, :3, :3]).as_rotvec(degrees=True).round(3),
            "displacement_mm": self.displacement_mm.round(3),
        }


def estimate_motion(series: Series) -> Motion:
    grid = series.grid
    early = [_pyramid(frame, grid) for frame in series.array[:EARLY_FRAMES]]
    # The most typical early frame: neither the bright first one nor one that a jerk has spoilt.
    coarse = np.array([pyramid[0][0].ravel() for pyramid in early])
    reference = early[int(np.abs(coarse - np.median(coarse, axis=0)).sum(axis=1).argmin())]
    blurred, coarse_grid = reference[0]
    inside = coarse_grid.to_mm(np.argwhere(blurred > brain.TISSUE_SHARE * brain.tissue_level(blurred)))
    inside = inside if len(inside) else grid.centre_mm[np.newaxis]
    centre = inside.mean(axis=0)
    levels = [_Patches.of(*image, grid, level[1], centre) for image, level in zip(reference, LEVELS, strict=True)]

    def register(frame: np.ndarray) -> tuple[np.ndarray, float]:
        pyramid = _pyramid(frame, grid)
        matrix = np.eye(4)
        for patches, image, (_, _, steps, converged_mm) in zip(levels, pyramid, LEVELS, strict=True):
            for _ in range(steps):
                step = patches.compare(*image, matrix)[0]
                matrix = matrix @ _rigid(step, centre)
                if np.linalg.norm(step) < converged_mm:
                    break
        # A frame with nothing to hold on to stays where it is.
        _, cost, correlation = levels[1].compare(*pyramid[1], matrix)
        if correlation < MIN_CORRELATION or levels[1].compare(*pyramid[1], np.eye(4))[1] - cost < MIN_GAIN:
            matrix = np.eye(4)
        return matrix, levels[0].compare(*pyramid[0], matrix)[2]

    matrices, match = map(np.array, zip(*in_threads(register, series.array), strict=True))
    still = _rigid(np.median([_parameters(matrix, centre) for matrix in matrices[:EARLY_FRAMES]], axis=0), centre)
    # Six points with the head's centre and spread move as far as the head does, whatever the order of its voxels.
    spread = np.diag(np.sqrt(3) * inside.std(axis=0))
    return Motion(matrices @ np.linalg.inv(still), centre + np.r_[spread, -spread], match)


def undo_motion(series: Series, motion: Motion) -> tuple[Series, np.ndarray]:
    """The series with the head held still, and for each voxel the number of frames in which it was out of view."""
    grid = series.grid
    voxels = np.ascontiguousarray(np.indices(grid.shape, np.float32).reshape(3, -1).T)
    still = np.empty(series.array.shape, np.float32)
    moved = motion.displacement_mm > STILL_MM

    def resample(index: int) -> np.ndarray:
        frame = _filled(series.array[index])
        if not moved[index]:
            still[index] = frame
            return np.empty(0, int)
        matrix = np.linalg.solve(grid.affine, motion.matrices[index] @ grid.affine)
        values, beyond = _sample(frame, matrix, voxels)
        still[index] = np.maximum(values, frame.min()).reshape(grid.shape)
        return np.flatnonzero(beyond > 0.5)

    unseen = np.bincount(np.concatenate(in_threads(resample, range(len(series)))), minlength=len(voxels))
    return replace(series, array=still), unseen.reshape(grid.shape)


@dataclass(frozen=True, eq=False)
class _Patches:
    """Patches of the reference, with all that Gauss-Newton steps need of them."""

    points_mm: np.ndarray  # (patch x sample, 3)
    pattern: np.ndarray  # (patch, sample): the reference, with mean 0 and length 1
    slopes: np.ndarray  # (patch, sample, 6): how motion changes the pattern, beyond gain and offset
    normal: np.ndarray  # (patch, 36)

    @classmethod
    def of(cls, image: np.ndarray, grid: Grid, native: Grid, apart_mm: float, centre_mm: np.ndarray) -> "_Patches":
        lattice = native.canonical().coarsened(apart_mm)
        shape = np.array(lattice.shape)
        side = np.clip(np.round(PATCH_SIDE * apart_mm / lattice.spacing_mm), 1, shape).astype(int)
        across = 2 - int(lattice.spacing_mm.round(2)[::-1].argmax())  # the slice axis, or superior if none is thickest
        side[across] = min(2, shape[across])
        corners = np.indices(shape // side).reshape(3, -1).T * side + shape % side // 2
        points = lattice.to_mm(corners[:, np.newaxis] + np.indices(side).reshape(3, -1).T)

        def seen(at_mm: np.ndarray) -> np.ndarray:
            flat = at_mm.reshape(-1, 3).astype(np.float32)
            return _sample(image, np.linalg.inv(grid.affine), flat)[0].reshape(at_mm.shape[:2]).astype(float)

        values = seen(points)
        useful = (values.max(axis=1) > brain.TISSUE_SHARE * brain.tissue_level(values)) & (
            values.std(axis=1) > 1e-4 * np.abs(values).max()
        )
        chosen = np.flatnonzero(useful & (useful.sum() >= MIN_PATCHES) & (side.prod() >= PATCH_SIDE**2))
        chosen = chosen[np.linspace(0, len(chosen) - 1, min(len(chosen), MAX_PATCHES)).astype(int)]
        points, pattern = points[chosen], values[chosen] - values[chosen].mean(axis=1, keepdims=True)
        length = np.linalg.norm(pattern, axis=1, keepdims=True)
        pattern /= length
        gradient = np.stack([seen(points + half) - seen(points - half) for half in np.eye(3) / 2], axis=-1)
        slopes = np.concatenate([gradient, np.cross(points - centre_mm, gradient) / HEAD_RADIUS_MM], axis=-1)
        slopes = (slopes - slopes.mean(axis=1, keepdims=True)) / length[..., np.newaxis]
        slopes -= pattern[..., np.newaxis] * (pattern[:, np.newaxis] @ slopes)
        normal = (slopes.transpose(0, 2, 1) @ slopes).reshape(-1, 36)
        return cls(points.reshape(-1, 3).astype(np.float32), pattern, slopes, normal)

    def compare(self, image: np.ndarray, grid: Grid, matrix: np.ndarray) -> tuple[np.ndarray, float, float]:
        """The step that improves `matrix`, the present cost, and the patches' upper-quartile correlation."""
        if not len(self.pattern):
            return np.zeros(6), 0.0, 1.0
        values, beyond = _sample(image, np.linalg.solve(grid.affine, matrix), self.points_mm)
        values = values.reshape(self.pattern.shape).astype(float)
        values -= values.mean(axis=1, keepdims=True)
        values /= np.linalg.norm(values, axis=1, keepdims=True) + 1e-30
        correlation = np.einsum("ps,ps->p", values, self.pattern).clip(0)
        unexplained = 1.002 - correlation**2
        # Past the outermost slice the image only repeats itself.
        in_view = np.clip(1 - 4 * beyond.reshape(values.shape).mean(axis=1), 0.02, 1)
        weight = in_view * correlation / unexplained**1.5
        normal = ((weight * correlation) @ self.normal).reshape(6, 6)
        pull = (values * weight[:, np.newaxis]).ravel() @ self.slopes.reshape(-1, 6)
        step = -np.linalg.solve(normal + (1e-4 * normal.trace() + 1e-9) * np.eye(6), pull)
        return step, float(np.log(unexplained).sum()), float(np.percentile(correlation, 75))


def _filled(frame: np.ndarray) -> np.ndarray:
    frame = np.ascontiguousarray(frame, np.float32)
    return frame if np.isfinite(frame).all() else np.nan_to_num(frame)


def _pyramid(frame: np.ndarray, grid: Grid) -> list[tuple[np.ndarray, Grid]]:
    fine = morphology.smooth(_filled(frame), grid, LEVELS[1][0])
    coarse_grid = grid.coarsened(LEVELS[0][0])
    voxels = np.ascontiguousarray(np.indices(coarse_grid.shape, np.float32).reshape(3, -1).T)
    coarse = _sample(fine, np.linalg.solve(grid.affine, coarse_grid.affine), voxels)[0].reshape(coarse_grid.shape)
    return [(ndimage.gaussian_filter(coarse, LEVELS[0][0] / coarse_grid.spacing_mm), coarse_grid), (fine, grid)]


def _rigid(parameters: np.ndarray, centre_mm: np.ndarray) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_rotvec(parameters[3:] / HEAD_RADIUS_MM).as_matrix()
    matrix[:3, 3] = parameters[:3] + centre_mm - matrix[:3, :3] @ centre_mm
    return matrix


def _parameters(matrix: np.ndarray, centre_mm: np.ndarray) -> np.ndarray:
    turn = Rotation.from_matrix(matrix[:3, :3]).as_rotvec() * HEAD_RADIUS_MM
    return np.r_[matrix[:3, :3] @ centre_mm + matrix[:3, 3] - centre_mm, turn]


@njit(cache=True, nogil=True, fastmath=True)
def _taps(position: float, size: int) -> tuple[tuple[int, ...], tuple[float, ...], float]:
    """Catmull-Rom indices and weights, and how far the position lies past the outermost voxel."""
    held = min(max(position, 0.0), size - 1.0)
    at = int(held)
    f = held - at
    g = 1 - f
    weights = (-0.5 * f * g * g, 1 + f * f * (1.5 * f - 2.5), 1 + g * g * (1.5 * g - 2.5), -0.5 * f * f * g)
    return (max(at - 1, 0), at, min(at + 1, size - 1), min(at + 2, size - 1)), weights, abs(position - held)


@njit(cache=True, nogil=True, fastmath=True)
def _sample(volume: np.ndarray, matrix: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cubic interpolation at `matrix` times each point. Linear would blur each frame by a different amount."""
    values = np.empty(len(points), np.float32)
    beyond = np.empty(len(points), np.float32)
    ni, nj, nk = volume.shape
    for n in range(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        i, wi, past_i = _taps(matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3], ni)
        j, wj, past_j = _taps(matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3], nj)
        k, wk, past_k = _taps(matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3], nk)
        k0, k1, k2, k3 = np.uint64(k[0]), np.uint64(k[1]), np.uint64(k[2]), np.uint64(k[3])
        total = 0.0
        for a in range(4):
            for b in range(4):
                u, v = np.uint64(i[a]), np.uint64(j[b])
                near = wk[0] * volume[u, v, k0] + wk[1] * volume[u, v, k1]
                total += wi[a] * wj[b] * (near + wk[2] * volume[u, v, k2] + wk[3] * volume[u, v, k3])
        values[n] = total
        beyond[n] = max(past_i, past_j, past_k)
    return values, beyond
