import pytest

from brainoutcome import pseudoprogression
from brainoutcome.phantoms.glioma import glioma_cohort


@pytest.fixture(scope="session")
def glioma():
    """A lesion and its surroundings, with every image on one grid."""
    return glioma_cohort(1, seed=5)[0][0]


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    return pseudoprogression.sample_data(tmp_path_factory.mktemp("glioma"), patients=50, seed=2).folder


@pytest.fixture(scope="session")
def trained(sample, tmp_path_factory):
    return pseudoprogression.train(sample / "cohort.csv", folds=4, out=tmp_path_factory.mktemp("model"))
