"""For the commands that take both detections and label maps: which of the two they were given."""

import argparse
import re
from collections.abc import Callable
from typing import Any

from detmetrics.api.detection import evaluate
from detmetrics.cli import detection_options, label_map_options
from detmetrics.cli.arguments import call
from detmetrics.findings import bad_option
from detmetrics.formats.source.places import files_under, is_folder

DETECTION, LABEL_MAPS = "detection", "segmentation"
OPTIONS: dict[str, Callable[[argparse.ArgumentParser], None]] = {
    DETECTION: detection_options.add_options,
    LABEL_MAPS: label_map_options.add_options,
}
GT_HELP = "labels as for eval, or a folder of label maps as for miou"
_TEXT_FILE = re.compile(r"\.(txt|csv|json)$", re.I)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--task", choices=OPTIONS, help="default: recognised from the files")
    for add_own in OPTIONS.values():
        add_own(parser)


def score(options: argparse.Namespace, predictions: str, *shared: str) -> Any:
    """`shared` names further options that the command takes for either task."""
    task = options.task or _recognise(options.gt, predictions)
    defaults = {name: _defaults(add_own) for name, add_own in OPTIONS.items()}
    allowed = {*defaults.pop(task), *shared}
    for name, default in defaults.popitem()[1].items():
        if name not in allowed and getattr(options, name) != default:
            raise bad_option(f"{name} does not apply to the task {task}; see --task")
    if task == DETECTION:
        return call(evaluate, options, options.gt, predictions)
    from detmetrics.api.semantic import evaluate_semantic

    return call(evaluate_semantic, options, options.gt, predictions)


def _defaults(add_own: Callable[[argparse.ArgumentParser], None]) -> dict[str, Any]:
    add_own(parser := argparse.ArgumentParser())
    return vars(parser.parse_args([]))


def _recognise(gt: str, predictions: str) -> str:
    """Pictures can lie beside detections, but then so do about as many text files."""
    from detmetrics.formats.images.label_maps import SUFFIXES

    def names(path: str) -> list[str]:
        return files_under(path) if is_folder(path) else [path]

    def pictures(names: list[str]) -> int:
        return sum(name.lower().endswith(SUFFIXES) for name in names)

    predicted = names(predictions)
    texts = sum(map(bool, map(_TEXT_FILE.search, predicted)))
    return LABEL_MAPS if pictures(predicted) > 2 * texts and pictures(names(gt)) else DETECTION
