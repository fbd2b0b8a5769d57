"""Every name, argument and option that the manual of 0.1.0 shows is still there, and is documented."""

import inspect
import pkgutil
import re

import pytest

import keepsight
import keepsight.evaluation
from keepsight.cli.main import main

# Each name under `keepsight`, with its leading arguments in order, and after * those passed by keyword
CALLS = """
Box(x y width height)  Keyframe(frame box * id label)  MultiTracker()  OpenCVTracker.create()
MultiTracker.add(self frame box)  MultiTracker.remove(self id)  MultiTracker.update(self frame)
OpenCVTracker.init(self image boundingBox)  OpenCVTracker.update(self image)
OpenCVTracker.getTrackingScore(self)  Tracker.init(self frame box)  Tracker.update(self frame)
Tracker.correct(self frame box)  Tracker.insight(self)  create(name * preset color threads device model)
track(video box * label at start end keyframes smooth fps color timeout tracker)
batch(jobs folder * format smooth fps overwrite workers scheduler tracker)
export(results video path format * overwrite)  render(results video path * overwrite)
plot(results video path * overwrite)  doubtful_spans(results)  read_keyframes(path)
write_keyframes(path keyframes)  open_source(source)  open_video(source)
tracking.spans.spans(keyframes stop)  tracking.sweep.track_span(video span * tracker)
evaluation.load(path * subset truth)  evaluation.entry(name)  evaluation.Entry(name make key)
evaluation.evaluate_all(trackers dataset * sequences protocol output reuse workers scheduler progress)
evaluation.evaluate(tracker dataset)  evaluation.score(folder dataset)
evaluation.run_sequence(tracker sequence)  evaluation.difference(first second)
evaluation.write_report(evaluations folder)  evaluation.Dataset(name sequences)
evaluation.Dataset.only(self names)  evaluation.Dataset.decoded(self)
evaluation.Sequence(name truth frames)  evaluation.Sequence.with_frames(self frames)
evaluation.Evaluation.overlaps(self name)  evaluation.Evaluation.calibration(self)
evaluation.Evaluation.summary(self)  evaluation.got10k_adapter.Got10kTracker(name * origin)
"""
ATTRIBUTES = {
    "Box": "center size corners area",
    "Result": "box confidence present",
    "TrackResult": "box confidence present frame time id label keyframe",
    "MultiTracker": "ids __getitem__",
    "result.Insight": "maps parts shape",
    "result.Heatmap": "values region",
    "video.Video": "frame frames frames_backwards index_at size rate dropped __len__",
    "video.VideoFrame": "index time picture damaged",
    "jobs.batch.JobReport": "line output summary error",
    "evaluation": "Run IncompleteError",
    "evaluation.Evaluation": "figures by_sequence by_attribute curves runs left_out",
}
TRACKER = "tracker preset set model device"
OPTIONS = {
    "track": "box label at start end keyframes output format smooth render insight plot fps timeout "
    f"overwrite {TRACKER}",
    "frame": "at box output no-grid overwrite",
    "batch": f"output format smooth fps workers scheduler overwrite {TRACKER}",
    "ui": f"keyframes no-browser port fps {TRACKER}",
    "eval": "truth subset sequences protocol results nano output fresh workers scheduler speed json details "
    f"report overwrite {TRACKER}",
    "train": "output backbone only seed set device overwrite",
}


def named(name):
    return pkgutil.resolve_name(f"keepsight.{name}")


@pytest.mark.parametrize(("name", "arguments"), re.findall(r"([\w.]+)\((.*?)\)", CALLS))
def test_a_call_of_that_release_still_fits(name, arguments):
    leading, _, keywords = (part.split() for part in arguments.partition("*"))
    signature = inspect.signature(named(name))
    assert list(signature.parameters)[: len(leading)] == leading
    assert set(keywords) <= set(signature.parameters)
    signature.bind(*leading, **dict.fromkeys(keywords))  # nothing new is required


@pytest.mark.parametrize("name", ATTRIBUTES)
def test_its_attributes_are_there(name):
    owner = named(name)
    declared = {field for kind in getattr(owner, "__mro__", ()) for field in inspect.get_annotations(kind)}
    assert set(ATTRIBUTES[name].split()) - declared - set(dir(owner)) == set()


@pytest.mark.parametrize("command", OPTIONS)
def test_its_options_are_there(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    offered = re.findall(r"^  (?:-\w(?: \w+)?, )?--([\w-]+)", capsys.readouterr().out, re.MULTILINE)
    assert set(OPTIONS[command].split()) - set(offered) == set()


@pytest.mark.parametrize("package", [keepsight, keepsight.evaluation])
def test_every_exported_name_and_its_methods_have_a_docstring(package):
    bare = []
    for name in package.__all__:
        value = getattr(package, name)
        methods = inspect.getmembers(value, inspect.isfunction) if inspect.isclass(value) else []
        bare += [f"{name}.{key}" for key, method in methods if key[0] != "_" and not inspect.getdoc(method)]
        bare += [name] if (value.__doc__ or f"{name}(").startswith(f"{name}(") else []  # a dataclass's own
    assert bare == []
