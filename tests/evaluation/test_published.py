"""The scoring against figures that others published."""

import json

import pytest

from keepsight.cli.main import main
from keepsight.evaluation import load, score


@pytest.mark.parametrize(("name", "auc", "precision"), [("ECO", 0.691, 0.910), ("CCOT", 0.671, 0.898)])
def test_all_of_otb100(data, name, auc, precision):
    result = score(data / "published/otb100" / name, data / "published/otb100-groundtruth")
    assert len(result.by_sequence) == 100 and not result.left_out
    assert (result["auc"], result["precision"]) == pytest.approx((auc, precision), abs=0.001)
    assert result.by_attribute["occlusion"]["count"] == 49


def test_otb2013_has_51_targets(data):
    assert len(load(data / "published/otb100-groundtruth", subset="otb2013")) == 51


@pytest.mark.parametrize(
    ("name", "failures", "eao"),
    [("Ocean-online", 25, 0.489), ("NanoTrackV3", 35, 0.449), ("LightTrack", 38, 0.418)],
)
def test_all_of_vot2017(data, name, failures, eao):
    result = score(data / "published/vot2017" / name, data / "published/vot2017-groundtruth")
    assert len(result.by_sequence) == 60 and result["failures"] == failures
    assert result["eao"] == pytest.approx(eao, abs=0.005)


def test_the_command_scores_results_on_local_footage(data, capsys):
    assert main(["eval", str(data / "otb"), "--results", str(data / "published/otb100/ECO"), "--json"]) == 0
    (eco,) = json.loads(capsys.readouterr().out)
    assert (eco["name"], eco["fps"], eco["protocol"], eco["sequences"]) == ("ECO", None, "one-pass", 32)
    assert (eco["auc"], eco["precision"]) == pytest.approx((0.663, 0.892), abs=0.001)


@pytest.mark.parametrize(
    ("folder", "protocol", "count"),
    [
        ("vot2017", "resets", 15),
        ("absences", "long-term", 30),
        ("wild", "long-term", 24),
        ("davis", "one-pass", 30),
        ("uav123_10fps", "one-pass", 4),
        ("got10k", "one-pass", 1),
        ("crowd", "multi-target", 27),
    ],
)
def test_real_layouts(data, folder, protocol, count):
    dataset = load(data / folder)
    assert (dataset.protocol, len(dataset), dataset.broken) == (protocol, count, {})
    assert dataset.recovery_from == (140 if folder == "absences" else None)
