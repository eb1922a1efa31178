import nibabel
import numpy as np
import pytest

from radiomics_cases import ALL_TYPES, assert_equals_pyradiomics, blob, texture, write

EVERYTHING = {"imageType": ALL_TYPES, "setting": {"binWidth": 25}}
SHAPE = (10, 15, 16)


def interior():
    mask = np.zeros(SHAPE, bool)
    mask[3:7, 4:11, 3:12] = blob(3, (4, 7, 9), 0.8)
    return mask


def one_slice():
    mask = np.zeros(SHAPE, bool)
    mask[4] = blob(2, SHAPE[1:])
    return mask


CASES = {
    "touching the edge": lambda: (texture(0), blob(0)),
    "away from the edge": lambda: (texture(1), interior()),
    "negative values": lambda: (texture(2, mean=-20), blob(2)),
    "a mask of one slice": lambda: (texture(3), one_slice()),
    "an image of one slice": lambda: (texture(4, (1, 15, 16)), blob(4, (1, 15, 16))),
    "constant": lambda: (np.full(SHAPE, 137.3), blob(5)),
    "whole numbers with zeros": lambda: (texture(6, mean=40).round().clip(0), blob(6)),
    "all but one voxel": lambda: (texture(7, (5, 7, 9), grain=0), np.arange(315).reshape(5, 7, 9) > 0),
}


def test_all_1688_features_of_a_brain_tumour_are_equal(data):
    paths = [data / "radiomics_reference" / f"brain1_{part}.nrrd" for part in ("image", "label")]
    assert len(assert_equals_pyradiomics(paths, EVERYTHING)) == 1688


@pytest.mark.parametrize("dtype", [np.int16, np.float32, np.float64])
@pytest.mark.parametrize("case", CASES)
def test_all_1688_features_of_a_random_volume_are_equal(tmp_path, case, dtype):
    image, mask = CASES[case]()
    assert len(assert_equals_pyradiomics(write(tmp_path, image.astype(dtype), mask), EVERYTHING)) == 1688


def test_a_region_of_many_blocks_in_an_unsigned_nifti_is_equal(tmp_path):
    shape = (9, 44, 70)
    image = texture(8, shape, mean=120).clip(0).astype(np.uint16)
    assert_equals_pyradiomics(write(tmp_path, image, blob(8, shape), suffix=".nii.gz"), EVERYTHING)


@pytest.mark.parametrize(
    "setting",
    [
        {"binCount": 16},
        {"force2D": True},
        {"force2D": True, "force2Ddimension": 1},
        {"force2D": True, "force2Ddimension": 2, "lbp2DRadius": 1.5, "lbp2DSamples": 12},
        {"normalize": True, "normalizeScale": 100, "removeOutliers": 2.0, "binWidth": 10},
        {"resampledPixelSpacing": [1.5, 1.5, 2.0]},
        {"preCrop": True, "padDistance": 1, "gradientUseSpacing": False},
        {"lbp3DLevels": 3, "lbp3DIcosphereRadius": 1.5, "wavelet": "db4", "level": 2},
        {"wavelet": "haar", "start_level": 1},
    ],
    ids=str,
)
def test_settings_that_reach_the_filters_give_equal_features(tmp_path, setting):
    mask = interior() if "preCrop" in setting else blob(9)
    paths = write(tmp_path, texture(9).astype(np.float32), mask)
    assert_equals_pyradiomics(paths, {"imageType": ALL_TYPES, "setting": {"binWidth": 25} | setting})


@pytest.mark.parametrize(
    "setting",
    [
        {"binWidth": 3.7},
        {"binCount": 256},
        {"distances": [1, 3], "gldm_a": 2, "voxelArrayShift": 300},
        {"distances": [2], "force2D": True},
        *({"weightingNorm": norm} for norm in ("manhattan", "euclidean", "infinity", "no_weighting")),
        {"resampledPixelSpacing": [2, 2, 0], "interpolator": "sitkLinear"},
        {"resampledPixelSpacing": [0.8, 1.1, 3.0], "padDistance": 1},
        {"resegmentRange": [250, 400]},
        {"resegmentRange": [0.5], "resegmentMode": "relative", "resegmentShape": True},
        {"resegmentRange": [-1, 1], "resegmentMode": "sigma"},
    ],
    ids=str,
)
def test_texture_settings_give_equal_features(tmp_path, setting):
    paths = write(tmp_path, texture(10).astype(np.int16), blob(10))
    assert_equals_pyradiomics(paths, {"imageType": {"Original": {}}, "setting": {"binWidth": 25} | setting})


def test_log_and_an_image_types_own_settings_and_chosen_features_are_equal(tmp_path):
    params = {
        "imageType": {"LoG": {"sigma": [1.5, 2], "binWidth": 5}, "Original": {"binCount": 8}, "Square": {}},
        "featureClass": {
            "glszm": [],
            "shape": ["Compactness1", "Compactness2", "SphericalDisproportion"],
            "firstorder": ["StandardDeviation", "Entropy"],
        },
    }
    found = assert_equals_pyradiomics(write(tmp_path, texture(11).astype(np.float32), blob(11)), params)
    assert {"log-sigma-1-5-mm-3D_firstorder_Entropy", "log-sigma-2-mm-3D_firstorder_Entropy"} <= found.keys()


@pytest.mark.parametrize("seed", range(12))
def test_scattered_voxels_and_every_corner_pattern_are_equal(tmp_path, seed):
    random = np.random.default_rng(seed)
    shape, share = ((3, 4, 5), 0.35) if seed % 2 else ((12, 13, 11), random.uniform(0.03, 0.9))
    image = texture(seed, shape, grain=seed % 3, spread=random.uniform(20, 300))
    paths = write(tmp_path, image, random.random(shape) < share, random.uniform(0.4, 4, 3))
    assert_equals_pyradiomics(paths, {"setting": {"binWidth": 25}, "imageType": {"Original": {}}})


@pytest.mark.parametrize(("slope", "intercept"), [(0.1, 0), (1.2210012, -1024)])
def test_a_nifti_of_scaled_integers_is_equal(tmp_path, slope, intercept):
    paths = [tmp_path / "image.nii.gz", tmp_path / "mask.nii.gz"]
    nifti = nibabel.Nifti1Image((texture(9) / slope).astype(np.int16), np.eye(4))
    nifti.header.set_slope_inter(slope, intercept)
    nifti.to_filename(paths[0])
    nibabel.Nifti1Image(blob(9).astype(np.uint8), np.eye(4)).to_filename(paths[1])
    assert len(assert_equals_pyradiomics(paths, EVERYTHING)) == 1688
