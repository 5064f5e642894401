"""The folders that Ultralytics, YOLOv5, Detectron2 and mmdetection leave behind after a run."""

import contextlib
from pathlib import Path

from detmetrics.findings import InputError, input_error, listing
from detmetrics.formats.data_sets.declarations import SPLIT_KEYS
from detmetrics.formats.data_sets.roots import label_folders, unwrapped
from detmetrics.formats.shapes.folders import holds_labels
from detmetrics.formats.source.files import read_head, read_yaml, suffix_of
from detmetrics.formats.source.places import is_folder, list_folder
from detmetrics.formats.split_names import named_split
from detmetrics.formats.table import JSON, TEXT, json_format, keys_in
from detmetrics.geometry.iou_types import Geometry
from detmetrics.geometry.masks import Masks
from detmetrics.geometry.poses import Poses
from detmetrics.util.options import option_name

MOST_JSON_FILES = 50  # beyond which they are one for each image
# What mmdetection's names of them hold, in place of ".bbox."
KINDS_OF_RESULTS: dict[type[Geometry], str] = {Masks: ".segm.", Poses: ".keypoints."}


def split_of_run(predictions: Path) -> str | None:
    """What args.yaml says, which training with Ultralytics leaves beside its predictions."""
    is_inside = not is_folder(predictions) or predictions.name == "labels"
    settings = (predictions.parent if is_inside else predictions) / "args.yaml"
    with contextlib.suppress(InputError):  # it merely lies nearby
        return SPLIT_KEYS.get(str(read_yaml(settings).get("split")))
    return None


def results_of_run(run: Path, geometry: type[Geometry]) -> Path | None:
    """Its COCO results, among logs, plots, weights and copies of the labels."""
    if not is_folder(run) or holds_labels(run := unwrapped(run), TEXT):
        return None
    folders = [run, *(run / name for name in list_folder(run)[0] if name == "inference")]
    files = [folder / name for folder in folders for name in list_folder(folder)[1]]
    files = [path for path in files if suffix_of(path.name) == JSON]
    found = list(filter(_holds_results, files)) if len(files) <= MOST_JSON_FILES else []
    found = [
        path for path in found if KINDS_OF_RESULTS.get(geometry, ".bbox.") in path.name
    ] or found
    if len(found) > 1:
        problem = f"it holds the results {listing([str(path.relative_to(run)) for path in found])}"
        advice = "give one of them, or all of them if each is one worker's share"
        raise input_error("unknown-format", f"{run}: {problem}; {advice}")
    return next(iter(found), None)


def _holds_results(path: Path) -> bool:
    head = read_head(path)
    return head.startswith("[") and json_format(head) == "coco" and "image_id" in keys_in(head)


def predictions_folder(folder: Path, kind: str | None, split: str | None) -> Path:
    """`split` matters only if the predictions are kept by split too."""
    found = label_folders(root := unwrapped(folder), kind)
    if len(found) == 1:
        shares = (root / name / "labels" for name in list_folder(root)[0])
        is_whole = found == {"": root} or any(
            share not in found.values() and is_folder(share) for share in shares
        )
        return folder if is_whole else next(iter(found.values()))
    if split is None:
        advice = f"give one of them, or name it with {option_name('split')}"
        raise input_error("unknown-format", f"{folder}: it holds {listing(list(found))}; {advice}")
    return found[named_split(split, found, str(folder))]
