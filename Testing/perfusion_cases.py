"""Simulated DSC series on real anatomy: ISLES brains, with late territories in the shapes of SOOP lesions."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from brainoutcome.images import Grid, read_image
from brainoutcome.phantoms.dsc import Anatomy, Injection, restless, simulate, vessels


@dataclass(frozen=True)
class Case:
    scan: str
    lesion: int  # the rank by file size, from the largest, of the SOOP mask
    injection: Injection
    frame_s: float
    frames: int
    snr: float
    motion_mm: float
    graded: bool  # delay rises from 0 to 12 s with depth into the lesion; else it steps to 8 and on to 12 s
    interleaved: bool = False


CASES = [
    Case("case0001", 10, Injection(15), 1.5, 50, 40, 1.5, graded=True),
    Case("case0003", 40, Injection(22, 2, 3.0, 0.2), 2.0, 45, 25, 2.0, graded=False, interleaved=True),
    Case("case0009", 25, Injection(11, 5, 0.8, 0.05, 0.6), 1.0, 80, 30, 1.0, graded=True, interleaved=True),
    Case("case0001", 90, Injection(9, 3, 2.0, 0.15), 1.8, 40, 15, 2.5, graded=False),
    Case("case0003", 5, Injection(30, 4, 1.2, 0.0, 1.5), 1.2, 90, 80, 3.0, graded=True),
    Case("case0009", 60, Injection(18, 3, 2.5, 0.25), 2.4, 36, 20, 0.0, graded=True),
    # Added after the method was settled.
    Case("case0009", 150, Injection(13, 2.5, 1.8, 0.18), 1.6, 55, 30, 2.0, graded=False, interleaved=True),
    Case("case0003", 120, Injection(20, 6, 1.1, 0.1, 1.2), 1.4, 60, 35, 1.2, graded=True),
    Case("case0001", 260, Injection(16, 3.5, 1.4, 0.1), 1.5, 60, 22, 1.5, graded=False),
]


def real_anatomy(data, scan, lesion, graded):
    """The anatomy in 6 mm slices, and the share of each voxel that is brain tissue."""
    adc, dwi = (read_image(data / "isles22" / scan / f"{name}.nii.gz") for name in ("adc", "dwi"))
    inside = dwi.array > 0
    diffusivity = (adc.array / np.median(adc.array[inside]) * 0.85).clip(0, 3.2)
    b0 = dwi.array * np.exp(diffusivity)
    b0 /= np.median(b0[inside])
    fluid = ((diffusivity - 1.1) / 1.4).clip(0, 1)
    white = (1 - fluid) * ((1.05 - ndimage.gaussian_filter(b0, 0.6)) / 0.25).clip(0, 1) * inside
    grey = (1 - fluid - white) * inside

    points = adc.grid.to_mm(np.moveaxis(np.indices(inside.shape), 0, -1))
    points -= points[inside].mean(axis=0)
    masks = sorted((data / "soop" / "lesions").iterdir(), key=lambda path: (-path.stat().st_size, path.name))
    shape = read_image(masks[lesion])
    in_mni = shape.grid.to_index(1.08 * points + (0, -20, 10))
    stroke = ndimage.map_coordinates(shape.array, np.moveaxis(in_mni, -1, 0), order=0) > 0
    stroke = ndimage.gaussian_filter(stroke.astype(float), 2) > 0.25
    depth_mm = ndimage.distance_transform_edt(stroke, adc.grid.spacing_mm)
    if graded:
        depth_mm = depth_mm - ndimage.distance_transform_edt(~stroke, adc.grid.spacing_mm)
        delay_s = np.interp(depth_mm, [-12, 12], [0, 12])
    else:
        delay_s = np.where(stroke, np.interp(depth_mm, [2, 12], [8, 12]), 0.5)
    artery, vein = (share * inside for share in vessels(np.moveaxis(points, -1, 0)))

    def thick(array):
        return array[..., : array.shape[2] // 3 * 3].reshape(*array.shape[:2], -1, 3).mean(axis=3)

    grid = Grid(thick(b0).shape, adc.grid.affine @ [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 3, 1], [0, 0, 0, 1]])
    delay_s = delay_s[..., 1::3][..., : grid.shape[2]]
    anatomy = Anatomy(
        grid=grid,
        signal=thick(600 * np.sqrt(b0.clip(0))),
        cbv=thick(2 * white + 4 * grey) * np.interp(delay_s, [8, 12], [1, 0.5]),
        mtt_s=4 + thick(white) + delay_s / 2,
        delay_s=delay_s,
        artery=thick(artery),
        vein=thick(vein),
    )
    return anatomy, thick(white + grey)


def simulate_case(data, case, seed=0):
    anatomy, tissue = real_anatomy(data, case.scan, case.lesion, case.graded)
    slices = anatomy.grid.shape[2]
    order = np.argsort(np.r_[0:slices:2, 1:slices:2]) * case.frame_s / slices
    poses = restless(case.frames, case.motion_mm, seed)
    times_s = np.arange(case.frames) * case.frame_s
    series = simulate(anatomy, case.injection, times_s, 30, case.snr, poses, order if case.interleaved else None, seed)
    return series, anatomy, tissue, poses


def motion_error_mm(matrices, poses, grid, region):
    """Each frame's mean distance between estimated and true positions, both taken relative to their mean."""
    points = grid.to_mm(np.argwhere(region)[::97])
    found = points @ matrices[:, :3, :3].transpose(0, 2, 1) + matrices[:, None, :3, 3]
    true = (points - grid.centre_mm) @ poses[:, :3, :3].transpose(0, 2, 1) + poses[:, None, :3, 3]
    error = found - true
    return np.linalg.norm(error - error[:5].mean(axis=0), axis=2).mean(axis=1)
