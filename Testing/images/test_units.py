import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from brainoutcome.errors import InputError
from brainoutcome.images import Grid, Image
from brainoutcome.images.units import adc_in_standard_unit, tmax_in_seconds

GRID = Grid((20, 20, 20), np.eye(4))
BRAIN = np.ones(GRID.shape, bool)


def tmax_s(normal_s, stroke_share, frame_s=0.0):
    random = np.random.default_rng(0)
    delays = random.gamma(4, normal_s / 4, GRID.shape)
    delays += (random.random(GRID.shape) < stroke_share) * random.uniform(4, 25, GRID.shape)
    return np.round(delays / frame_s) * frame_s if frame_s else delays


@given(median=st.floats(650, 1300), unit=st.sampled_from([("mm2/s", 1e-6), ("1e-3 mm2/s", 1e-3), ("1e-6 mm2/s", 1)]))
def test_adc_is_recovered_from_any_unit(median, unit):
    adc = median * np.random.default_rng(0).lognormal(0, 0.3, GRID.shape)
    image, found = adc_in_standard_unit(Image(adc * unit[1], GRID), BRAIN)
    assert found == unit[0]
    np.testing.assert_allclose(image.array, adc, atol=0.01)


def test_an_exponential_adc_is_refused():
    with pytest.raises(InputError, match="no brain's ADC"):
        adc_in_standard_unit(Image(np.full(GRID.shape, 0.44), GRID), BRAIN)


@given(
    normal_s=st.floats(0.7, 2.5),
    share=st.floats(0.01, 0.25),
    frame_s=st.sampled_from([0, 1.5, 2]),
    unit=st.sampled_from([("s", 1), ("ds", 10), ("ms", 1000)]),
)
def test_tmax_is_recovered_from_any_unit(normal_s, share, frame_s, unit):
    delays = tmax_s(normal_s, share, frame_s)
    image, found = tmax_in_seconds(Image(delays * unit[1], GRID), BRAIN)
    assert found == unit[0]
    np.testing.assert_allclose(image.array, delays, atol=1e-3)


def test_a_voxel_at_exactly_six_seconds_stays_there():
    image, _ = tmax_in_seconds(Image(np.full(GRID.shape, 60, np.float32), GRID), BRAIN, "ds")
    assert not (image.array > 6).any()


def test_tmax_that_fits_two_units_needs_the_option_or_metadata():
    slow = tmax_s(4.5, 0.1)
    with pytest.raises(InputError, match=r"could be Tmax in s or ds.*--tmax-unit"):
        tmax_in_seconds(Image(slow, GRID), BRAIN)
    assert tmax_in_seconds(Image(slow, GRID), BRAIN, "s")[1] == "s"
    assert tmax_in_seconds(Image(slow, GRID, unit="seconds"), BRAIN)[1] == "s"


def test_a_stated_unit_that_cannot_be_right_is_refused():
    with pytest.raises(InputError, match="no brain's Tmax"):
        tmax_in_seconds(Image(tmax_s(2, 0.1) * 1000, GRID), BRAIN, "s")


def test_tenths_with_a_very_early_normal_bolus_are_never_taken_for_seconds():
    delays = np.full(GRID.shape, 0.2)
    delays[2:12, 2:12, 2:12] = 8
    with pytest.raises(InputError, match="s or ds"):
        tmax_in_seconds(Image(delays * 10, GRID), BRAIN)
    for unit, scale in (("s", 1), ("ms", 1000)):
        assert tmax_in_seconds(Image(delays * scale, GRID), BRAIN)[1] == unit


def test_a_mask_is_no_tmax():
    with pytest.raises(InputError, match="as a mask does"):
        tmax_in_seconds(Image((tmax_s(1, 0.1) > 6).astype(float), GRID), BRAIN)
