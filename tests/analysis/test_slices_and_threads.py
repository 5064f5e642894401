"""What analyses take from the result that they are given."""

import csv
import io

import pytest

import detmetrics
from detmetrics.detection import at_iou
from detmetrics.util import threads
from tests.support.scenes import SAMPLE

GT, A = SAMPLE / "gt.json", SAMPLE / "results_a.json"


def test_the_csv_of_slices_has_the_slices():
    halves = {number: "early" if number <= 12 else "late" for number in range(1, 25)}
    text = detmetrics.slices(detmetrics.evaluate(GT, A), halves).to_csv()
    saved = {row["name"]: float(row["AP"]) for row in csv.DictReader(io.StringIO(text))}
    alone = {"early": range(1, 13), "late": range(13, 25)}
    expected = {
        n: detmetrics.evaluate(GT, A, only_images=ids).metrics["AP"] for n, ids in alone.items()
    }
    assert saved == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("count", [1, 5])
def test_a_result_given_by_keyword_keeps_its_threads(count, monkeypatch):
    result, seen, run = detmetrics.evaluate(GT, A, threads=count), [], threads.run
    monkeypatch.setattr(
        threads, "run", lambda *given: seen.append(threads.thread_count()) or run(*given)
    )
    detmetrics.error_breakdown(result=result)
    assert set(seen) == {count}


def test_a_report_lists_the_matches_once(tmp_path, monkeypatch):
    result, made, make = detmetrics.evaluate(GT, A), [], at_iou.MatchesAtIou.__init__
    monkeypatch.setattr(at_iou.MatchesAtIou, "__init__", lambda *given: made.append(make(*given)))
    detmetrics.write_report(result, tmp_path / "report.html", images=SAMPLE / "images")
    assert len(made) == 1
