"""Finding, downloading and loading the weights. A local server stands in for the hub."""

import hashlib
import json
import shutil
import socket
import sys
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub import constants
from safetensors.torch import load_file, save_file
from scenes import follow, stroll
from tiny_sam2 import COMMIT

import keepsight
from keepsight.extras import MissingExtraError
from keepsight.trackers import model_source, pending_download

FRAMES, BOXES = stroll(2)
NAME = "someone/tiny"


def use_hub(monkeypatch, port, cache):
    endpoint = f"http://127.0.0.1:{port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)


@pytest.fixture
def folder(tiny, tmp_path):
    return Path(shutil.copytree(tiny, tmp_path / "models" / "mine"))


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    """Serves `folder` as NAME, beside an empty cache. It gives the requests as (method, path, user agent)."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.command, self.path, self.headers["User-Agent"]))
            known = self.path.startswith(f"/{NAME}/resolve/")
            body = (folder / Path(self.path).name).read_bytes() if known else b""
            self.send_response(200 if known else 401)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        use_hub(monkeypatch, server.server_port, tmp_path / "cache")
        yield requests
        server.shutdown()


def test_a_download_is_announced_once_and_then_no_network_is_used(hub, folder, caplog, capfd):
    assert pending_download("sam2", NAME) == NAME and not hub
    downloaded = keepsight.create("sam2", model=NAME)
    (notice,) = caplog.messages
    assert notice.startswith(f"downloading {NAME} (") and notice.endswith(constants.HF_HUB_CACHE)
    assert all(path.startswith(f"/{NAME}/resolve/") and "torch" not in agent for _, path, agent in hub)
    assert not constants.HF_HUB_DISABLE_TELEMETRY  # as it was
    hub.clear(), caplog.clear(), capfd.readouterr()
    assert pending_download("sam2", NAME) is None
    cached, local = keepsight.create("sam2", model=NAME), keepsight.create("sam2", model=folder)
    assert follow(cached, FRAMES, BOXES[0]) == follow(local, FRAMES, BOXES[0])
    assert downloaded.model.digest() == local.model.digest()
    assert (hub, caplog.messages, tuple(capfd.readouterr())) == ([], [], ("", ""))


def test_a_download_that_stopped_after_the_configuration_is_finished(hub):
    weights = keepsight.create("sam2", model=NAME).model.folder / "model.safetensors"
    weights.resolve().unlink()
    weights.unlink(missing_ok=True)
    assert pending_download("sam2", NAME) == NAME
    assert follow(keepsight.create("sam2", model=NAME), FRAMES, BOXES[0])


def test_an_unknown_name_gets_one_line(hub, caplog):
    with pytest.raises(ValueError, match=r"^cannot download .*'models/typo': it is no folder here.*tiny.*$"):
        keepsight.create("sam2", model="models/typo")
    assert not caplog.messages


def test_no_connection_gets_one_line(tmp_path, monkeypatch, caplog):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        use_hub(monkeypatch, unheard.getsockname()[1], tmp_path)
        with pytest.raises(ValueError, match=r"^cannot download .*sam2.1-hiera-tiny.*or give a folder.*$"):
            keepsight.create("sam2")
    assert not caplog.messages


def test_another_kind_of_model_is_refused_before_its_weights_are_downloaded(hub, folder):
    (folder / "config.json").write_text(json.dumps({"model_type": "bert"}))
    with pytest.raises(ValueError, match=f"{NAME} is of type 'bert', not 'sam2_video'"):
        keepsight.create("sam2", model=NAME)
    assert [Path(path).name for method, path, _ in hub if method == "GET"] == ["config.json"]


@pytest.mark.parametrize("option", [{"device": "tpu"}, {"threads": 0}, {"image_size": 100}])
def test_a_bad_option_is_refused_before_any_download(hub, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        keepsight.create("sam2", model=NAME, **option)
    assert not hub


def test_a_folder_goes_before_a_name_of_the_same_spelling(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert model_source("sam2", "models/mine") == folder.resolve()
    assert model_source("sam2", "models/other") == "models/other"
    for path in Path("models/other"), "./models/other", "other":
        with pytest.raises(ValueError, match=r"no SAM 2 model in .*other; expected a Hugging Face name"):
            keepsight.create("sam2", model=path)


def without_a_weight(path):
    weights = load_file(path)
    del weights["no_object_pointer"]
    save_file({name: weight.clone() for name, weight in weights.items()}, path)


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        ("config.json", lambda path: path.write_text("{")),
        ("model.safetensors", lambda path: path.write_bytes(path.read_bytes()[:-99])),
        ("model.safetensors", without_a_weight),
    ],
)
def test_a_damaged_model_gets_one_line(folder, capfd, file, damage):
    damage(folder / file)
    with pytest.raises(ValueError, match=r"^the .*mine.* is damaged.*$"):
        keepsight.create("sam2", model=folder).init(FRAMES[0], BOXES[0])
    assert tuple(capfd.readouterr()) == ("", "")


@pytest.mark.parametrize("module", ["transformers", "torch"])
def test_without_its_extra_the_error_names_it(monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingExtraError, match=r'pip install ".\[sam2\]"'):
        keepsight.create("sam2")


@pytest.mark.parametrize("installed", ["4.57.6", "5.9.0.dev0"])
def test_an_old_transformers_is_refused_with_the_version_that_the_extra_names(monkeypatch, installed):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    oldest = project["optional-dependencies"]["sam2"][-1].removeprefix("transformers>=")
    monkeypatch.setattr("importlib.metadata.version", lambda _: installed)
    with pytest.raises(MissingExtraError, match=f"needs transformers {oldest} or newer.*'sam2' extra"):
        keepsight.create("sam2")
