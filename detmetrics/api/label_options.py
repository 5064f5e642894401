"""From the options on label maps to their settings, with every file read."""

import contextlib
import math
import operator
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, TypedDict

from detmetrics.findings import bad_option, excerpt
from detmetrics.formats.class_lists import read_class_list
from detmetrics.formats.colour_tables import Colours, read_colours
from detmetrics.formats.options import ClassNames
from detmetrics.semantic.means import chosen_classes
from detmetrics.semantic.presets import FROM_ZERO, PRESETS, Category, Numbering
from detmetrics.semantic.settings import MAX_CLASSES, LabelSettings
from detmetrics.util.colours import packed
from detmetrics.util.ids import Id, as_id
from detmetrics.util.names import find_classes, loose_class
from detmetrics.util.options import check_choice

AUTO = "auto"
Ignore = int | str | Iterable[int | str] | None


class LabelOptions(TypedDict, total=False):
    ignore: Ignore
    preset: str | None
    classes: ClassNames | None
    colors: Colours | None
    reduce_zero_label: bool
    gt_remap: Mapping[int, int] | None
    pred_remap: Mapping[int, int] | None
    pred_offset: int
    threshold: float | None
    resize: bool
    only_classes: Id | Iterable[Id] | None
    boundary: bool


def make_settings(
    num_classes: int | None = None,
    *,
    ignore: Ignore = AUTO,
    preset: str | None = None,
    classes: ClassNames | None = None,
    colors: Colours | None = None,
    reduce_zero_label: bool = False,
    gt_remap: Mapping[int, int] | None = None,
    pred_remap: Mapping[int, int] | None = None,
    pred_offset: int = 0,
    threshold: float | None = None,
    resize: bool = False,
    only_classes: Id | Iterable[Id] | None = None,
    boundary: bool = False,
) -> LabelSettings:
    names: dict[Any, str] = {}
    colours: dict[int, int] = {}
    numberings: tuple[Numbering, ...] = (FROM_ZERO,)
    source = ""  # of the names
    if preset is not None:
        check_choice("preset", preset, PRESETS)
        names = dict(enumerate(PRESETS[preset].names))
        colours = {packed(rgb): label for rgb, label in PRESETS[preset].colours.items()}
        numberings, source = PRESETS[preset].numberings, f"the preset {preset}"
    if colors is not None:
        colours, own_names = read_colours(colors)
        names, source = names or own_names, source or "the colour table"
    if classes is not None:
        source, names = read_class_list(classes)[:2]
        if list(names) == [0] and num_classes != 1:  # the one class of binary masks
            names = {0: "background", 1: names[0]}
    ignored_values, ignored_by_name = _ignored(ignore, names)
    if num_classes is None and names:
        num_classes = max((label for label in names if label != 255 or 254 in names), default=0) + 1
    if num_classes is not None and not 1 <= _integer("num_classes", num_classes) <= MAX_CLASSES:
        raise bad_option(f"num_classes is {num_classes}; the limit is 1 to {MAX_CLASSES:,}")
    if threshold is not None:
        if not isinstance(threshold, Real) or not math.isfinite(threshold):
            raise bad_option(f"threshold is {excerpt(threshold)}; give a number such as 0.5")
        if (num_classes or 2) > 2:
            raise bad_option(f"a threshold makes two classes, not {num_classes}")
    return LabelSettings(
        num_classes=num_classes,
        names=names,
        names_source=source,
        ignore=ignored_values,
        ignored_by_name=ignored_by_name,
        colours=colours,
        numberings=numberings,
        gt_remap=_remap("gt_remap", gt_remap),
        pred_remap=_remap("pred_remap", pred_remap),
        reduce_zero_label=bool(reduce_zero_label),
        pred_offset=_integer("pred_offset", pred_offset),
        threshold=threshold,
        resize=bool(resize),
        only_classes=_only_classes(only_classes, names, num_classes),
        categories=_categories(preset, names, num_classes),
        boundary=bool(boundary),
    )


def _only_classes(given: Any, names: dict[int, str], count: int | None) -> frozenset[Id] | None:
    """As labels if the classes are known already, so that a mistake shows before any counting."""
    if given is None:
        return None
    listed = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    keys = [key for key in map(as_id, listed) if key is not None]
    is_negative = any(str(key).startswith("-") for key in keys)  # loosely, -1 spells the name "1"
    if not keys or len(keys) < len(listed) or is_negative:
        raise bad_option(f"only_classes is {excerpt(given)}; give ids or names of classes")
    if not count or not (names or count > 2):  # two classes may yet be named by their masks
        return frozenset(keys)
    all_names = [names.get(label, str(label)) for label in range(count)]
    return frozenset(chosen_classes(keys, all_names, frozenset()))


def _categories(
    preset: str | None, names: dict[int, str], count: int | None
) -> tuple[Category, ...]:
    """A preset's, unless other options have replaced its classes."""
    if preset is None or count != len(own := PRESETS[preset].names):
        return ()
    is_same = [loose_class(name) for name in names.values()] == list(map(loose_class, own))
    return PRESETS[preset].categories if is_same else ()


def _ignored(ignore: Ignore, names: dict[int, str]) -> tuple[frozenset[int] | None, frozenset[int]]:
    """Values, or None for the default ones, which names alone leave in force; and classes."""
    if ignore is None:
        return frozenset(), frozenset()
    if isinstance(ignore, str) and ignore == AUTO:
        return None, frozenset()
    values, classes = set(), set()
    for key in [ignore] if isinstance(ignore, str) or not isinstance(ignore, Iterable) else ignore:
        if not isinstance(key, str):
            values.add(_integer("ignore", key))
        elif (place := find_classes([key], list(names.values()))[0]) >= 0:
            classes.add(list(names)[place])
        else:
            raise bad_option(f"ignore is {excerpt(key)}, which is no label and no class's name")
    return None if classes and not values else frozenset(values), frozenset(classes)


def _remap(option: str, given: Mapping[int, int] | None) -> dict[int, int]:
    if not isinstance(given, Mapping | None):
        raise bad_option(f"{option} is {excerpt(given)}; give a dict from old labels to new ones")
    return {_integer(option, old): _integer(option, new) for old, new in (given or {}).items()}


def _integer(option: str, value: Any) -> int:
    with contextlib.suppress(TypeError):
        if abs(number := operator.index(value)) < 2**32:
            return number
    raise bad_option(f"{option} needs integers of up to 32 bits, not {excerpt(value)}")
