import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
# A shell starts a background job with Ctrl-C ignored, and the tests of interruptions need it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data():
    """The folder of unpacked benchmark footage."""
    if not os.environ.get("KEEPSIGHT_DATA"):
        pytest.skip("set KEEPSIGHT_DATA to a folder of benchmark footage")
    return Path(os.environ["KEEPSIGHT_DATA"])
