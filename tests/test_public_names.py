"""What users import: it is there, it is documented, and it refuses a mistyped option."""

import ast
import dataclasses
import inspect
import re
import subprocess
import sys
import textwrap

import pytest

import detmetrics
from detmetrics import OptionError, compat, general, plots
from detmetrics.api.label_options import LabelOptions, make_settings
from detmetrics.formats.options import GroundTruthOptions, PredictionOptions, ReadOptions
from detmetrics.general.intervals import IntervalOptions, bootstrap_for

PLOTS = [
    name
    for name, value in vars(plots).items()
    if getattr(value, "__module__", "") == plots.__name__
]
PUBLIC = {
    **{name: getattr(detmetrics, name) for name in detmetrics.__all__},
    **{f"general.{name}": getattr(general, name) for name in general.__all__},
    **{f"plots.{name}": getattr(plots, name) for name in PLOTS if not name.startswith("_")},
    **{f"compat.{name}": getattr(compat, name) for name in compat.__all__},
}
CALLABLES = {name: value for name, value in PUBLIC.items() if callable(value)}
WITH_OPTIONS = [
    name
    for name, value in CALLABLES.items()
    if inspect.isfunction(value) and len(inspect.signature(value).parameters) > 1
]
MADE_BY_US = (detmetrics.Result, detmetrics.LoadedGroundTruth, Warning, detmetrics.InputError)


def written_docstring(value):
    """From the source, as a dataclass or a named tuple makes one up."""
    return ast.get_docstring(ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]) or ""


def undocumented(value, names):
    text = written_docstring(value).partition(">>>")[0]
    described = re.findall(r"`(\w+)`", text)
    for heads in re.findall(r"^ +([\w, ]+):", text, re.M):
        described += heads.split(", ")
    return [name for name in names if name not in described]


def arguments_of(function):
    """`**options` may be described as a whole."""
    written = inspect.signature(inspect.unwrap(function)).parameters
    spelled_out = [name for name in inspect.signature(function).parameters if name != "self"]
    if any(p.kind is p.VAR_KEYWORD and not undocumented(function, [n]) for n, p in written.items()):
        return [name for name in spelled_out if name in written]
    return spelled_out


@pytest.mark.parametrize("name", CALLABLES)
def test_arguments_return_value_and_example_are_documented(name):
    value = CALLABLES[name]
    text = written_docstring(value)
    assert ">>>" in text
    if not inspect.isclass(value):
        assert undocumented(value, arguments_of(value)) == []
        gives_nothing = inspect.signature(value).return_annotation is None
        assert gives_nothing or "Returns:" in text or text.startswith("A figure")
    elif issubclass(value, MADE_BY_US):
        fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
        own = [field.name for field in fields if field.name in inspect.get_annotations(value)]
        assert undocumented(value, own) == []
    else:
        assert (
            undocumented(
                value,
                inspect.signature(inspect.unwrap(value.__init__)).parameters.keys()
                - {"self", "args", "kwargs"}
                or value._fields,
            )
            == []
        )


@pytest.mark.parametrize(
    "name", [n for n, v in CALLABLES.items() if inspect.isclass(v) and "compat" not in n]
)
def test_methods_are_documented(name):
    for owner in (each for each in PUBLIC[name].__mro__ if "detmetrics" in each.__module__):
        for key, member in vars(owner).items():
            if inspect.isfunction(member) and not key.startswith("_"):
                assert inspect.getdoc(getattr(PUBLIC[name], key)), key
                assert not member.__doc__ or undocumented(member, arguments_of(member)) == [], key


def test_a_dataclass_without_a_docstring_is_noticed():
    @dataclasses.dataclass
    class Bare:
        size: int

    assert Bare.__doc__
    assert (written_docstring(Bare), undocumented(Bare, ["size"])) == ("", ["size"])


def test_type_checkers_see_every_name():
    imported = {
        (node.module, alias.name)
        for node in ast.walk(ast.parse(inspect.getsource(detmetrics)))
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    assert {(f"detmetrics.{home}", name) for name, home in detmetrics._HOMES.items()} <= imported


def test_modules_need_no_import_of_their_own():
    program = "import detmetrics as d; d.plots.pr_curves, d.general.regression, d.compat.COCO"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("name", "typed", "meant"),
    [
        ("evaluate", "iou_threshold", "iou_thresholds"),
        ("evaluate", "preds", "predictions"),
        ("evaluate", "iou", "iou_type or iou_thresholds"),
        ("evaluate_protocols", "protocol", "protocols"),
        ("load_ground_truth", "gt_class", "gt_classes"),
        ("Evaluator", "maxDets", "max_dets"),
        ("evaluate_semantic", "ignore_index", "ignore"),
        ("SemanticEvaluator", "colours", "colors"),
        ("evaluate_panoptic", "thread", "threads"),
        ("choose_threshold", "precison", "precision"),
        ("check", "sigma", "sigmas"),
        ("general.object_counts", "quantil", "quantile"),
        ("general.score_table", "topk", "top_k"),
    ],
)
def test_a_mistyped_option_is_told_the_nearest(name, typed, meant):
    with pytest.raises(OptionError, match=f"no option '{typed}'; did you mean {meant}\\?"):
        PUBLIC[name](**{typed: 1})


@pytest.mark.parametrize("name", WITH_OPTIONS)
def test_every_function_lists_its_options_and_refuses_others(name):
    assert all(
        p.kind is not p.VAR_KEYWORD for p in inspect.signature(PUBLIC[name]).parameters.values()
    )
    with pytest.raises(OptionError, match="no option 'zzz'; use any of: "):
        PUBLIC[name](zzz=1)


def test_the_signature_shows_the_defaults():
    assert inspect.signature(detmetrics.evaluate).parameters["size_by"].default == "box"
    assert inspect.signature(detmetrics.SemanticEvaluator).parameters["ignore"].default == "auto"


@pytest.mark.parametrize(
    ("declared", "receiver"),
    [
        ((GroundTruthOptions, PredictionOptions), ReadOptions),
        ((LabelOptions,), make_settings),
        ((IntervalOptions,), bootstrap_for),
    ],
)
def test_each_declared_option_has_a_receiver(declared, receiver):
    received = set(inspect.signature(receiver).parameters) - {"num_classes"}
    received -= {"image_set", "hierarchy", "image_labels", "drops_inverted_boxes"}  # `evaluate`'s
    received -= {"needs_labels"}  # `convert`'s
    assert {name for kind in declared for name in kind.__annotations__} == received
