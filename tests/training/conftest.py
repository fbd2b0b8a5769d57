import pytest

from keepsight.trackers.threads import limited_threads


@pytest.fixture(autouse=True)
def one_thread():
    """A short training depends on the order of its sums, and two threads crawl beside other tests."""
    with limited_threads(1):
        yield
