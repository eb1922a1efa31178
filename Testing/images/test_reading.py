import gzip
import itertools
import tracemalloc

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from brainoutcome.errors import InputError
from brainoutcome.images import Grid, Image, place_image, read_image, read_mask, read_masks, read_series, resample
from brainoutcome.images.interpolation import sample
from brainoutcome.phantoms.head import pose
from image_files import reoriented, to_itk, write

AFFINE = pose((10, -15, 20), (-12, 30, 7)) @ np.diag([1.5, 2, 4, 1])
VOXELS = np.random.default_rng(0).random((12, 14, 10), np.float32)
SCAN = Image(VOXELS, Grid(VOXELS.shape, AFFINE), "scan")
SUFFIXES = [".nii", ".nii.gz", ".nrrd", ".mha", ".mhd", ".nhdr"]
ORIENTATIONS = [codes for axes in itertools.permutations(["RL", "AP", "SI"]) for codes in itertools.product(*axes)]


def blob(*box):
    array = np.zeros(VOXELS.shape, np.uint8)
    array[box or np.s_[2:6, 3:9, 2:5]] = 1
    return array


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_keeps_voxels_and_geometry_and_marks_what_is_not_finite(tmp_path, suffix):
    stored = VOXELS.copy()
    stored[0, 0, :3] = np.nan, np.inf, -np.inf
    image = read_image(write(tmp_path / f"é 脑 scan{suffix}", stored, AFFINE))
    np.testing.assert_array_equal(image.array, np.where(np.isfinite(stored), stored, np.nan))
    np.testing.assert_allclose(image.grid.affine, AFFINE, atol=1e-5)
    assert image.missing_voxels == 3


@given(codes=st.sampled_from(ORIENTATIONS))
def test_any_axis_order_comes_back_exactly(codes):
    array, affine = reoriented(VOXELS, AFFINE, codes)
    turned = Image(array, Grid(array.shape, affine))
    np.testing.assert_array_equal(resample(turned, SCAN.grid).array, VOXELS)
    assert turned.grid.canonical().matches(SCAN.grid)


@given(turn=st.tuples(*[st.floats(-40, 40)] * 3), spacing=st.floats(0.7, 3))
def test_resampling_reproduces_a_linear_field(turn, spacing):
    def field(grid):
        return grid.to_mm(np.moveaxis(np.indices(grid.shape), 0, -1)) @ [1, -2, 0.5]

    target = Grid((3, 3, 3), pose(turn, SCAN.grid.centre_mm) @ np.diag([spacing / 2] * 3 + [1]))
    np.testing.assert_allclose(resample(Image(field(SCAN.grid), SCAN.grid), target).array, field(target), atol=1e-3)


def test_what_is_written_is_read_by_itk_in_the_same_place(tmp_path):
    SCAN.save(tmp_path / "out.nii.gz")
    image = sitk.ReadImage(tmp_path / "out.nii.gz")
    assert image[3, 4, 5] == VOXELS[3, 4, 5]
    np.testing.assert_allclose(
        image.TransformIndexToPhysicalPoint((3, 4, 5)), (AFFINE @ [3, 4, 5, 1])[:3] * [-1, -1, 1], atol=1e-4
    )


def test_slope_shear_metres_and_a_trailing_axis_are_understood(tmp_path):
    sheared = AFFINE.copy()
    sheared[0, 2] += 0.05
    nifti = nibabel.Nifti1Image(VOXELS[..., None], np.diag([1e-3] * 3 + [1]) @ sheared, dtype=np.int16)
    nifti.header.set_xyzt_units("meter")
    nifti.to_filename(tmp_path / "a.nii")
    image = read_image(tmp_path / "a.nii")
    np.testing.assert_allclose(image.array, VOXELS, atol=1e-4)
    np.testing.assert_allclose(image.grid.affine, sheared, atol=1e-4)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
def test_a_series_keeps_its_frames_in_order(tmp_path, suffix):
    frames = np.stack([VOXELS + index for index in range(5)], axis=-1)
    path = write(tmp_path / f"series{suffix}", frames, AFFINE)
    np.testing.assert_array_equal(read_series(path).array[3], VOXELS + 3)
    with pytest.raises(InputError, match="holds 5 volumes where one is needed"):
        read_image(path)


def test_one_volume_is_no_series(tmp_path):
    with pytest.raises(InputError, match="one volume where a series is needed"):
        read_series(write(tmp_path / "a.nii", VOXELS, AFFINE))


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".mha", "-packed.mha"])
@pytest.mark.parametrize("kept", [0, 0.02, 0.6, 0.99])
def test_a_truncated_file_is_refused(tmp_path, suffix, kept):
    path = write(tmp_path / f"cut{suffix}", VOXELS, AFFINE)
    if "packed" in suffix:
        sitk.WriteImage(to_itk(VOXELS, AFFINE), path, useCompression=True)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=r"cut.*truncated"):
        read_image(path)


def test_a_flipped_bit_in_a_compressed_file_is_refused(tmp_path):
    content = bytearray(gzip.compress(write(tmp_path / "a.nii", VOXELS, AFFINE).read_bytes(), compresslevel=0))
    content[1000] ^= 1
    (tmp_path / "b.nii.gz").write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        read_image(tmp_path / "b.nii.gz")


def test_colour_pictures_are_refused(tmp_path):
    colours = (np.stack([VOXELS] * 3, axis=-1) * 255).astype(np.uint8)
    packed = colours.view([("R", "u1"), ("G", "u1"), ("B", "u1")])[..., 0]
    (tmp_path / "a.png").write_bytes(b"")
    for path in (
        write(tmp_path / "a.nrrd", colours, AFFINE),
        write(tmp_path / "a.nii", packed, AFFINE),
        tmp_path / "a.png",
    ):
        with pytest.raises(InputError, match="colours"):
            read_image(path)


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    nifti = nibabel.Nifti1Image(VOXELS, AFFINE)
    nifti.header.set_data_shape((4000, 4000, 4000))
    (tmp_path / "a.nii").write_bytes(nifti.header.binaryblock + bytes(100))
    (tmp_path / "a.nrrd").write_text(
        "NRRD0004\ntype: float\ndimension: 3\nsizes: 4000 4000 4000\nencoding: raw\nendian: little\n\n"
    )
    (tmp_path / "a.mha").write_text(
        "ObjectType = Image\nNDims = 3\nDimSize = 4000 4000 4000\nElementType = MET_FLOAT\nElementDataFile = LOCAL\n"
    )
    tracemalloc.start()
    for name in ("a.nii", "a.nrrd", "a.mha"):
        with pytest.raises(InputError, match=r"too large \(4000 x 4000 x 4000\)"):
            read_image(tmp_path / name)
    assert tracemalloc.get_traced_memory()[1] < 20e6
    tracemalloc.stop()


@pytest.mark.parametrize("value", [1, 255, 0.99999])
def test_a_mask_may_have_any_one_value(tmp_path, value):
    mask = read_mask(write(tmp_path / "m.nii", blob() * np.float32(value), AFFINE), on=SCAN)
    np.testing.assert_array_equal(mask.array, blob())
    assert mask.volume_ml == pytest.approx(72 * 12 / 1000)


def test_a_mask_on_a_finer_grid_gives_the_same_region(tmp_path):
    finer = AFFINE @ np.array([[1 / 3, 0, 0, -1 / 3], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    mask = read_mask(write(tmp_path / "m.nrrd", blob().repeat(3, axis=0), finer), on=SCAN)
    np.testing.assert_array_equal(mask.array, blob())


def test_overlapping_segments_are_chosen_by_name(tmp_path):
    first, second = blob(), blob(*np.s_[4:8, 3:9, 2:5])
    image = to_itk(np.stack([first * 2, second], axis=-1), AFFINE)
    for number, (name, label) in enumerate([("Core", 2), ("Œdème", 1)]):
        for key, value in {"ID": f"s{number}", "Name": name, "Layer": number, "LabelValue": label}.items():
            image.SetMetaData(f"Segment{number}_{key}", str(value))
    sitk.WriteImage(image, path := tmp_path / "s.seg.nrrd")
    assert [mask.segment for mask in read_masks(path)] == ["Core", "Œdème"]
    np.testing.assert_array_equal(read_mask(path, segment="core").array, first)
    np.testing.assert_array_equal(read_mask(f"{path}:Œdème").array, second)
    with pytest.raises(InputError, match=r"2 segments \(Core, Œdème\)"):
        read_mask(path)
    with pytest.raises(InputError, match="no segments called 'x'"):
        read_mask(path, segment="x")


def test_labels_are_chosen_by_number(tmp_path):
    path = write(tmp_path / "l.nii.gz", blob() + 7 * blob(*np.s_[8:, :, :]), AFFINE)
    np.testing.assert_array_equal(read_mask(path, segment=1).array, blob())
    assert read_mask(f"{path}:7").array.sum() == 4 * 14 * 10


@pytest.mark.parametrize(
    ("array", "affine", "cause"),
    [
        (blob() * 0, AFFINE, "empty"),
        (VOXELS, AFFINE, "grey levels"),
        (blob(), pose(shift_mm=(300, 0, 0)) @ AFFINE, "does not overlap"),
        (blob(), np.eye(4), "without its geometry"),
        (blob(), np.diag([1.5, 2, 4, 1]), "without its geometry"),
        (blob(), None, "without its geometry"),
    ],
)
def test_a_mask_that_cannot_be_placed_is_refused(tmp_path, array, affine, cause):
    with pytest.raises(InputError, match=f"m.nii: .*{cause}"):
        read_mask(write(tmp_path / "m.nii", array, affine), on=SCAN)


def test_a_map_of_equal_size_elsewhere_in_space_is_refused():
    elsewhere = Image(VOXELS, SCAN.grid.moved(pose(shift_mm=(0, 0, 200))), "map")
    with pytest.raises(InputError, match="map: does not overlap scan"):
        place_image(elsewhere, SCAN)


@given(
    turn=st.sampled_from([(0, 0, 0), (3, 10, -7)]),
    steps=st.tuples(*[st.sampled_from([-1.3, 0.43, 1, 2.17])] * 3),
    order=st.sampled_from([0, 1]),
)
def test_sampling_equals_scipys(turn, steps, order):
    matrix = pose(turn, (-1.27, 5.13, 2.21)) @ np.diag([*steps, 1])
    expected = ndimage.affine_transform(VOXELS, matrix, output_shape=(20, 9, 8), order=order, mode="grid-constant")
    np.testing.assert_allclose(sample(VOXELS, matrix, (20, 9, 8), order), expected, atol=1e-5)
