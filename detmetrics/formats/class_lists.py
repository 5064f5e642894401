"""Lists that give names to class numbers: classes.txt, .names, data.yaml or a COCO file."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from detmetrics.findings import bad_option, excerpt, input_error
from detmetrics.formats.annotations import IdColumn, whole_numbers
from detmetrics.formats.coco import inputs
from detmetrics.formats.coco.catalogue import read_class_names
from detmetrics.formats.coco.record_kernels import Needs
from detmetrics.formats.files import list_folder, read_text, read_yaml
from detmetrics.formats.options import ClassNames
from detmetrics.util.audit import Audit
from detmetrics.util.ids import Id
from detmetrics.util.options import option_name

YAML_SUFFIXES = (".yaml", ".yml")
_USUAL_NAME = re.compile(r"classes\.txt|[^.].*\.names|_darknet\.labels|data(set)?\.ya?ml", re.I)
_NUMBERED_LINE = re.compile(r"(\d+)[\s:,;]+(.+)")


class ClassList(NamedTuple):
    source: str
    names: dict[Id, str]  # by class number, from 0
    names_by_id: dict[Id, str] | None = None  # from a COCO file, whose ids may have gaps
    has_keypoints: bool = False


def read_class_list(given: ClassNames) -> ClassList:
    if not isinstance(given, str | os.PathLike):
        if not (names := _by_number(given)):
            raise bad_option(f"class names are a path, a list or a dict, not {excerpt(given)}")
        return ClassList("the list of class names", names)
    path, source = Path(given), os.fspath(given)
    if path.suffix.lower() == ".json":
        lists = inputs.read(path, source, "annotation", Needs(0, 0)).lists or {}
        by_id = read_class_names(source, lists.get("categories"))
        return ClassList(source, dict(enumerate(by_id.values())), by_id)
    settings = read_yaml(path) if path.suffix.lower() in YAML_SUFFIXES else {"names": _lines(path)}
    if not (names := _by_number(settings.get("names"))):
        problem = 'it lists no class names; expected one on each line, or "names" in YAML'
        raise input_error("bad-class-list", f"{source}: {problem}")
    return ClassList(source, names, has_keypoints="kpt_shape" in settings)


def nearby_class_list(folder: Path | None, option: str) -> ClassList | None:
    """The list that lies in a folder of labels or just above it, as YOLO's tools keep it."""
    if folder is None:
        return None
    folder = Path(os.path.abspath(folder))  # noqa: PTH100 (links are not followed)
    in_a_split = "labels" in (part.lower() for part in folder.parts[-2:])
    for place in [folder, *folder.parents][: 3 if in_a_split else 2]:
        if not os.access(place, os.R_OK):
            continue
        paths = [entry.path for entry in list_folder(place) if _USUAL_NAME.fullmatch(entry.name)]
        lists = [read_class_list(path) for path in sorted(paths)]
        for other in lists[1:]:
            if other.names != lists[0].names:
                problem = f"it lists other classes than {other.source}; choose one with"
                raise input_error(
                    "unclear-classes", f"{lists[0].source}: {problem} {option_name(option)}"
                )
        if lists:
            return max(lists, key=lambda found: found.has_keypoints)
    return None


def check_listed(
    classes: IdColumn, names: dict[Id, str], source: str, option: str, audit: Audit
) -> None:
    audit.flag(
        "unknown-category",
        np.array([key not in names for key in classes.keys], bool)[classes.codes],
        lambda row: (
            f"has the class number {classes.key_of(row)}, which is not among the {len(names)} that "
            f"{source} names; give the right list with {option}"
        ),
    )
    audit.stop_on_errors()


def _lines(path: Path) -> list[str]:
    """The names, without the numbers 0, 1, 2 and so on if the lines start with those."""
    lines = [line.strip() for line in read_text(path).splitlines() if line.strip()]
    numbered = [found for line in lines if (found := _NUMBERED_LINE.fullmatch(line))]
    if [found[1] for found in numbered] == [str(number) for number in range(len(lines))]:
        return [found[2] for found in numbered]
    return lines


def _by_number(names: Any) -> dict[Id, str] | None:
    if isinstance(names, Sequence) and not isinstance(names, str):
        names = dict(enumerate(names))
    if not isinstance(names, Mapping) or not all(isinstance(n, str) for n in names.values()):
        return None
    numbers = whole_numbers(list(names))
    return dict(zip(numbers, map(str.strip, names.values()), strict=True)) if numbers else None
