"""The rules of docs/architecture.md."""

import ast

import pytest

import detmetrics
from detmetrics.native.store import PACKAGE

LAYERS = [
    ["atomic", "progress"],
    ["native"],
    ["findings", "index_kernels", "memory", "sorting_kernels", "word_kernels"],
    ["export", "merging", "outputs", "threads"],
    ["arrays"],
    ["figures", "geometry", "operating_points", "resampling"],
    ["tables"],
    ["formats"],
    ["diagnosis"],
    ["detection", "masks", "semantic"],
    ["analysis", "checks"],
    ["general", "plots"],
    ["compat", "report"],
    ["cli"],
    ["__init__", "__main__"],
]
HEIGHTS = {name: height for height, names in enumerate(LAYERS) for name in names} | {
    "__version__": -1
}
FILES = sorted(path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py"))


def imports(path):
    """The dotted names that a file imports, as lists."""
    for node in ast.walk(ast.parse((PACKAGE / path).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = node.module.split(".") if isinstance(node, ast.ImportFrom) else []
            yield from (prefix + alias.name.split(".") for alias in node.names)


def test_imports_point_down():
    for path in FILES:
        own = path.parts[0].removesuffix(".py")
        for top, *rest in imports(path):
            if top == "detmetrics" and rest[0] != own:
                assert HEIGHTS[rest[0]] < HEIGHTS[own], f"{path} imports {rest[0]}"


def test_kernels_depend_only_on_sources_in_their_key():
    for path in (path for path in FILES if path.name.endswith("_kernels.py")):
        for name in (name for name in imports(path) if name[0] == "detmetrics"):
            assert name[-2] == "native" or name[-2].endswith("_kernels"), f"{path} imports {name}"


def test_only_the_compiler_imports_numba():
    users = {path.as_posix() for path in FILES for name in imports(path) if name[0] == "numba"}
    assert users == {"native/compiler.py", "native/instructions.py"}


@pytest.mark.parametrize("name", detmetrics.__all__)
def test_public_names(name):
    assert getattr(detmetrics, name).__doc__
    assert ["detmetrics", *detmetrics._HOMES[name].split("."), name] in imports("__init__.py")
