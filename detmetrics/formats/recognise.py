"""Choosing among the formats other than COCO by content, unless one is forced."""

import importlib
import itertools
from dataclasses import replace
from pathlib import Path
from typing import Any

from detmetrics.findings import InputError, bad_option, excerpt, finding, input_error, listing
from detmetrics.formats.annotations import NO_SCORES
from detmetrics.formats.options import ReadOptions
from detmetrics.formats.shapes.folders import FILES_SAMPLED, LabelFiles, find_label_files
from detmetrics.formats.shapes.lines import Expectations, LabelSource
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.formats.source.files import read_head, suffix_of
from detmetrics.formats.source.places import files_under
from detmetrics.formats.table import (
    FORMATS,
    GT,
    JSON,
    PREDICTIONS,
    TABLE,
    TEXT,
    XML,
    json_format,
    keys_in,
    looks_like_coco,
    what_is_read,
)
from detmetrics.geometry.box_formats import MEANINGS
from detmetrics.util.input_records import InputRecord, leaving_out
from detmetrics.util.memory import collector_paused

LAYOUT_OPTIONS = {  # and the part of the layout that each gives
    GT: {"gt_box_format": "box_format"},
    PREDICTIONS: {"pred_box_format": "box_format", "score_place": "score"},
}


def read_shapes(
    labels: Path | LabelFiles, side: str, options: ReadOptions, expected: Expectations
) -> list[ParsedShapes] | Path:
    """A folder may turn out to hold a single COCO file, whose path is then returned."""
    forced = getattr(options, side)
    files = (
        find_label_files(labels, forced_kind(forced), side) if isinstance(labels, Path) else labels
    )
    if not files.names and (side == GT or files_under(files.folder)):
        raise _no_label_files(files.folder, side)
    if not forced and len(files.names) == 1 and looks_like_coco(files.path(0)):
        return files.only_path()
    source = LabelSource(files, bool(forced), side == PREDICTIONS, expected, options.split)
    for name in [forced] if forced else _candidates(source, side):
        reader = importlib.import_module(f"detmetrics.formats.readers.{FORMATS[name].module}")
        with collector_paused():
            readings = reader.read(source)
        if readings:
            readings = _as_told(readings, side, options)
            return [_labelled(each, name, source) for each in readings]
    raise _unknown(source, side)


def forced_kind(forced: str | None) -> str | None:
    return FORMATS[forced].kinds[0] if forced else None


def _as_told(readings: list[ParsedShapes], side: str, options: ReadOptions) -> list[ParsedShapes]:
    """Those with the box format and the place of the score that the user gave."""
    for option, part in LAYOUT_OPTIONS[side].items():
        is_prescribed = part == "score" and options.pred_format == "txt"
        given: Any = getattr(options, option) or ("first" if is_prescribed else None)
        if given is None:
            continue
        first = readings[0]
        usual = {each.layout._replace(**{part: given}) for each in readings if each.usual}
        readings = [
            replace(each, usual=each.usual or each.layout in usual)
            for each in readings
            if each.layout.allows(part, given)
        ]
        if not readings:
            own = getattr(first.layout, part)
            problem = (
                f"the boxes of {first.source} are {MEANINGS[own]}"
                if own in MEANINGS
                else f"{first.source} has it {own}"
            )
            raise bad_option(f"{option} is {given}, but {problem}")
    return readings


def _labelled(shapes: ParsedShapes, name: str, source: LabelSource) -> ParsedShapes:
    unit = "fractions" if shapes.relative else "pixels"
    regions, _, more = str(shapes.layout).partition(",")
    layout = f"{regions} in {unit},{more}".rstrip(",")
    record: InputRecord = {"source": shapes.source, "format": name, "layout": layout}
    record = leaving_out(record | shapes.record, files=source.files.passed_over)
    findings = [*source.files.findings, *shapes.findings]
    if (own := FORMATS[name]).protocol and not source.scored:
        message = (
            f"{own.title}'s own protocol is not applied, so its numbers differ: it {own.protocol}"
        )
        findings.append(finding("other-protocol", f"{shapes.source}: {message}"))
    return replace(shapes, findings=findings, record=record)


def _candidates(source: LabelSource, side: str) -> list[str]:
    kind = _kind(source)
    names = [name for name, each in FORMATS.items() if side in each.sides and kind in each.kinds]
    if kind != JSON:
        return names
    own = _json_format(source)
    return [name for name in names if name == own]


def _json_format(source: LabelSource) -> str | None:
    """Of the first file that has one. Its reader then names any file that is not like it."""
    files = source.files
    others = (read_head(files.path(at)) for at in range(1, min(len(files.names), FILES_SAMPLED)))
    found = map(json_format, itertools.chain([source.head], others))
    return next((name for name in found if name in FORMATS), json_format(source.head))


def _kind(source: LabelSource) -> str:
    """The one that the files' names say, or for a single file the one that its content does."""
    first = source.head[:1] if len(source.files.names) == 1 else ""
    return {"<": XML, "[": JSON, "{": JSON}.get(first, source.files.kind or TEXT)


def _no_label_files(folder: Path, side: str) -> InputError:
    suffixes = sorted(set(map(suffix_of, files_under(folder))) - {""})
    held = f", only {listing(suffixes)} files" if suffixes else ""
    advice = "Ultralytics saves them with save_json=True, or save_txt=True and save_conf=True"
    held += " (for label maps, use `detmetrics miou`)" if ".png" in suffixes and side == GT else ""
    if side == GT:
        return input_error(
            "unknown-format", f"{folder}: it holds no label files{held}. {what_is_read(GT)}"
        )
    return input_error("unknown-format", f"{folder}: it holds no predictions{held}; {advice}")


def _unknown(source: LabelSource, side: str) -> InputError:
    files, kind = source.files, _kind(source)
    name = _json_format(source) if kind == JSON else None
    if side == PREDICTIONS and (kind == XML or name in FORMATS):
        tool = FORMATS[name].title if name else "an annotation tool"
        return input_error(
            "no-scores", f"{files.source}: {tool}'s {kind} gives no score{NO_SCORES}"
        )
    if name == "coco":
        found = f"it holds {listing(files.names)}; give one COCO file itself"
        return input_error("unknown-format", f"{files.source}: {found}")
    if not source.head and len(files.names) == 1:
        return input_error("unknown-format", f"{files.source}: the file is empty")
    if name:
        found = f"it has the predictions of {FORMATS[name].title}, and no labels"
    elif kind == JSON:
        found = f"JSON with the keys {listing(keys_in(source.head))} is in no known format"
    elif kind == TABLE or len(files.names) == 1:
        first_line = source.head.partition("\n")[0].strip()
        found = f"it starts with {excerpt(first_line)}, which is in no known format"
    else:
        lines = source.lines
        found = f"{lines.name(0)} is {excerpt(lines.texts[0])}, which is in no known format"
    return input_error("unknown-format", f"{files.source}: {found}. {what_is_read(side)}")
