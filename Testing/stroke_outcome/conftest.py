import pytest

from brainoutcome.stroke_outcome.cache import FOLDER_VARIABLE


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """No test sees the user's cached features or downloaded weights."""
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "cache"))
    return tmp_path / "cache"
