import nibabel
import numpy as np
import pydicom
import pytest

from brainoutcome.errors import InputError
from brainoutcome.images import read_image, read_series, resample
from brainoutcome.images.image import Grid
from brainoutcome.phantoms.head import pose
from image_files import reoriented, write_dicom

AFFINE = pose((5, -8, 12), (40, 30, -20)) @ np.diag([-1.5, -2, 4, 1])
VOXELS = np.random.default_rng(0).integers(0, 1000, (24, 20, 8)) * 0.5
DIFFUSION = ["ge_dti", "philips_dti", "siemens_dti_classic"]
EPI = ["ge_epi", "philips_epi_rescale", "siemens_fmri_classic", "siemens_mosaic_ax"]


def beside_reference(folder):
    """The series and its voxels in the reference's axis order, after checking its geometry; and the reference's."""
    series = read_series(folder / "dicom")
    reference = nibabel.load(next((folder / "ref").glob("*.nii*")))
    codes = nibabel.aff2axcodes(reference.affine)
    frames, affine = reoriented(np.moveaxis(series.array, 0, -1), series.grid.affine, codes)
    np.testing.assert_allclose(affine, reference.affine, atol=1e-3)
    return series, frames, reference.get_fdata()


@pytest.mark.parametrize("name", DIFFUSION + EPI)
def test_a_real_series_matches_its_reference(data, name):
    series, frames, expected = beside_reference(data / "dicom" / name)
    np.testing.assert_allclose(frames, expected, rtol=1e-5)
    if name in DIFFUSION:
        assert series.metadata["b_values"] == np.loadtxt(next((data / "dicom" / name / "ref").glob("*.bval"))).tolist()


def test_an_enhanced_series_matches_its_reference_and_its_own_frames(data):
    """The reference holds one gradient direction and three empty volumes, so pydicom supplies the others."""
    folder = data / "dicom" / "philips_enhanced_dti"
    series, frames, expected = beside_reference(folder)
    np.testing.assert_allclose(frames[..., 2], expected[..., 0], rtol=1e-5)
    file = pydicom.dcmread(next((folder / "dicom").iterdir()))
    groups = file.PerFrameFunctionalGroupsSequence
    stored = file.pixel_array.reshape(8, 4, 128, 128).transpose(3, 2, 0, 1)
    order = [1, 2, 3, 0]
    slope = groups[0].PixelValueTransformationSequence[0].RescaleSlope
    np.testing.assert_allclose(frames, stored[..., order] * slope, rtol=1e-5)
    assert series.metadata["b_values"] == [groups[index].MRDiffusionSequence[0].DiffusionBValue for index in order]


def test_an_oblique_rescaled_series_keeps_values_and_position(tmp_path):
    image = read_image(write_dicom(tmp_path / "é 脑 -o x", VOXELS, AFFINE, slope=0.5))
    np.testing.assert_array_equal(resample(image, Grid(VOXELS.shape, AFFINE)).array, VOXELS)


def test_a_missing_slice_is_refused(tmp_path):
    (write_dicom(tmp_path, VOXELS, AFFINE) / "1-003.dcm").unlink()
    with pytest.raises(InputError, match="incomplete"):
        read_image(tmp_path)


@pytest.mark.parametrize("index", [0, 3, 7])
def test_a_truncated_slice_is_refused(tmp_path, index):
    path = write_dicom(tmp_path, VOXELS, AFFINE) / f"1-{index:03}.dcm"
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(InputError, match="incomplete or damaged"):
        read_image(tmp_path)


def test_two_series_in_a_folder_are_refused(tmp_path):
    for series in (1, 2):
        write_dicom(tmp_path, VOXELS, AFFINE, series=series)
    with pytest.raises(InputError, match="holds 2 series"):
        read_image(tmp_path)


def test_a_folder_with_no_dicom_is_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("nothing")
    with pytest.raises(InputError, match="no DICOM series"):
        read_image(tmp_path)
