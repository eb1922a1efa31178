import pytest

from brainoutcome import tissue_fate
from brainoutcome.phantoms.head import axial_grid
from brainoutcome.phantoms.stroke import stroke_phantom


@pytest.fixture(scope="session")
def phantom():
    return stroke_phantom(axial_grid((88, 96, 32), (2.3, 2.3, 4.7)), seed=1)


@pytest.fixture(scope="session")
def clean(phantom):
    return tissue_fate.predict(phantom.dwi, phantom.adc, phantom.tmax)
