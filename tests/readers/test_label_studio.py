"""Label Studio's SDK: its check of a task against a template, and its filling in of a track's frames."""

import json
from html import escape

import pytest
from footage import decoded, picture

from keepsight.formats.tracks import read_track

REASON = "needs label-studio-sdk; .ci/readers runs this"
interface = pytest.importorskip("label_studio_sdk.label_interface", reason=REASON)
video = pytest.importorskip(
    "label_studio_sdk._extensions.label_studio_tools.postprocessing.video", reason=REASON
)

TEMPLATE = """<View>
  <Labels name="videoLabels" toName="video"><Label value="blue"/><Label value="{}"/></Labels>
  <Video name="video" value="$video" frameRate="$fps"/>
  <VideoRectangle name="box" toName="video"/>
</View>"""


def test_the_task_fits_the_template(tracked):
    (task,) = json.loads(tracked.export("label-studio", "task.json").read_text())
    template = interface.LabelInterface(TEMPLATE.format(escape(tracked.label)))
    (annotation,) = task["annotations"]
    assert template.validate_task({"data": task["data"]}) and template.validate_annotation(annotation)
    annotation["result"][0]["value"]["sequence"][0]["x"] = 101
    assert not template.validate_annotation(annotation)


def test_each_box_is_on_the_picture_that_the_player_shows_then(tracked):
    """For frame n, the player seeks 2 ms past (n - 1) / frameRate. It turns and mirrors the picture."""
    (task,) = json.loads(tracked.export("label-studio", "task.json").read_text())
    red, _ = video.extract_key_frames(task["annotations"][0]["result"])
    assert red["value"]["labels"] == [tracked.label]
    found = {
        p["frame"]: (p["x"] * 1.6, p["y"] * 0.96, (p["x"] + p["width"]) * 1.6, (p["y"] + p["height"]) * 0.96)
        for p in red["value"]["sequence"]
    }
    times = [time for time, _ in decoded(tracked.video)]
    steps = range(1, red["value"]["framesCount"] + 1)
    shown = {n: sum(time <= (n - 1) / task["data"]["fps"] + 0.002 for time in times) - 1 for n in steps}
    assert shown[steps[-1]] == len(times) - 1
    assert found == {n: tracked.corners_in(picture(f)) for n, f in shown.items() if f in tracked.visible}
    if "variable" not in tracked.video.name:
        assert shown == {n + 1: n for n in range(len(times))}


def test_a_few_boxes_are_filled_in_as_label_studio_fills_them(tmp_path):
    sequence = [
        {"frame": n, "enabled": n not in (8, 19), "time": n / 30, "rotation": 0}
        | {"x": n * n / 9, "y": 40 - n, "width": 10 + n, "height": 20}
        for n in (3, 8, 12, 15, 19)
    ]
    value = {"framesCount": 20, "duration": 20 / 30, "labels": ["blue"], "sequence": sequence}
    result = [{"id": "a", "type": "videorectangle", "value": value}]
    (tmp_path / "a.json").write_text(json.dumps([{"data": {}, "annotations": [{"result": result}]}]))
    ours = read_track(tmp_path / "a.json", [picture(n) for n in range(20)])
    (theirs,) = video.extract_key_frames(result)
    assert {r.frame + 1: r.box for r in ours if r.present} == {
        p["frame"]: pytest.approx((p["x"] * 1.6, p["y"] * 0.96, p["width"] * 1.6, p["height"] * 0.96))
        for p in theirs["value"]["sequence"]
    }
