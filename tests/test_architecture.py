"""The rules of docs/architecture.md."""

import ast
import collections

from detmetrics.native.store import PACKAGE
from tests.support.scenes import ROOT

LAYERS = [
    ["__version__", "util.atomic"],
    ["native"],
    ["findings"],
    ["util"],
    ["geometry", "stats"],
    ["results", "tables"],
    ["detection", "formats", "semantic"],
    ["panoptic"],
    ["analysis", "checks"],
    ["general", "plots"],
    ["api"],
    ["compat", "report"],
    ["cli"],
    ["__init__", "__main__"],
]
HEIGHTS = {name: height for height, names in enumerate(LAYERS) for name in names}
FILES = sorted(path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py"))


def parsed(path):
    return ast.parse(path.read_text(encoding="utf-8"))


def imports(path):
    """The dotted names that a file imports, as lists."""
    for node in ast.walk(parsed(path)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = node.module.split(".") if isinstance(node, ast.ImportFrom) else []
            yield from (prefix + alias.name.split(".") for alias in node.names)


def part_of(names):
    return ".".join(names[:2]) if ".".join(names[:2]) in HEIGHTS else names[0]


def test_imports_point_down():
    for path in FILES:
        own = part_of(path.with_suffix("").parts)
        for top, *rest in imports(PACKAGE / path):
            if top == "detmetrics" and part_of(rest) != own:
                assert HEIGHTS[part_of(rest)] < HEIGHTS[own], f"{path} imports {rest}"


def test_only_public_modules_lie_at_the_top():
    loose = {path.stem for path in FILES if len(path.parts) == 1}
    assert loose == {"__init__", "__main__", "findings", "plots", "results", "tables"}


def test_scoring_imports_no_reader():
    for path in FILES:
        if path.parts[0] in ("detection", "semantic", "panoptic"):
            assert not any(name[1:2] == ["formats"] for name in imports(PACKAGE / path)), path


def test_a_class_name_means_one_thing():
    homes = collections.defaultdict(list)
    for path in (path for path in FILES if path.parts[0] != "compat"):  # whose names are given
        for node in parsed(PACKAGE / path).body:
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(path)
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_kernels_depend_only_on_sources_in_their_key():
    for path in (path for path in FILES if path.name.endswith("_kernels.py")):
        for name in (name for name in imports(PACKAGE / path) if name[0] == "detmetrics"):
            assert name[1] == "native" or name[-2].endswith("_kernels"), f"{path} imports {name}"


def test_only_the_compiler_imports_numba():
    users = {p.as_posix() for p in FILES for name in imports(PACKAGE / p) if name[0] == "numba"}
    assert users == {"native/compiler.py", "native/instructions.py"}


def test_tests_do_not_import_each_other():
    for path in (ROOT / "tests").rglob("*.py"):
        assert not [name for name in imports(path) if any(n.startswith("test_") for n in name)]
