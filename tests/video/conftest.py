import pytest
from footage import ColorTracker, make_video

from keepsight.cli.main import main
from keepsight.tracking import spec


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """40 frames with sound; the red target is hidden on frames 8 to 12."""
    return make_video(tmp_path_factory.mktemp("clip") / "clip.mp4", 40, hidden=range(8, 13), sound="aac")


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs `keepsight` with the exact tracker, in an empty folder. Returns status, output and messages."""
    monkeypatch.setattr(spec, "create", lambda name, **options: ColorTracker())
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main([str(word) for word in words])
        return status, *capsys.readouterr()

    return run
