import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import cv2
import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from keepsight.trackers.threads import limited_threads, torch_step

both_kinds = pytest.mark.parametrize("limit", [limited_threads, torch_step])


@pytest.fixture
def three_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    with threadpool_limits(3, user_api="blas"):
        yield
    torch.set_num_threads(before)


def numpy_blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]}


def counts():
    return torch.get_num_threads(), cv2.getNumThreads(), [pool["num_threads"] for pool in threadpool_info()]


@both_kinds
def test_blocks_may_close_in_any_order(limit, three_threads):
    found = numpy_blas_threads()
    first, second = limit(1), limit(1)
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert torch.get_num_threads() == 1
    assert numpy_blas_threads() <= {1}
    second.__exit__(None, None, None)
    assert torch.get_num_threads() == 3
    assert numpy_blas_threads() == found


@both_kinds
def test_a_thread_born_inside_another_threads_block_restores_the_users_setting(limit, three_threads):
    entered, release = threading.Event(), threading.Event()

    def late_worker():
        with limit(1):
            entered.set()
            release.wait(10)
            return torch.get_num_threads()

    with ThreadPoolExecutor(1) as pool:
        with limit(1):
            inside = pool.submit(late_worker)
            entered.wait(10)
        release.set()
        assert inside.result() == 1
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(torch.get_num_threads).result() == 3
    assert torch.get_num_threads() == 3


def test_a_step_inside_a_run_gives_back_the_runs_limit(three_threads):
    before = counts()
    with limited_threads(2):
        during = counts()
        assert during[0] == 2
        with torch_step(1):
            assert torch.get_num_threads() == 1
            assert numpy_blas_threads() <= {1}
        assert counts() == during
    assert counts() == before


def test_a_limit_loads_no_library():
    program = """
import sys
from keepsight.trackers.threads import limited_threads
with limited_threads(1):
    print(*sys.modules)
"""
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert loaded & {"threadpoolctl", "torch", "cv2"} == {"threadpoolctl"}
