import nibabel
import numpy as np
import pytest

from brainoutcome.errors import InputError
from brainoutcome.images import read_mask
from brainoutcome.images.diffusion import read_diffusion
from brainoutcome.phantoms.inserted import without_lesion
from brainoutcome.tissue_fate import predict
from image_files import dice

# What takes each case's stored ADC to 1e-6 mm2/s.
CASES = {"case0001": 1e3, "case0003": 1e6, "case0009": 1e3}


def files(data, case):
    return [data / "isles22" / case / f"{name}.nii.gz" for name in ("dwi", "adc", "msk")]


def test_core_and_lesion_agree_with_the_experts(data):
    overlaps = []
    for case, factor in CASES.items():
        dwi, adc, mask = files(data, case)
        result = predict(dwi, adc)
        expert = nibabel.load(mask).get_fdata() > 0
        core_ml = np.count_nonzero(expert & (nibabel.load(adc).get_fdata() * factor < 620)) * 0.008
        assert result.values["core_ml"] == pytest.approx(core_ml, abs=max(2, 0.15 * core_ml)), case
        overlaps.append(dice(result["lesion"].array, expert))
    assert np.median(overlaps) >= 0.70


@pytest.mark.parametrize("case", CASES)
def test_a_real_brain_with_its_lesion_taken_out_gives_under_one_ml(data, case):
    dwi, adc, mask = files(data, case)
    healthy = without_lesion(read_diffusion(dwi, adc), read_mask(mask))
    assert predict(healthy.dwi, healthy.adc).values["lesion_ml"] < 1


@pytest.mark.parametrize("case", CASES)
def test_real_scans_that_are_swapped_are_refused(data, case):
    dwi, adc, _ = files(data, case)
    with pytest.raises(InputError, match="Swap --dwi and --adc"):
        predict(adc, dwi)
