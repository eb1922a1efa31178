from dataclasses import replace

import numpy as np
import pytest

from brainoutcome.errors import InputError
from brainoutcome.images import Image
from brainoutcome.phantoms import dsc
from brainoutcome.phantoms.head import axial_grid, pose
from brainoutcome.phantoms.stroke import TILT
from brainoutcome.tissue_fate import predict
from brainoutcome.tissue_fate.tmax import _unreached
from image_files import dice

GRID = axial_grid((80, 80, 20), (2.8, 2.8, 6.2))


@pytest.mark.parametrize("flow_in_core", [1, 0])
def test_a_raw_series_taken_after_the_head_moved_gives_the_late_territory(phantom, flow_in_core):
    """Also where no contrast reaches the core at all: that is the worst delay, not a missing value."""
    anatomy = dsc.stroke_anatomy(GRID, pose((3, -3, 4), (5, -4, 3)) @ TILT)
    anatomy = replace(anatomy, cbv=anatomy.cbv * np.where(anatomy.delay_s > 11, flow_in_core, 1))
    result = predict(phantom.dwi, phantom.adc, dsc=dsc.simulate(anatomy, poses=dsc.restless(50, 1)))
    found = result["hypoperfusion"].array
    assert dice(found, phantom.hypoperfusion().array) > 0.85
    assert found[phantom.core.array].mean() > 0.97
    assert result.values["aligned_by"] == "anatomy" and result.values["side"] == "left"


def test_a_map_and_a_series_together_are_refused(phantom):
    with pytest.raises(InputError, match="Give one of them"):
        predict(phantom.dwi, phantom.adc, phantom.tmax, dsc="series.nii")


def test_gaps_that_noise_leaves_in_healthy_tissue_do_not_count_as_late():
    late = np.broadcast_to(np.arange(GRID.shape[0])[:, None, None] < 20, GRID.shape)
    gaps = np.random.default_rng(0).random(GRID.shape) < 0.5
    tmax = Image(np.where(gaps, np.nan, np.where(late, 9.0, 1.0)), GRID)
    unreached = _unreached(tmax, gaps, np.ones(GRID.shape), np.full(GRID.shape, 800))
    assert not unreached[24:].any() and unreached[:17][gaps[:17]].mean() > 0.95
