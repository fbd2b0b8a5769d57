import pytest
from huggingface_hub import constants
from tiny_sam2 import fill_cache


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The tiny model's folder, which is inside a Hugging Face cache."""
    return fill_cache(tmp_path_factory.mktemp("hub"))


@pytest.fixture
def tiny_by_default(tiny, monkeypatch):
    """`create("sam2")` finds the tiny model and has no network, in this process and in its children."""
    for name, value in ("HF_HUB_CACHE", str(tiny.parents[2])), ("HF_HUB_OFFLINE", True):
        monkeypatch.setattr(constants, name, value)
        monkeypatch.setenv(name, str(value))
