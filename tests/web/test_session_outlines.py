"""Outlines in a session: what the browser is sent, and that exports equal the library's."""

import gc
import json
from contextlib import closing, suppress

import numpy as np
import pytest
from footage import blue_box, make_video, red_box
from web.sessions import exported, mark_absent, place, run_shown, settled

from keepsight.geometry import Box
from keepsight.mask import Mask
from keepsight.web.mask_store import MaskStore
from keepsight.web.outlines import rings
from keepsight.web.presets import starting_spec
from keepsight.web.session import Session


def bounds(outline):
    corners = np.concatenate(outline)
    return pytest.approx([*corners.min(0), *np.ptp(corners, axis=0)], abs=1)


def assert_export_equals_command(session, format="jsonl"):
    plan = session.plan(format)
    ours = (path := exported(session, format)).read_text()
    path.unlink()
    run_shown(plan["command"])
    assert ours == path.read_text()
    return ours


def test_each_present_target_has_its_outline_and_reports_carry_none(start, trackers, clip):
    session = start(clip)
    for frame in 10, 11, 12, 50:  # no sweep starts on 11
        place(session, frame, red_box(frame))
    place(session, 30, blue_box(30), None)
    plain = len(json.dumps(settled(session)))
    assert session.outlines(20) == {}
    session.act("choose", {"masks": True})
    report = settled(session)
    assert report["masks"]
    assert len(json.dumps(report)) < plain + 20
    for frame in range(60):
        outlines = session.outlines(frame)
        assert list(blue_box(frame)) == bounds(outlines[1])
        assert 0 not in outlines if 40 <= frame <= 45 else list(red_box(frame)) == bounds(outlines[0])
    trackers.frames.clear()
    session.act("choose", {"masks": False})
    assert session.outlines(20) == {}
    session.act("choose", {"masks": True})
    assert len(session.outlines(20)) == 2
    assert not trackers.frames


@pytest.mark.parametrize("seed", range(3))
def test_masks_after_many_edits_equal_the_librarys(start, clip, seed, monkeypatch):
    monkeypatch.setattr("keepsight.web.sweep_job.LEAST_INTERVAL", 3)
    session, random = start(clip, spec=starting_spec(masks=True)), np.random.default_rng(seed)
    for frame, target, kind in random.integers(0, (30, 3, 9), (20, 3)).tolist():
        with suppress(ValueError):  # such as nothing to undo
            if kind < 2:
                session.act(["undo", "remove"][kind], {"id": target, "frame": frame})
            elif kind == 2:
                mark_absent(session, frame, frame + 5, target)
        if kind > 2:  # a target may change its object, so that directions differ and targets overlap
            place(session, frame, [red_box, blue_box][kind % 2](frame), target)
        if seed:
            settled(session)
    assert '"counts"' in assert_export_equals_command(session)


def test_a_wish_for_outlines_outlasts_a_tracker_without_them(start, clip):
    session = start(clip, spec=starting_spec(masks=True))
    place(session, 0, red_box(0))
    session.act("choose", {"tracker": "stp"})
    assert (session.report()["masks"], session.report()["masks_optional"]) == (False, False)
    with pytest.raises(ValueError, match="needs outlines"):
        session.act("export", {"format": "davis"})
    session.act("choose", {"tracker": "hybrid"})
    assert "--preset accurate --masks" in session.plan("davis")["command"]


def test_the_default_trackers_masks_go_on_from_a_checkpoint_as_track_would(tmp_path):
    clip = make_video(tmp_path / "clip.mp4", 24)
    with closing(Session(clip, spec=starting_spec(preset="default", masks=True))) as session:
        place(session, 0, red_box(0))
        place(session, 0, blue_box(0), None)
        settled(session)
        place(session, 20, red_box(20))
        assert_export_equals_command(session)
        assert list(session.outlines(10)) == [0, 1]


def test_sam2_always_has_outlines_and_keeps_its_model_to_itself(tmp_path):
    pytest.importorskip("transformers")
    from tiny_sam2 import save_model

    clip, model = make_video(tmp_path / "clip.mp4", 6), save_model(tmp_path / "model")
    with closing(Session(clip, spec=starting_spec("sam2", model=model))) as session:
        place(session, 2, red_box(2))
        place(session, 4, blue_box(4), None)
        assert (settled(session)["masks"], session.report()["masks_optional"]) == (True, False)
        assert '"counts"' in assert_export_equals_command(session)
        assert all(session.outlines(frame) for frame in range(6))
        session.act("choose", {"tracker": "hybrid"})
        assert "--model" not in session.plan("csv")["command"]


def test_a_download_is_asked_for_first(start, trackers, clip, monkeypatch):
    monkeypatch.setattr("keepsight.web.presets.pending_download", lambda *_: "some/network")
    session = start(clip)
    assert "some/network" in session.act("choose", {"tracker": "sam2"})["download"]
    assert "sam2" not in trackers.names
    assert session.act("choose", {"masks": True}) == {}
    session.act("choose", {"tracker": "sam2", "download": True})
    assert session.report()["tracker"] == "sam2"


def test_a_hole_and_a_second_piece_are_rings_of_their_own():
    pixels = np.zeros((30, 40), bool)
    pixels[2:22, 2:22] = pixels[5:10, 30:36] = True
    pixels[8:12, 8:14] = False
    found = rings(Mask.from_array(pixels))
    assert [bounds([ring]) for ring in found] == [[2, 2, 20, 20], [8, 8, 6, 4], [30, 5, 6, 5]]


def test_the_store_frees_the_masks_that_nothing_holds():
    with closing(MaskStore()) as store:
        kept, dropped, mask = store.table(), store.table(), Mask.from_box(Box(1, 2, 3, 4), (9, 9))
        for frame in range(10):
            dropped.put(frame, mask)
        kept.copy_from(dropped, range(6, 3, -1))
        del dropped
        gc.collect()
        assert store.run("SELECT count(*) FROM masks") == [(3,)]
        assert [kept.get(frame) for frame in (3, 4, 6, 7)] == [None, mask, mask, None]
