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
from detmetrics.formats.coco.catalogue import entries_by_id, read_class_names
from detmetrics.formats.coco.record_kernels import Needs
from detmetrics.formats.coco_classes import BUILT_IN
from detmetrics.formats.csv_tables import read_table
from detmetrics.formats.options import ClassNames
from detmetrics.formats.source.files import read_text, read_yaml, suffix_of
from detmetrics.formats.source.places import in_archive, is_file, is_folder, list_folder
from detmetrics.formats.source.refusals import refusing
from detmetrics.util.audit import Audit
from detmetrics.util.ids import Id
from detmetrics.util.options import option_name

PERSON_POINTS, MAX_KEYPOINT_NUMBERS = 17, 1 << 16
YAML_SUFFIXES = (".yaml", ".yml")
_USUAL_NAME = re.compile(r"_?classes\.txt|[^.].*\.names|_darknet\.labels|data(set)?\.ya?ml", re.I)
_REMARK = re.compile(r"#\D.*|//.+|.+:|__ignore__")  # LabelMe's lists have the last as number -1
COLUMNS = {
    "number": ("pixelvalue", "classid", "labelid", "categoryid", "id", "index", "value", "number"),
    "name": ("classname", "labelname", "categoryname", "name", "class", "label", "category"),
}


class ClassList(NamedTuple):
    source: str
    names: dict[Id, str]  # by class number
    names_by_id: dict[Id, str] | None = None  # from a COCO file, whose ids may have gaps
    keypoint_numbers: int = 0  # of each pose, by a data YAML's kpt_shape
    starts_with_parent: bool = False  # Roboflow's COCO files do, and its other formats do not

    def without_parent(self) -> "ClassList":
        names: dict[Id, str] = dict(enumerate(list(self.names.values())[1:]))
        return ClassList(f"{self.source} without its parent category", names)


def read_class_list(given: ClassNames) -> ClassList:
    if not isinstance(given, str | os.PathLike):
        if not (names := _by_number(given)):
            raise bad_option(f"class names are a path, a list or a dict, not {excerpt(given)}")
        return ClassList("the list of class names", names)
    path, source = Path(given), os.fspath(given)
    if source.lower() in BUILT_IN and not is_file(path):
        names = dict(BUILT_IN[source.lower()])
        return ClassList(source, names, None if 0 in names else names)
    if suffix_of(path.name) == ".json":
        return _from_coco(path, source)
    settings = read_yaml(path) if _is_yaml(path) else {"names": _from_text(path)}
    if not (names := _by_number(settings.get("names"))):
        problem = 'it lists no class names; expected one on each line, or "names" in YAML'
        raise input_error("bad-class-list", f"{source}: {problem}")
    return ClassList(source, names, keypoint_numbers=_keypoint_numbers(source, settings))


def declared_classes(path: Path) -> ClassList | None:
    """A data YAML need not have any."""
    return None if _is_yaml(path) and "names" not in read_yaml(path) else read_class_list(path)


def declared_keypoint_numbers(*sources: Any) -> int:
    """By the first of these that is a YAML file with a kpt_shape."""
    counts = (_keypoint_numbers(str(path), read_yaml(path)) for path in _yaml_files(sources))
    return next(filter(None, counts), 0)


def declared_sigmas(*sources: Any) -> list[float] | None:
    """As Ultralytics takes them: kpt_oks_sigmas, or for other than COCO's 17 points all alike."""
    for path in _yaml_files(sources):
        if sigmas := (settings := read_yaml(path)).get("kpt_oks_sigmas"):
            with refusing(f"{path}: kpt_oks_sigmas", (TypeError, ValueError)):
                return list(map(float, sigmas))
        if 0 < _keypoint_numbers(str(path), settings) < MAX_KEYPOINT_NUMBERS:
            count = int(float(settings["kpt_shape"][0]))
            return None if count == PERSON_POINTS else [1 / count] * count
    return None


def _yaml_files(sources: Sequence[Any]) -> list[Path]:
    return list(
        filter(_is_yaml, (Path(each) for each in sources if isinstance(each, str | os.PathLike)))
    )


def nearby_class_list(folder: Path | None, option: str) -> ClassList | None:
    """The list that lies in a folder of labels or just above it, as YOLO's tools keep it."""
    if folder is None:
        return None
    last_parts = os.path.abspath(folder).lower().split(os.sep)[-2:]  # noqa: PTH100, PTH206
    for steps in range(3 if "labels" in last_parts else 2):
        place = Path(os.path.normpath(folder.joinpath(*[".."] * steps)))  # links are not followed
        if not is_folder(place) or not (in_archive(place) or os.access(place, os.R_OK)):
            continue
        paths = [place / name for name in list_folder(place)[1] if _USUAL_NAME.fullmatch(name)]
        lists = list(filter(None, map(declared_classes, paths)))
        for other in lists[1:]:
            if other.names != lists[0].names:
                problem = f"it lists other classes than {other.source}; choose one with"
                raise input_error(
                    "unclear-classes", f"{lists[0].source}: {problem} {option_name(option)}"
                )
        if lists:
            return max(lists, key=lambda found: found.keypoint_numbers)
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


def _is_yaml(path: Path) -> bool:
    return suffix_of(path.name) in YAML_SUFFIXES


def _keypoint_numbers(source: str, settings: dict[str, Any]) -> int:
    if (shape := settings.get("kpt_shape")) is None:
        return 0
    if not (isinstance(shape, list) and len(shape) == 2 and (sides := whole_numbers(shape))):
        problem = (
            f"kpt_shape is {excerpt(shape)}; expected the points and their numbers, as [17, 3]"
        )
        raise input_error("bad-class-list", f"{source}: {problem}")
    return int(sides[0]) * int(sides[1])


def _from_coco(path: Path, source: str) -> ClassList:
    categories = (inputs.read(path, source, "annotation", Needs(0, 0)).lists or {}).get(
        "categories"
    )
    by_id, entries = read_class_names(source, categories), entries_by_id(categories)
    first, *others = by_id
    parents = [str(entries[id_].get("supercategory")) for id_ in by_id]
    has_parent = parents == ["none", *[by_id[first]] * len(others)] and bool(others)
    return ClassList(source, dict(enumerate(by_id.values())), by_id, starts_with_parent=has_parent)


def _from_text(path: Path) -> list[str] | dict[str, str]:
    """A table with a header, or a name on each line, perhaps after its number."""
    is_table = path.suffix.lower() in (".csv", ".tsv")
    needed = {"name"} if is_table else set(COLUMNS)
    table = read_table(path, COLUMNS, needed.issubset, delimiters=",;\t|")
    # Further down a plain list, "label" is a class and no heading.
    if table and (len(table.header) > 1 or table.lines[:1] in ([], [2])):
        names = table.cells["name"]
        return (
            dict(zip(table.cells["number"], names, strict=True)) if len(table.cells) > 1 else names
        )
    lines = [line.strip() for line in read_text(path).splitlines() if line.strip()]
    lines = [line for line in lines if not _REMARK.fullmatch(line)] or lines
    # Without punctuation, "1 star" may be a name. A title can come before a 0.
    return _numbered(lines, 0) or _numbered(lines[1:], 0) or _numbered(lines, 1, ":,;=\t") or lines


def _numbered(lines: list[str], first: int, marks: str = ":,;=\t ") -> dict[str, str]:
    """The names by number, if the lines start with numbers that count up from `first`."""
    found = (re.fullmatch(rf"({n}) *[{marks}]+(.+)", line) for n, line in enumerate(lines, first))
    names = {each[1]: each[2] for each in found if each}
    return names if len(names) == len(lines) else {}


def _by_number(names: Any) -> dict[Id, str] | None:
    if isinstance(names, Sequence) and not isinstance(names, str):
        names = dict(enumerate(names))
    if not isinstance(names, Mapping) or not all(isinstance(n, str) for n in names.values()):
        return None
    numbers = whole_numbers(list(names))
    return dict(zip(numbers, map(str.strip, names.values()), strict=True)) if numbers else None
