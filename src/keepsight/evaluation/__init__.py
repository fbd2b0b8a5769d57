"""Running trackers on benchmarks, and scoring them."""

from keepsight.evaluation.absences import write_absence_clips
from keepsight.evaluation.baselines import Baseline
from keepsight.evaluation.compare import Difference, Wins, difference, wins
from keepsight.evaluation.evaluation import Evaluation
from keepsight.evaluation.experiment import IncompleteError, evaluate, evaluate_all, score
from keepsight.evaluation.layouts import load
from keepsight.evaluation.report import write_report
from keepsight.evaluation.run import Run
from keepsight.evaluation.running import run_sequence
from keepsight.evaluation.sequence import Dataset, Sequence
from keepsight.evaluation.specs import tracker_spec
from keepsight.tracking.spec import TrackerSpec

# Other names for the same things
Entry = TrackerSpec
entry = tracker_spec

__all__ = [
    "Baseline",
    "Dataset",
    "Difference",
    "Entry",
    "Evaluation",
    "IncompleteError",
    "Run",
    "Sequence",
    "TrackerSpec",
    "Wins",
    "difference",
    "entry",
    "evaluate",
    "evaluate_all",
    "load",
    "run_sequence",
    "score",
    "tracker_spec",
    "wins",
    "write_absence_clips",
    "write_report",
]
