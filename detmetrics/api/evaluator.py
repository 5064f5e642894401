"""Scoring detections batch by batch, in a training loop."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from detmetrics.api.detection import score_sides
from detmetrics.api.merging import Mergeable
from detmetrics.detection.protocol import Protocol, RuleOptions, choose_protocol
from detmetrics.detection.result import DetectionResult
from detmetrics.detection.scope import Scope
from detmetrics.findings import bad_option, input_error, warn_of
from detmetrics.formats.class_lists import read_class_list
from detmetrics.formats.options import ClassNames
from detmetrics.formats.tensors import Batch, BatchRules, Dicts, read_batch, tables_of_batches
from detmetrics.geometry.boxes import Boxes, BoxFormat
from detmetrics.geometry.iou_types import IouTypeName, geometry_of
from detmetrics.geometry.poses import Poses
from detmetrics.tables import FREQUENCIES, Sides
from detmetrics.util.ids import as_id
from detmetrics.util.memory import keep_freed_arrays
from detmetrics.util.options import Unpack, check_choice, checked_options, naming_arguments
from detmetrics.util.reads import files_read, noting_reads
from detmetrics.util.threads import limited_to


class Evaluator(Mergeable):
    """Collects predictions and targets, and scores them as `evaluate` would.

    Args:
        iou_type, protocol: As for `evaluate`.
        box_format: How "boxes" are written: "xyxy" (as in torchvision), "xywh" or "cxcywh".
        classes: Names by label. With them, any other label is an error.
        frequencies: For LVIS, "r", "c" or "f" by label.
        threads: How many `compute` uses.
        options: Those of `evaluate` that override the protocol, such as `max_dets`.

    >>> evaluator = Evaluator(box_format="xyxy")
    >>> targets = [{"boxes": [[0, 0, 10, 10]], "labels": [1]}]
    >>> evaluator.update([{"boxes": [[0, 0, 10, 7]], "labels": [1], "scores": [0.9]}], targets)
    >>> round(evaluator.compute().metrics["AP"], 3)
    0.5
    """

    @checked_options()
    def __init__(
        self,
        iou_type: IouTypeName = "bbox",
        protocol: str | Protocol = "coco",
        *,
        box_format: BoxFormat | None = None,
        classes: ClassNames | None = None,
        frequencies: Mapping[int, str] | None = None,
        threads: int | None = None,
        **options: Unpack[RuleOptions],
    ) -> None:
        geometry, chosen = geometry_of(iou_type), choose_protocol(protocol, iou_type, options)
        if box_format is not None or geometry in (Boxes, Poses):
            check_choice("box_format", box_format, get_args(BoxFormat))
        with noting_reads():
            class_list = None if classes is None else read_class_list(classes)
            self._files_read = files_read()
        names = (class_list.names_by_id or class_list.names) if class_list else {}
        by_label: dict[Any, str] = {as_id(key): own for key, own in (frequencies or {}).items()}
        is_sound = by_label and None not in by_label and set(by_label.values()) <= set(FREQUENCIES)
        if chosen.federated and not is_sound:
            raise bad_option('LVIS needs frequencies: "r", "c" or "f" for each label')
        self._rules = BatchRules(
            geometry, box_format, len(chosen.sigmas), names, by_label, chosen.federated
        )
        self._iou_type, self._protocol, self._threads = iou_type, chosen, threads
        self._settings = iou_type, chosen, self._rules
        self.reset()

    def reset(self) -> None:
        """Start a new epoch."""
        self._batches: list[Batch] = []

    @checked_options()
    def update(self, predictions: Dicts, targets: Dicts) -> None:
        """Add a batch. A refused one adds nothing. Several threads may do so at once.

        Args:
            predictions: For each image, a dict of N "labels", N "scores" and the regions: N x 4
                "boxes", N x H x W "masks", N x points x 3 "keypoints" or N x 4 x 2 "corners".
            targets: The same without scores, perhaps with "iscrowd", "area" and "image_id".
        """
        self._batches.append(read_batch(predictions, targets, self._rules))

    def compute(self) -> DetectionResult:
        """The result so far. More batches can follow."""
        if not any(batch.image_ids for batch in self._batches):
            raise input_error("no-objects", "there is nothing to score: no image has been added")
        keep_freed_arrays()
        with limited_to(self._threads), naming_arguments(), noting_reads(self._files_read):
            sides = Sides(*tables_of_batches(self._batches.copy(), self._rules), self._iou_type)
            (result,) = score_sides(sides, [self._protocol], Scope.of(sides.truth.catalogue))
        warn_of(result.findings)
        return result

    def _absorb(self, others: Sequence["Evaluator"]) -> None:
        # Like `append`, this is one step, so no other thread's batch is lost.
        self._batches.extend([batch for other in others for batch in other._batches.copy()])
