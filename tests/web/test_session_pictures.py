"""The pictures that a session serves."""

import io
import threading
import time

import numpy as np
import pytest
from footage import SIZE, number_in, red_box
from PIL import Image
from web.sessions import place, settled, until

import keepsight
from keepsight.web import pictures, previews


def test_pictures_are_exact_in_any_order_and_few_are_kept(start, clip, monkeypatch):
    monkeypatch.setattr(pictures, "MOST_KEPT", 8)
    shown = start(clip).pictures
    for index in [*range(59, 30, -1), *np.random.default_rng(0).integers(0, 60, 30).tolist()]:
        behind = threading.Thread(target=shown.look_behind, args=[min(index + 1, 59)])
        behind.start()
        image = Image.open(io.BytesIO(shown.jpeg(index)))
        behind.join()
        assert (image.size, number_in(np.asarray(image))) == (SIZE, index)
        assert len(shown._kept) <= 8
    assert Image.open(io.BytesIO(shown.jpeg(0, shrink=2))).size == (80, 48)


@pytest.fixture
def slow_jumps(monkeypatch):
    """The small clip, with an I-frame every 12, counts as a large one with few."""
    monkeypatch.setattr(previews, "WORTH_MAKING", 11 * SIZE[0] * SIZE[1])
    monkeypatch.setattr(previews, "RUN", 7)
    monkeypatch.setattr(pictures, "QUICK_JUMP", 2 * SIZE[0] * SIZE[1])
    monkeypatch.setattr(pictures, "QUIET", 0)


def test_a_slow_jump_gets_a_preview_of_that_very_frame_and_decodes_no_video(start, clip, slow_jumps):
    session = start(clip)
    until(session, lambda report: report["previews"] == {"done": 60, "total": 60})
    shown = session.pictures
    for index in range(60):
        preview = shown.preview(index)
        assert (preview is None) == (index % 12 <= 2)
        assert preview is None or number_in(np.asarray(Image.open(io.BytesIO(preview)))) == index
    assert not shown._kept
    shown.jpeg(20)
    assert [shown.preview(index) is None for index in (20, 21, 35)] == [True, True, False]
    with pytest.raises(ValueError, match="no frame 60"):
        shown.preview(60)


def test_a_stand_in_is_the_frame_that_the_jump_goes_on_from(start, clip, monkeypatch):
    monkeypatch.setattr(pictures, "SLOW_JUMP", 2 * SIZE[0] * SIZE[1])
    shown = start(clip).pictures

    def stand_in(index):
        near, jpeg = shown.stand_in(index)
        assert number_in(np.asarray(Image.open(io.BytesIO(jpeg)))) == near
        return near

    assert shown.stand_in(26) is None
    assert (stand_in(29), number_in(np.asarray(Image.open(io.BytesIO(shown.jpeg(29)))))) == (24, 29)
    assert (shown.stand_in(28), stand_in(35)) == (None, 29)
    with shown._reading:  # an earlier jump is still being decoded
        assert stand_in(58) == 48


def test_tracking_waits_while_a_jump_is_decoded(start, clip, monkeypatch):
    monkeypatch.setattr(pictures, "QUICK_JUMP", 0)
    session, seen = start(clip), []
    read = session.pictures._reader.read

    def slow_read(index):
        if not seen:
            place(session, 0, red_box(0))
            time.sleep(0.3)
        seen.append(session.report()["tracking"]["done"])
        return read(index)

    monkeypatch.setattr(session.pictures._reader, "read", slow_read)
    session.pictures.jpeg(35)
    assert set(seen) == {0}
    assert settled(session)["tracking"]["done"] == 59


def test_previews_wait_for_other_work_begin_at_landmarks_and_stop_at_their_budget(
    clip, slow_jumps, monkeypatch
):
    monkeypatch.setattr(previews, "MOST_BYTES", 1)
    asked, idle = threading.Semaphore(0), threading.Event()
    with keepsight.open_video(clip) as video:
        made = previews.Previews(video, lambda: asked.release() or idle.is_set(), lambda: [40])
        assert all(asked.acquire(timeout=30) for _ in range(3))
        assert made.made == 0
        idle.set()
        made._thread.join(30)
        assert (made.made, made.wanted, number_in(made.picture(40)), made.picture(0)) == (7, 7, 40, None)
        made.close()


def test_the_landmarks_are_where_the_keys_lead(start, clip):
    session = start(clip)
    place(session, 7, red_box(7))
    settled(session)
    assert session._tracks.landmarks() == [40, 7, 59]


def test_a_video_whose_jumps_are_quick_gets_no_previews(clip):
    with keepsight.open_video(clip) as video:
        made = previews.Previews(video, lambda: True)
        made._thread.join(30)
        assert (made.made, made.wanted) == (0, 0)
        made.close()
