"""Which protocol gives the number that the user knows, and where even that one cannot."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from detmetrics.detection.result import DetectionResult
from detmetrics.findings import Finding, finding
from detmetrics.formats.csv_tables import plain_heading
from detmetrics.geometry.masks import Masks
from detmetrics.geometry.poses import Poses
from detmetrics.tables import GroundTruth
from detmetrics.util.input_records import BATCHES
from detmetrics.util.options import option_name

MANY_AT_THE_BORDER = 0.1
BORDER = 0.001  # of an image's side


def about_usual_protocol(result: DetectionResult) -> Iterator[Finding]:
    """For files that come from a tool or benchmark with a protocol of its own."""
    if len(result.detections.scores) == 0:
        return
    protocol, labels, found = result.protocol, result.truth.record, result.detections.record
    saved_as = Path(found.get("source", "")).name
    is_run = (
        saved_as == "labels" if found["format"] == "yolo" else saved_as.endswith("predictions.json")
    )
    if protocol.name == "coco" and is_run and result.detections.paired_by_name:
        message = (
            f"these are COCO's metrics; for those that Ultralytics prints, pass "
            f"{option_name('protocol', 'ultralytics')}, or yolov5 for YOLOv5 and releases up to "
            "8.4.36"
        )
        yield finding("other-protocol", message)
    if labels["format"] == "dota" and (protocol.name, result.iou_type) != ("voc07", "obb"):
        message = (
            f"for the number of DOTA's devkit, pass {option_name('iou_type', 'obb')} and "
            f"{option_name('protocol', 'voc07')}; for its v1.5, which counts difficult objects, "
            "also use_ignore_flag=False (--no-use-ignore-flag)"
        )
        yield finding("other-protocol", message)
    has_groups = plain_heading(labels.get("columns", {}).get("crowd", "")) == "isgroupof"
    if has_groups and protocol.crowds != "groups":
        option = option_name("protocol", "openimages")
        yield finding("other-protocol", f"for the Open Images challenge's number, pass {option}")


def about_reference(result: DetectionResult) -> Iterator[Finding]:
    protocol = result.protocol
    of_ultralytics = _unlike_ultralytics(result) if protocol.overlap == "ultralytics" else ()
    of_open_images = _unlike_open_images(result.truth) if protocol.verified_classes else ()
    for message in (*of_ultralytics, *of_open_images):
        yield finding("differs-from-reference", message)


def _unlike_ultralytics(result: DetectionResult) -> Iterator[str]:
    truth = result.truth
    if isinstance(truth.geometry, Masks):
        yield (
            "Ultralytics' rules are applied to the saved masks. Its own figure comes from coarser "
            "masks inside the network, and cannot be had from files"
        )
        return
    if isinstance(truth.geometry, Poses) and (
        count := truth.geometry.unlabelled[~truth.crowd].sum()
    ):
        yield (
            f"{count:,} of the objects have no labelled point. They count as missed, as in "
            "Ultralytics; if its labels left them out, its figure is higher"
        )
    is_clipped_later = result.protocol.second_choice and result.iou_type != "obb"
    if is_clipped_later and (share := _share_at_the_border(truth)) >= MANY_AT_THE_BORDER:
        yield (
            f"{share:.0%} of the objects touch the image's border. Since 8.3.168 Ultralytics "
            "matches its boxes before it clips them, and saves them clipped, so it may have "
            "printed a lower figure"
        )


def _share_at_the_border(truth: GroundTruth) -> float:
    """An image of unknown size has no border."""
    if len(truth.images) == 0:
        return 0.0
    extents = truth.catalogue.image_sizes[truth.images, ::-1] if truth.in_pixels else 1
    starts, sides = truth.boxes[:, :2], truth.boxes[:, 2:]
    gaps = np.minimum(starts, extents - starts - sides)
    return float((gaps <= BORDER * extents).any(axis=1).mean())


def _unlike_open_images(truth: GroundTruth) -> Iterator[str]:
    if truth.record["format"] == BATCHES:
        yield "an evaluator takes no hierarchy or image-level labels; for those, use evaluate"
        return
    if "image_labels" not in truth.record:
        yield (
            "a class is judged only in the images that have a box of it, so false positives "
            f"elsewhere do not count; the challenge also uses {option_name('image_labels')}"
        )
    if "hierarchy" not in truth.record:
        yield (
            "the challenge copies each box to the ancestors of its class; unless that has been "
            f"done, pass {option_name('hierarchy')}"
        )
