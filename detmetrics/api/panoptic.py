"""From two sides in COCO's panoptic format to a result."""

from detmetrics.findings import warn_of
from detmetrics.formats.images.label_maps import read_label_map
from detmetrics.formats.panoptic import (
    annotations_by_image,
    common_images,
    read_document,
    read_panoptic_truth,
    read_segments,
)
from detmetrics.panoptic.matching import match_segments
from detmetrics.panoptic.result import PanopticResult
from detmetrics.util.input_records import GROUND_TRUTH, PREDICTIONS, nonzero
from detmetrics.util.memory import keep_freed_arrays
from detmetrics.util.options import FilePath, checked_options
from detmetrics.util.reads import note_read, noting_reads
from detmetrics.util.threads import limited_to


@checked_options()
@noting_reads()
def evaluate_panoptic(
    gt: FilePath,
    predictions: FilePath,
    *,
    gt_folder: FilePath | None = None,
    pred_folder: FilePath | None = None,
    only_common: bool = False,
    threads: int | None = None,
) -> PanopticResult:
    """Score predictions in COCO's panoptic format.

    Args:
        gt, predictions: The JSON files.
        gt_folder, pred_folder: Their PNG files; by default, in the folder named like the JSON file.
        only_common: Leave out images that have no prediction.
        threads: How many to use; by default, one for each available core.

    Returns:
        PQ, SQ and RQ, overall and for each class.

    >>> evaluate_panoptic("data/panoptic/gt.json", "data/panoptic/pred.json")
    <PanopticResult: PQ=0.865 SQ=0.883 RQ=0.978, images=4 findings=0>
    """
    names, things, true_images = read_panoptic_truth(gt)
    images = annotations_by_image(predictions, read_document(predictions, "annotations"))
    listed = len(true_images), len(images)
    true_images, images, findings = common_images(true_images, images, predictions, only_common)
    truth = read_segments(gt, gt_folder, "gt_folder", true_images, list(names))
    predicted = read_segments(predictions, pred_folder, "pred_folder", images, list(names))
    del true_images, images
    keep_freed_arrays()
    with limited_to(threads):
        totals, about_segments = match_segments(truth, predicted, len(names), read_label_map)
    warn_of(findings := findings + about_segments)
    result = PanopticResult(names, things, totals, len(truth.paths), findings)
    for name, side, count in zip(
        (GROUND_TRUTH, PREDICTIONS), (truth, predicted), listed, strict=True
    ):
        left_out = nonzero(images=count - len(side.paths))
        result.inputs[name] = {
            "source": side.source,
            "format": "coco panoptic",
            "left_out": left_out,
        }
        for path in side.paths:  # they were read on other threads
            note_read(path)
    result.inputs[GROUND_TRUTH]["ignored"] = nonzero(crowds=truth.crowd.sum())
    return result
