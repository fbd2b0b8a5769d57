import pytest
from footage import make_video


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """40 frames with sound."""
    return make_video(tmp_path_factory.mktemp("clip") / "clip.mp4", 40, sound="aac")
