import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from keepsight.trackers.threads import limited_threads


@pytest.fixture
def three_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    with threadpool_limits(3, user_api="blas"):
        yield
    torch.set_num_threads(before)


def numpy_blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]}


def test_blocks_may_close_in_any_order(three_threads):
    found = numpy_blas_threads()
    first, second = limited_threads(1), limited_threads(1)
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert torch.get_num_threads() == 1
    assert numpy_blas_threads() <= {1}
    second.__exit__(None, None, None)
    assert torch.get_num_threads() == 3
    assert numpy_blas_threads() == found


def test_a_thread_born_inside_another_threads_block_restores_the_users_setting(three_threads):
    entered, release = threading.Event(), threading.Event()

    def late_worker():
        with limited_threads(1):
            entered.set()
            release.wait(10)
            return torch.get_num_threads()

    with ThreadPoolExecutor(1) as pool:
        with limited_threads(1):
            inside = pool.submit(late_worker)
            entered.wait(10)
        release.set()
        assert inside.result() == 1
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(torch.get_num_threads).result() == 3
    assert torch.get_num_threads() == 3
