"""Inputs for the radiomics tests, and the comparison with pyradiomics."""

import importlib.util
import shutil
import sys

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

import brainoutcome
from brainoutcome.radiomics import ALL_FILTERS, Settings
from brainoutcome.radiomics.peer import running_pyradiomics

ALL_TYPES = {kind: {} for kind in ALL_FILTERS}


def require_pyradiomics():
    if importlib.util.find_spec("radiomics.featureextractor" if importlib.util.find_spec("radiomics") else "radiomics"):
        return
    if sys.version_info >= (3, 12) or not shutil.which("cc"):
        pytest.skip("pyradiomics 3.0.1 builds only with Python 3.11 and a C compiler")
    pytest.fail("pyradiomics is missing: `python run.py test` installs it")


def texture(seed, shape=(10, 15, 16), mean=300, spread=80, grain=0.8):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), grain)
    return mean + spread * field / field.std()


def blob(seed, shape=(10, 15, 16), share=0.6):
    """A ragged region that touches the image's faces."""
    field = texture(seed + 1000, shape, grain=1.2)
    return field <= np.quantile(field, share)


def write(folder, image, mask, spacing=(0.8, 1.1, 3.0), suffix=".nrrd"):
    """Arrays are (slice, row, column)."""
    paths = str(folder / f"image{suffix}"), str(folder / f"mask{suffix}")
    for array, path in zip((image, mask.astype(np.uint8)), paths, strict=True):
        volume = sitk.GetImageFromArray(array)
        volume.SetSpacing(spacing)
        volume.SetOrigin((-12.5, 30.25, 7))
        sitk.WriteImage(volume, path)
    return paths


def first_row(result):
    return {name: column[0] for name, column in result["features"].columns.items()}


def reference(image, mask, params):
    require_pyradiomics()
    # Left to itself it adds shape2D, which then fails under force2D.
    params = {"featureClass": {family: [] for family in Settings().features}} | params
    with running_pyradiomics() as extractor_for:
        found = extractor_for(params).execute(str(image), str(mask))
    return {name: float(np.real(value)) for name, value in found.items() if not name.startswith("diagnostics")}


def assert_same(ours, expected, rtol=1e-5):
    """The absolute tolerance is for values that are 0 but for rounding."""
    assert list(ours) == list(expected)
    differing = {
        name: (ours[name], value)
        for name, value in expected.items()
        if not np.isclose(ours[name], value, rtol=rtol, atol=1e-9, equal_nan=True)
    }
    assert not differing, f"{len(differing)} differ: {list(differing.items())[:8]}"


def assert_equals_pyradiomics(paths, params):
    ours = first_row(brainoutcome.radiomics(paths[0], mask=paths[1], params=params))
    assert_same(ours, reference(*paths, params))
    return ours
