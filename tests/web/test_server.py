"""The guards, on a real server."""

import http.client
import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing
from urllib.parse import urlsplit

import psutil
import pytest

from keepsight.cli.main import main

BOX = {"id": None, "frame": 0, "box": [10, 30, 20, 16]}
posix = pytest.mark.skipif(os.name == "nt", reason="needs signals and a shell-style BROWSER")


def ask(link, path, body=None, **headers):
    """`path` is under the link, unless it begins with a slash. It is sent just as it is spelled."""
    address = urlsplit(link)
    with closing(http.client.HTTPConnection(address.hostname, address.port)) as connection:
        path = path if path.startswith("/") else address.path + path
        headers = {"Content-Type": "application/json", **headers}
        connection.request("GET" if body is None else "POST", path, body and json.dumps(body), headers)
        response = connection.getresponse()
        response.body = response.read()
        return response


def test_every_request_needs_the_token_and_a_loopback_host(serve, clip):
    server = serve(clip)
    link, token = server.link, urlsplit(server.link).path.strip("/")
    for path in "", "static/main.js", "video", "frames/0", "frames/0/outlines", "report", "plans/csv":
        assert ask(link, path).status == 200
        for prefix in "/", "//", f"/{token[:-1]}/", f"/{token}0/", "/%C3%A9/":
            refusal = ask(link, prefix + path)
            assert refusal.status == 403
            assert token not in f"{refusal.headers}{refusal.body}"
        for host in "example.test", "localhost.example.test:80", "":
            assert ask(link, path, Host=host).status == 403
        # From version 3.1, waitress refuses a malformed one before keepsight sees it.
        assert ask(link, path, Host="127.0.0.1:80@example.test").status in (400, 403)
    for host in "localhost:9000", "127.0.0.1", "[::1]:9000", "[::1]":  # as through a forwarded port
        assert ask(link, "video", Host=host).status == 200
    assert ask(link, "/actions/place", BOX).status == 403
    assert ask(link, "actions/place", BOX, Host="example.test").status == 403
    for path, body in (
        ("actions/settings", {"length": "1"}),
        ("upload?name=a.csv&offset=0", "a"),
        ("exports/0/plot", None),
    ):
        assert ask(link, f"/{path}", body).status == ask(link, path, body, Host="example.test").status == 403
    assert list(clip.parent.iterdir()) == [clip]
    assert "default-src 'self'" in ask(link, "").headers["Content-Security-Policy"]
    assert token not in serve(clip).link
    processes = [psutil.Process(server.pid), *psutil.Process(server.pid).children()]
    listening = [c.laddr.ip for p in processes for c in p.net_connections() if c.status == "LISTEN"]
    assert listening == ["127.0.0.1"]


def test_it_serves_only_its_own_files_and_refuses_bad_requests(serve, clip):
    link = serve(clip).link
    (private := clip.with_name("private.txt")).write_text("private")
    outside = ["../app.py", "..%2fapp.py", "%2e%2e/app.py", "..%5capp.py", private.as_posix()]
    for path in [
        *(f"static/{name}" for name in outside),
        private.name,
        "exports/0",
        "exports/-1",
        "exports/0/details",
        "exports/0/plot",
        "frames/x",
    ]:
        response = ask(link, path.replace(" ", "%20"))
        if response.status == 308:  # a doubled slash is sent on to the same path with one
            response = ask(link, urlsplit(response.headers["Location"]).path)
        assert response.status == 404
    assert b"its frames are 0 to 59" in ask(link, "frames/60").body
    for action, body in [
        ("place", {**BOX, "box": [500, 500, 5, 5]}),
        ("place", {**BOX, "box": [1, 2, float("nan"), 4]}),
        ("place", {**BOX, "box": [1, 2, {}]}),
        ("place", {**BOX, "frame": 60}),
        ("place", {**BOX, "frame": "0"}),
        ("place", {**BOX, "id": -1}),
        ("place", [1]),
        ("export", {"format": "../private"}),
        ("settings", {"length": None}),
        ("import", {"name": private.as_posix(), "size": 7}),
        ("render", {"ids": ["0"]}),
        ("measure", BOX),
        ("choose", {"masks": "yes"}),
        ("unknown", BOX),
    ]:
        assert ask(link, f"actions/{action}", body).status == 400
    assert ask(link, "actions/place", BOX, **{"Content-Type": "text/plain"}).status == 415
    assert ask(link, "upload?name=a.csv&offset=0", "a", **{"Content-Type": "text/plain"}).status == 415
    assert ask(link, "frames/60/outlines").status == 400
    assert ask(link, "actions/rename", "", **{"Content-Length": "10000000"}).status == 413
    assert set(clip.parent.iterdir()) == {clip, private}


def test_typing_that_a_pages_last_words_have_overtaken_is_ignored(serve, clip):
    link = serve(clip).link
    ask(link, "actions/settings?leaving=one", {"length": "125"})
    for page, expected in ("one", "125"), ("another", "1"):
        assert ask(link, "actions/settings", {"length": "1"}, **{"Keepsight-Page": page}).status == 200
        assert json.loads(ask(link, "report").body)["settings"]["length"] == expected


@posix
def test_the_browser_is_given_a_link_that_works_once(serve, clip, tmp_path):
    opened = tmp_path / "opened"
    note = f"import sys, pathlib; pathlib.Path({str(opened)!r}).write_text(sys.argv[1])"
    browser = shlex.join([sys.executable, "-c", note]) + " %s"
    link = serve(clip, browser=True, env={**os.environ, "BROWSER": browser}).link
    deadline = time.monotonic() + 30
    while not (opened.exists() and opened.read_text()) and time.monotonic() < deadline:
        time.sleep(0.02)
    ticket = opened.read_text()
    assert ask(ticket, "").headers["Location"] == urlsplit(link).path
    assert ask(ticket, "").status == 403


@posix
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_ending_it_in_mid_export_leaves_only_the_keyframes(serve, clip, ending):
    server = serve(clip, stderr=subprocess.PIPE, env={**os.environ, "STALL_EXPORT": "1"})
    assert ask(server.link, "actions/place", BOX).status == 200
    assert ask(server.link, "actions/export", {"format": "overlay"}).status == 200
    deadline = time.monotonic() + 30
    while json.loads(ask(server.link, "report").body)["export"]["done"] < 30:
        assert time.monotonic() < deadline
        time.sleep(0.02)
    assert list(clip.parent.glob(".*draft"))
    server.send_signal(ending)
    assert server.wait(30) == 0
    assert "Traceback" not in server.stderr.read()
    assert {path.name for path in clip.parent.iterdir()} == {clip.name, f"{clip.name}.keyframes.csv"}


def test_what_cannot_work_is_refused_in_one_line(clip, capsys):
    (notes := clip.with_name("notes.csv")).write_text("shopping\nmilk\n")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for words, reason in [
            ([clip.with_name("none.mp4")], "no video"),
            ([clip, "--keyframes", clip], "is an input"),
            ([clip, "--keyframes", notes], "notes.csv"),
            ([clip, "--keyframes", clip.parent / "none" / "k.csv"], "cannot be saved"),
            ([clip, "--tracker", "none"], "unknown tracker"),
            ([clip, "--port", taken.getsockname()[1]], "--port"),
        ]:
            assert main(["ui", *map(str, words), "--no-browser"]) == 1
            (line,) = capsys.readouterr().err.splitlines()
            assert reason in line
    assert notes.read_text() == "shopping\nmilk\n"
