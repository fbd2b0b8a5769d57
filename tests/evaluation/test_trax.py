import os
import subprocess
import sys
from pathlib import Path

import pytest
from evaluation import toy

trax = pytest.importorskip("trax")
SERVER = """
from evaluation.toy import Exact
from keepsight.evaluation.trax_server import serve
serve(Exact(), "exact")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="TraX's client takes POSIX file descriptors")
def test_a_trax_client_drives_a_tracker(tmp_path):
    from trax.client import Client

    boxes = toy.moving(3)
    toy.write_images(tmp_path, boxes)
    first, *later = ({"color": trax.FileImage.create(str(path))} for path in sorted(tmp_path.iterdir()))
    corners = toy.corners(boxes[0])
    polygon = trax.Polygon.create(list(zip(corners[::2], corners[1::2], strict=True)))
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", SERVER], env=environment, **pipes) as server:
        client = Client((server.stdin.fileno(), server.stdout.fileno()), log=lambda _: None)
        replies = [client.initialize(first, [(polygon, {})], {}), *(client.frame(f, {}, []) for f in later)]
        client.quit()
    regions, notes = zip(*(objects[0] for objects, _ in replies), strict=True)
    assert [region.bounds() for region in regions] == boxes and server.returncode == 0
    assert float(notes[-1]["confidence"]) == 0.9
