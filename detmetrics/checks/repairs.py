"""What the diagnoses propose, and the AP that the results reach with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from detmetrics.checks.box_mistakes import AS_WRITTEN, BoxReading
from detmetrics.checks.reference import Reference
from detmetrics.checks.submission import Part, Submission
from detmetrics.detection.matching import match
from detmetrics.detection.protocol import RuleOptions, choose_protocol
from detmetrics.detection.result import DetectionResult
from detmetrics.detection.scope import Scope
from detmetrics.formats.regions import with_own_areas
from detmetrics.geometry.boxes import Boxes
from detmetrics.geometry.iou_types import IouTypeName
from detmetrics.geometry.masks import Masks, reread_sideways
from detmetrics.geometry.poses import Poses
from detmetrics.geometry.rle import transposed
from detmetrics.native import I32, I64, Bools, F64Grid
from detmetrics.tables import Detections, Sides
from detmetrics.util.ids import UNLISTED


@dataclass(frozen=True, eq=False)
class Repairs:
    classes: I32 | None = None  # by record
    boxes: BoxReading = AS_WRITTEN
    transpose_masks: bool = False
    scale_keypoints: bool = False
    repeats: I64 | None = None  # the records to drop


def extents_of(submission: Submission, rows: I64) -> F64Grid:
    """The width and height of each record's image, or NaN."""
    return np.vstack([submission.image_sizes[:, ::-1], np.full(2, np.nan)])[submission.images[rows]]


def _repaired_part(submission: Submission, iou_type: IouTypeName, repairs: Repairs) -> Part:
    part = submission.parts[iou_type]
    if iou_type == "bbox" and repairs.boxes != AS_WRITTEN:
        written = part.regions.geometry.boxes
        boxes = repairs.boxes.undo(written, extents_of(submission, part.rows))
        boxes = np.where(np.isnan(boxes), written, boxes)  # on an image of unknown size
        boxes[:, 2:] = np.maximum(boxes[:, 2:], 0)
        return Part(part.rows, with_own_areas(Boxes(boxes)))
    if iou_type == "segm" and repairs.transpose_masks:
        part = submission.sideways or part
        assert isinstance(part.regions.geometry, Masks)
        masks = part.regions.geometry
        if not submission.sideways:  # their size is right, but their runs go along the rows
            masks = reread_sideways(masks, np.arange(len(masks.sizes)))
        return Part(part.rows, with_own_areas(transposed(masks)))
    if isinstance(poses := part.regions.geometry, Poses) and repairs.scale_keypoints:
        extents = np.nan_to_num(extents_of(submission, part.rows), nan=1)
        boxes = poses.extents * np.tile(extents, 2)
        points = poses.points[..., :2] * extents[:, None]
        poses = poses._replace(points=points, boxes=boxes, extents=boxes)
        return Part(part.rows, with_own_areas(poses._replace(areas=Boxes(boxes).areas)))
    return part


class Trials:
    """The submission under different repairs. Each is worked out once."""

    def __init__(
        self, submission: Submission, reference: Reference, sigmas: Sequence[float] | None
    ) -> None:
        self.submission, self.reference, self._sigmas = submission, reference, sigmas
        self._parts: dict[tuple[Any, ...], Part] = {}
        self._results: dict[tuple[Any, ...], DetectionResult] = {}

    def can_score(self, iou_type: IouTypeName) -> bool:
        return self.reference.has_labels and iou_type in self.reference.tables

    def part(self, iou_type: IouTypeName, repairs: Repairs) -> Part:
        own = {
            "bbox": repairs.boxes,
            "segm": repairs.transpose_masks,
            "keypoints": repairs.scale_keypoints,
        }
        if (key := (iou_type, own[iou_type])) not in self._parts:
            self._parts[key] = _repaired_part(self.submission, iou_type, repairs)
        return self._parts[key]

    def detections(self, iou_type: IouTypeName, repairs: Repairs) -> Detections:
        submission, (rows, regions) = self.submission, self.part(iou_type, repairs)
        images = submission.images
        if repairs.repeats is not None:
            images = images.copy()
            images[repairs.repeats] = UNLISTED
        classes = submission.classes if repairs.classes is None else repairs.classes
        chosen = slice(None) if len(rows) == len(images) else rows  # a slice copies nothing
        scores = submission.scores[chosen]
        return Detections(images[chosen], classes[chosen], *regions, (), scores, submission.source)

    def result(self, iou_type: IouTypeName, repairs: Repairs) -> DetectionResult:
        key = id(self.part(iou_type, repairs)), repairs.classes is None, repairs.repeats is None
        if key not in self._results:
            self._results[key] = self.score(iou_type, repairs)
        return self._results[key]

    def ap(self, iou_type: IouTypeName, repairs: Repairs) -> float:
        return self.result(iou_type, repairs).metrics["AP"]

    def score(
        self,
        iou_type: IouTypeName,
        repairs: Repairs,
        images: Bools | None = None,
        max_dets: int | None = None,
    ) -> DetectionResult:
        truth = self.reference.tables[iou_type]
        name = "lvis" if truth.catalogue.federation and iou_type != "keypoints" else "coco"
        rules: RuleOptions = {"sigmas": self._sigmas, "max_dets": max_dets, "area_ranges": {}}
        protocol = choose_protocol(name, iou_type, rules)
        sides = Sides(truth, self.detections(iou_type, repairs), iou_type)
        return DetectionResult(sides, match(sides, protocol, Scope.of(truth.catalogue, images)), [])
