"""The videos that a session renders."""

import threading

import pytest
from footage import blue_box, red_box
from web.sessions import contents, failure, made, place, settled

import keepsight
from keepsight.web.exporter import Exporter
from keepsight.web.presets import starting_spec


@pytest.fixture
def session(start, clip):
    session = start(clip, spec=starting_spec(masks=True))
    place(session, 0, red_box(0))
    place(session, 0, blue_box(0), None)
    return session


@pytest.mark.parametrize(
    ("settings", "ids", "options"),
    [
        ({"zoom": "left over"}, [1], {}),
        ({"effect": "blur", "style": "pixelate"}, [0, 1], {"blur": "pixelate"}),
        ({"effect": "blur", "style": "fill", "shape": "mask"}, [0], {"blur": "fill", "shape": "mask"}),
        ({"effect": "follow", "aspect": "1:1", "zoom": "1,5"}, [1], {"follow": "1:1", "zoom": 1.5}),
        ({"effect": "stabilize"}, [1], {"stabilize": True}),
    ],
)
def test_each_video_equals_the_librarys(session, clip, settings, ids, options):
    session.act("settings", settings)
    product = made(session, "render", ids=ids)
    results = keepsight.track(clip, keyframes=session.keyframe_path, masks=True)
    rendered = keepsight.render(results, clip, theirs := clip.with_name("theirs.mp4"), ids=ids, **options)
    assert product.path.parent == clip.parent
    assert contents(product.path) == contents(theirs)
    assert [tuple(check.values()) for check in product.details["checks"]] == rendered.checks


def test_a_blur_lists_the_lost_span_and_is_outdated_by_an_edit(session):
    session.act("settings", {"effect": "blur"})
    checks = made(session, "render", ids=[0, 1]).details["checks"]
    assert [(check["id"], check["first"]) for check in checks] == [(0, 40)]
    assert session.report()["export"]["finished"][0]["current"]
    place(session, 50, red_box(50))
    assert not session.report()["export"]["finished"][0]["current"]


@pytest.mark.parametrize(
    ("settings", "ids", "reason"),
    [
        ({"effect": "../up"}, [0], "Unknown effect"),
        ({"effect": "blur", "style": "none"}, [0], "none"),
        ({"effect": "follow", "zoom": "big"}, [0], "zoom"),
        ({"effect": "stabilize"}, [0, 1], "one"),
        ({}, [7], "7"),
    ],
)
def test_what_cannot_be_rendered_is_refused_and_leaves_nothing(session, clip, settings, ids, reason):
    session.act("settings", settings)
    assert reason in failure(session, "render", ids=ids)
    assert len(list(clip.parent.iterdir())) == 3


@pytest.mark.parametrize(("kind", "fields"), [("render", {"ids": [0]}), ("export", {"format": "davis"})])
def test_writing_reports_its_progress_and_a_cancel_leaves_nothing(session, clip, monkeypatch, kind, fields):
    halfway, advance = threading.Event(), Exporter._advance

    def pausing(exporter, done, total):
        advance(exporter, done, total)
        if done == 30:
            halfway.set()
            assert exporter._cancelled.wait(30)

    monkeypatch.setattr(Exporter, "_advance", pausing)
    session.act(kind, fields)
    assert halfway.wait(30)
    report = session.report()["export"]
    assert (report["kind"], report["done"], report["total"], report["waiting"]) == (kind, 30, 60, False)
    with pytest.raises(ValueError, match="another file"):
        session.act("measure", {})
    session.act("cancel", {})
    assert settled(session)["export"]["cancelled"]
    assert set(clip.parent.iterdir()) == {clip, session.keyframe_path}
