"""Running trackers on benchmarks, and scoring them."""

from keepsight.evaluation.compare import Difference, difference
from keepsight.evaluation.entries import Entry, entry
from keepsight.evaluation.evaluation import Evaluation
from keepsight.evaluation.lab import IncompleteError, evaluate, evaluate_all, score
from keepsight.evaluation.layouts import load
from keepsight.evaluation.peers import Peer
from keepsight.evaluation.report import write_report
from keepsight.evaluation.run import Run
from keepsight.evaluation.running import run_sequence
from keepsight.evaluation.sequence import Dataset, Sequence

__all__ = [
    "Dataset",
    "Difference",
    "Entry",
    "Evaluation",
    "IncompleteError",
    "Peer",
    "Run",
    "Sequence",
    "difference",
    "entry",
    "evaluate",
    "evaluate_all",
    "load",
    "run_sequence",
    "score",
    "write_report",
]
