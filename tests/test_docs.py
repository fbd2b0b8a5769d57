"""The manual's examples run, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from scenes import frame, ground, sprite

from keepsight.geometry import Box
from keepsight.video.writer import VideoWriter

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("docs") / "clip.mp4"
    backdrop, target = ground(0), sprite(0)
    with VideoWriter(path) as writer:
        for index in range(120):
            writer.write(frame(backdrop, (target, Box(40 + index, 60 + index / 3, 50, 40))))
    return path


@pytest.fixture(scope="module")
def park(tmp_path_factory):
    path = tmp_path_factory.mktemp("docs") / "park.mp4"
    subprocess.run([sys.executable, ROOT / "docs" / "park.py", path], check=True)
    return path


@pytest.mark.parametrize(
    ("page", "language"),
    [
        pytest.param(p, kind, id=f"{p.name}-{kind}")
        for p in PAGES
        for kind in ("python", "sh")
        if examples(p, kind)
    ],
)
def test_the_examples_of_a_page_run_in_order(page, language, request, tmp_path):
    if language == "sh" and not shutil.which("bash"):
        pytest.skip("needs bash")
    shutil.copy(request.getfixturevalue("park" if page.name == "jobs.md" else "clip"), tmp_path)
    (tmp_path / "example").write_text("\n".join(examples(page, language)), encoding="utf-8")
    command = [sys.executable] if language == "python" else ["bash", "-e"]
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    done = subprocess.run(
        [*command, "example"], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
