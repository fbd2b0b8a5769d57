"""Where SAM 2's weights are: in a folder, or in Hugging Face's cache, into which they are downloaded once."""

import json
import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from keepsight.features.model import Model
from keepsight.files import AnyPath, contents_digest, resolve

DEFAULT_MODEL = "facebook/sam2.1-hiera-tiny"
CONFIG, WEIGHTS = FILES = "config.json", "model.safetensors"
EXPECTED = f"expected a Hugging Face name such as {DEFAULT_MODEL}, or a folder with {CONFIG} and {WEIGHTS}"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_downloading = threading.Lock()
log = logging.getLogger("keepsight")


@dataclass(frozen=True)
class Checkpoint(Model):
    """Names SAM 2's weights and how to run them. It downloads them if need be, but does not load them.

    Raises:
        ValueError: The device or the thread count is not usable, or the model cannot be had or is not SAM 2.
    """

    hub_name: str = DEFAULT_MODEL  # used when `location` is None

    def __post_init__(self) -> None:
        engine = Model(None, self.device, self.threads)  # refuses a bad device before any download
        folder = self.folder
        if not all((folder / file).is_file() for file in FILES):
            raise ValueError(f"there is no SAM 2 model in {folder}; {EXPECTED}")
        _check_config(folder / CONFIG, self.location or self.hub_name)
        object.__setattr__(self, "format", engine.format)
        object.__setattr__(self, "revision", max((folder / file).stat().st_mtime_ns for file in FILES))

    @property
    def folder(self) -> Path:
        """Where the files are on this machine. A pickled tracker may be on another, so it is not stored."""
        if self.location:
            return self.location
        with _downloading:
            return cached_folder(self.hub_name) or _download(self.hub_name)

    def digest(self) -> str:
        """A hash of the configuration and the weights."""
        return contents_digest(*(self.folder / file for file in FILES))


def checkpoint_source(model: AnyPath | None) -> Path | str:
    """A folder's absolute path, or a Hugging Face name: text like OWNER/NAME that names no folder."""
    if model is None:
        return DEFAULT_MODEL
    is_name = isinstance(model, str) and _HUB_NAME.fullmatch(model) and not Path(model).is_dir()
    return str(model) if is_name else resolve(model)


def cached_folder(hub_name: str) -> Path | None:
    """The model's folder in the cache, or None unless both files are there. It uses no network."""
    from huggingface_hub import try_to_load_from_cache

    found = [try_to_load_from_cache(hub_name, file) for file in FILES]
    return Path(str(found[0])).parent if all(isinstance(path, str) for path in found) else None


def _download(hub_name: str) -> Path:
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url

    with _hub_request(hub_name):
        weights = get_hf_file_metadata(hf_hub_url(hub_name, WEIGHTS), timeout=constants.HF_HUB_ETAG_TIMEOUT)
        size, cache = (weights.size or 0) / 1e6, constants.HF_HUB_CACHE
        log.warning("downloading %s (%.0f MB) from Hugging Face into %s", hub_name, size, cache)
        config = Path(hf_hub_download(hub_name, CONFIG))
    _check_config(config, hub_name)
    with _hub_request(hub_name):
        hf_hub_download(hub_name, WEIGHTS, revision=config.parent.name)  # the folder is named for its commit
    return config.parent


@contextmanager
def _hub_request(hub_name: str) -> Iterator[None]:
    """Inside, the client sends no telemetry and logs no retries, and its failures become one ValueError."""
    from huggingface_hub import constants

    hub_log = logging.getLogger("huggingface_hub")
    # The client reads its environment variable only on import, which may have happened already.
    before = constants.HF_HUB_DISABLE_TELEMETRY, hub_log.level
    constants.HF_HUB_DISABLE_TELEMETRY = True
    hub_log.setLevel(logging.ERROR)
    try:
        yield
    except Exception as error:  # each HTTP library that the client has used has types of its own
        raise ValueError(f"cannot download the SAM 2 model {hub_name!r}: {_reason(error)}") from error
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = before[0]
        hub_log.setLevel(before[1])


def _reason(error: Exception) -> str:
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403, 404):  # the hub answers 401 for a name that does not exist
        return f"it is no folder here, and no model that Hugging Face offers (HTTP {status}); {EXPECTED}"
    detail = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    return f"{detail}; try again, or give a folder with {CONFIG} and {WEIGHTS} as the model"


def _check_config(path: Path, source: Path | str) -> None:
    try:
        kind = json.loads(path.read_bytes())["model_type"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ValueError(f"the model file {path} is damaged, or is not from transformers") from error
    if kind != "sam2_video":
        raise ValueError(f"the model {source} is of type {kind!r}, not 'sam2_video'; {EXPECTED}")
