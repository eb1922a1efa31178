from dataclasses import replace

import numpy as np
import pytest

from brainoutcome.errors import InputError
from brainoutcome.images import Grid, Image, read_image, read_series, resample
from brainoutcome.images.mni import register_to_mni, template
from brainoutcome.phantoms.head import axial_grid, pose

MOVE = pose((-20, 8, 15), (30, -20, 40)) @ np.array(
    [[1.05, 0.03, 0, 0], [0, 0.95, 0, 0], [0, 0, 1.03, 0], [0, 0, 0, 1]]
)


def rescanned(image, move):
    """The moved head in thick, straight slices."""
    moved, grid = replace(image, grid=image.grid.moved(move)), axial_grid((110, 110, 34), (2.2, 2.2, 6.0))
    return resample(moved, grid.moved(pose(shift_mm=moved.grid.centre_mm)))


def errors_mm(found, truth, points):
    return np.linalg.norm(found.points(points) - (points @ truth[:3, :3].T + truth[:3, 3]), axis=1)


def test_the_template_is_symmetric_and_lies_where_nilearn_puts_it():
    from nilearn.datasets import load_mni152_gm_template
    from scipy.ndimage import center_of_mass

    theirs, ours = load_mni152_gm_template(resolution=1), template()
    centre = Grid(theirs.shape, theirs.affine).to_mm(np.array(center_of_mass(theirs.get_fdata())))
    np.testing.assert_allclose(ours.grid.to_mm(np.array(center_of_mass(ours.grey))), centre, atol=0.05)
    np.testing.assert_allclose(ours.grey, ours.grey[::-1], atol=1e-5)


@pytest.mark.parametrize("grey, white, fluid", [(1.0, 0.8, 0.2), (0.7, 0.55, 1.2)], ids=["dwi", "b0"])
def test_a_moved_copy_of_the_template_comes_back_in_any_contrast(grey, white, fluid):
    own, move = template(), MOVE @ np.diag([0.9, 0.9, 0.9, 1])
    image = Image(grey * own.grey + white * own.white + fluid * (own.brain - own.grey - own.white).clip(0), own.grid)
    points = own.grid.moved(move).to_mm(np.argwhere(own.brain > 0.5))
    assert errors_mm(register_to_mni(rescanned(image, move)), np.linalg.inv(move), points).max() < 2


@pytest.mark.parametrize("case", ["case0001", "case0003", "case0009"])
def test_a_known_transform_of_a_real_scan_is_recovered_within_2_mm(data, case):
    dwi = read_image(data / "isles22" / case / "dwi.nii.gz")
    first, second = register_to_mni(dwi), register_to_mni(rescanned(dwi, MOVE))
    points = dwi.grid.moved(MOVE).to_mm(np.argwhere(dwi.array > 0)[::50])
    assert first.dice > 0.92 and np.linalg.det(first.matrix) > 0
    assert errors_mm(second, first.matrix @ np.linalg.inv(MOVE), points).max() < 2


def test_a_slab_and_a_rod_are_refused():
    own = template()
    box = (slice(0, 65), slice(0, 77), slice(28, 36))
    with pytest.raises(InputError, match="too little to register"):
        register_to_mni(Image(own.brain[box], own.grid.cropped(box)))
    rod = np.pad(np.ones((20, 90, 20), np.float32), 15)
    with pytest.raises(InputError, match="could not be registered"):
        register_to_mni(Image(rod, axial_grid(rod.shape, (3, 3, 3))))


def test_a_real_scan_of_the_upper_brain_is_refused_and_not_stretched_to_fit(data):
    series = read_series(next((data / "dicom" / "ge_epi" / "ref").glob("*.nii*")))
    with pytest.raises(InputError, match="of the brain in view"):
        register_to_mni(Image(series.array.mean(axis=0), series.grid))
