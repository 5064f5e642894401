"""`detmetrics score`, on tables as people save them."""

import json
import subprocess
import sys

import pytest

from detmetrics import InputError, InputWarning
from detmetrics.cli import main
from detmetrics.formats.score_tables import headings
from detmetrics.general import classification, clustering, regression, score_table
from tests.support.scenes import SAMPLE

BINARY = str(SAMPLE / "tables" / "binary.csv")


@pytest.fixture
def score(write):
    def run(text, task="classification", **options):
        return score_table(write(text.encode(), "table.csv"), task, **options)

    return run


@pytest.mark.parametrize(
    "text",
    [
        "true,predicted,score\n1,1,0.9\n0,1,0.6\n1,0,0.4\n0,0,0.1\n",
        "\ufeffTrue vs predicted\r\n\r\nY_True;Y_Pred;Prob\r\n1,0;1;0,9\r\n;;\r\n0; 1;0,6\r\n"
        "1;0;0,4\r\n0;0,00;0,1",
        "id\tlabel\tprediction\tscore\na\tTRUE\t1\t.9\nb\tfalse\tTrue\t.6\nc\ttrue\t0.0\t.4\n"
        "d\tFALSE\t0\t.1\n",
        "actual,prob_yes,prob_no\nYes,.9,.1\nNo,.6,.4\nyes,.4,.6\nno,.1,.9\n",
    ],
)
def test_spellings_of_one_table(score, text):
    expected = classification([1, 0, 1, 0], [1, 1, 0, 0], [0.9, 0.6, 0.4, 0.1])
    assert score(text).metrics == expected.metrics


def test_columns_of_classes_are_joined_by_name(score):
    assert score("true,p_猫,p_犬\n犬,.2,.8\n猫,.7,.3\n", scores="p").metrics["accuracy"] == 1
    assert score("TRUE,SCORE_É,SCORE_B\né,.8,.2\nb,.3,.7\ne\u0301,1,0\n").classes == ["é", "b"]
    result = score("true_a,true_b,pred_b,pred_a\n1,0,no,yes\n0,1,TRUE,0\n")
    assert (result.task, result.metrics["accuracy"]) == ("multilabel", 1)


def test_a_confidence_beside_many_classes_is_not_used(score):
    result = score("true,pred,score\na,a,.9\nb,b,.8\nc,c,.7\n")
    assert "'score' is not used" in result.findings[0].message


def test_a_threshold_replaces_the_predictions(score):
    assert score("true,pred,score\n1,0,.3\n0,0,.1\n", threshold=0.2).metrics["accuracy"] == 1


def test_other_tasks(score):
    text = "a;b;x\n1;1;0,5\n2;1;1,5\n3;2;4\n3;2;5\n"
    expected = regression([1, 2, 3, 3], [0.5, 1.5, 4, 5]).metrics
    assert score(text, "regression", truth="A", predicted="x").metrics == expected
    expected = clustering(None, [1, 1, 2, 2], [0.5, 1.5, 4, 5]).metrics
    assert score(text, "clustering", predicted="b", features=["x"]).metrics == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header has a column"),
        ("true,guess\n1,1\n", "found 'true', 'guess'.*--predicted"),
        ("label,target,pred\n1,1,1\n", "'label', 'target' have the same role"),
        ("true,pred_a,pred_b\n1,1,1\n", "'pred_a', 'pred_b' may hold"),
        ("true,pred\na,a\n\n,b\n", "line 4: 'true' is '': the label is missing"),
        ("true,pred\n1,0.7\n", "line 2: 'pred' is '0.7'.*--scores"),
        ("true,score\n1,nan\n", "line 2: 'score' is 'nan'"),
        ("true,score\n1,0,5\n", "line 2 has 3 cells"),
        ("true,score_a,score_b\n0,.1,.9\n", "line 2: 'true' is '0': not among"),
        ("true_a,true_b,pred_a,pred_c\n1,0,1,0\n", "a column for each of 'a', 'b'"),
        ("true_a,true_b,pred_a,pred_b\n1,2,1,0\n", "line 2: 'true_b' is '2'"),
        ("true,score\na,.1\nb,.2\n", "--positive"),
    ],
)
def test_refusals(score, text, message):
    with pytest.raises(InputError, match=f"table.csv: .*{message}"):
        score(text)


@pytest.mark.parametrize(("task", "last"), [("regression", "6,7"), ("clustering", "Total,7")])
def test_a_row_of_totals(score, task, last):
    with pytest.raises(InputError, match="line 5 looks like a total"):
        score(f"true,pred\n1,1\n2,2\n3,4\n{last}\n", task)
    assert score(f"true,pred\n{last}\n1,1\n2,2\n3,4\n", task).rows == 4


def test_labels_that_look_alike(score):
    with pytest.warns(InputWarning, match="spellings of one"):
        score("true,pred\n1,1\na,1\nA.,1\n", "clustering")


def test_command(tmp_path, capsys):
    files = ["--csv", str(tmp_path / "a.csv"), "--plot", str(tmp_path / "a.png"), "--curve", "det"]
    options = ["--task", "classification", "--json", "--ci", "--samples", "20", *files]
    assert main(["score", BINARY, *options]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed == score_table(BINARY, "classification", ci=True, samples=20).to_dict()
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "a.csv").read_text().startswith("name,id,support")


@pytest.mark.parametrize("option", [["--beta", "2"], ["--plot", "a.png"], ["--features", "x"]])
def test_options_of_another_task(option, capsys):
    assert main(["score", BINARY, "--task", "regression", *option]) == 2
    assert "not an option of regression" in capsys.readouterr().err


def test_names_cannot_steer_the_terminal(write, capsys):
    path = write(b"true,pred\n\x1b[2J,a\na,a\n", "table.csv")
    assert main(["score", str(path), "--task", "classification"]) == 0
    assert "\x1b" not in "".join(capsys.readouterr())


def test_eval_imports_none_of_this():
    program = (
        "import sys; from detmetrics.cli import main; main(['eval', 'gt.json', 'results_a.json']);"
        "print(*sys.modules)"
    )
    words = set(subprocess.check_output([sys.executable, "-c", program], cwd=SAMPLE).split())
    assert b"detmetrics.cli.eval_command" in words
    assert not words & {b"detmetrics.general", b"sklearn", b"scipy", b"matplotlib"}


def test_a_long_heading_is_not_read_again_for_each_word(write, monkeypatch):
    letters, plain = [], headings._plain
    monkeypatch.setattr(headings, "_plain", lambda text: letters.append(len(text)) or plain(text))
    heading = "a b" * 5000
    path = write(f"true,pred,{heading}\n0,0,1\n1,1,1\n".encode(), "table.csv")
    assert score_table(path, "classification").metrics["accuracy"] == 1
    assert sum(letters) < 20 * len(heading)
