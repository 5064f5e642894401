"""What an evaluation returns."""

from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from detmetrics.detection.at_iou import MatchesAtIou
from detmetrics.detection.curves import CurveArrays, PrCurve, all_curves, pr_curve
from detmetrics.detection.inputs import input_records
from detmetrics.detection.matching import Matching
from detmetrics.detection.overlaps import iou_type_under
from detmetrics.detection.summary import summarise
from detmetrics.findings import Finding, bad_option, excerpt
from detmetrics.native import F64, I32, Bools
from detmetrics.results import Result, totals_row
from detmetrics.tables import Sides
from detmetrics.util import threads
from detmetrics.util.arrays import occurs
from detmetrics.util.ids import Id
from detmetrics.util.options import check_choice, checked_options

USUAL_IOU = 0.5
# By the id of a matching and a threshold. Analyses share them for as long as one holds them.
_IN_USE: WeakValueDictionary[tuple[int, int], MatchesAtIou] = WeakValueDictionary()


class Matches(NamedTuple):
    """What each scored detection matched, by class and then falling score.

    Detections and objects are given by their positions in the input, counted from 0.
    """

    detections: I32
    scores: F64
    objects: I32  # the object that the detection took, or -1
    ious: F64  # with that object, or NaN
    true_positive: Bools
    false_positive: Bools  # a detection that is neither was ignored
    missed: I32  # the objects that count and that no detection took


class DetectionResult(Result):
    """What `evaluate` returns: a `Result` with the matches behind its numbers.

    Attributes:
        protocol, iou_type, image_count: What was scored.
        detections_beyond_cap: How many were left out by `max_dets`.
        truth, detections, matching: The read-only tables that analyses work on, with `at_iou`.
            Their layout may change between releases.

    >>> result = detmetrics.evaluate("data/gt.json", "data/results_a.json")
    >>> result.precision.shape, result.per_class[0]["name"]
    ((10, 101, 4, 4, 3), 'disc')
    """

    def __init__(self, sides: Sides, matching: Matching, findings: list[Finding]) -> None:
        scores, objects = summarise(matching), matching.object_counts[0]
        counts = {"objects": objects, "detections": np.diff(matching.ranking.label_starts)}
        by_label = {row.column: score.by_label for row, score in scores.items()}
        per_class = matching.scope.class_rows(counts | by_label)
        metrics = {row.name: score.overall for row, score in scores.items()}
        super().__init__(metrics, per_class, findings, class_column=next(iter(by_label)))
        overall = {row.column: score.overall for row, score in scores.items()}
        self.all_classes = totals_row(per_class, counts, overall)
        self.truth, self.detections, self.iou_type = sides
        self.matching, self.protocol = matching, matching.protocol
        self.image_count = int(np.count_nonzero(matching.scope.images))
        self.detections_beyond_cap = matching.ranking.beyond_max_dets
        self.similarity = iou_type_under(self.protocol, self.iou_type).similarity_name
        self.inputs = input_records(sides, matching)

    @property
    def stats(self) -> F64:
        """The metrics as an array, in the reference's order."""
        return np.array(list(self.metrics.values()))

    @property
    def precision(self) -> NDArray[np.float64]:
        """Interpolated precision by threshold, recall level, class, area range and max_dets."""
        return self._arrays.precision

    @property
    def scores(self) -> NDArray[np.float64]:
        """The score at which each cell of `precision` is reached."""
        return self._arrays.scores

    @property
    def recall(self) -> NDArray[np.float64]:
        """Final recall by threshold, class, area range and max_dets."""
        return self._arrays.recall

    @checked_options()
    def pr_curve(
        self,
        category: Id | None = None,
        iou: float | None = None,
        area: str = "all",
        max_dets: int | None = None,
    ) -> PrCurve:
        """The raw curve of a `category`, by id or name; with a single class, none is needed.

        By default it is at the first `iou` threshold, for any `area`, at the largest `max_dets`.
        """
        largest = self.protocol.max_dets[-1]
        limit = largest if max_dets is None else max_dets
        if not 1 <= limit <= largest:
            raise bad_option(f"max_dets is {limit}; this result has matches for 1 to {largest}")
        label = self.matching.scope.label_of(category)
        return pr_curve(self.matching, label, self._threshold(iou), self._area(area), limit)

    @checked_options()
    def matches(self, iou: float | None = None, area: str = "all") -> Matches:
        """Which detection took which object, in an `area` range; by default at the first `iou`."""
        matching, area_index = self.matching, self._area(area)
        pairs, tp, false_positive = matching.matches(area_index, self._threshold(iou))
        rows = matching.ranking.rows
        objects, ious = np.full(len(rows), -1, np.int32), np.full(len(rows), np.nan)
        objects[pairs.ranks], ious[pairs.ranks] = pairs.objects, pairs.ious
        true_positive = occurs(pairs.ranks[tp], len(rows))
        ignored = matching.gt_ignore[area_index]
        missed = np.flatnonzero(~ignored & ~occurs(pairs.objects, len(ignored))).astype(np.int32)
        scores = matching.scores[rows]
        return Matches(rows.copy(), scores, objects, ious, true_positive, false_positive, missed)

    def at_iou(self, iou: float | None = None) -> MatchesAtIou:
        """What analyses read: the matches at one `iou`, by default 0.5 or else the first."""
        usual = self.protocol.threshold_index(USUAL_IOU) or 0
        index = usual if iou is None else self._threshold(iou)
        if not (matches := _IN_USE.get(key := (id(self.matching), index))):
            sides = Sides(self.truth, self.detections, self.iou_type)
            matches = _IN_USE[key] = MatchesAtIou(sides, self.matching, index)
        return matches

    def details(self) -> dict[str, Any]:
        details: dict[str, Any] = {"protocol": self.protocol.name, "iou_type": self.iou_type}
        if self.iou_type == "boundary":
            details["dilation_ratio"] = self.protocol.dilation_ratio
        return details

    def __repr__(self) -> str:
        kind, classes = f"{self.protocol.name} {self.iou_type}", len(self.per_class)
        return self._evaluation_repr(kind, self.metrics, images=self.image_count, classes=classes)

    @cached_property
    def _arrays(self) -> CurveArrays:
        """Built on first use: with a thousand classes they take hundreds of megabytes."""
        with threads.limited_to(self.threads):
            return all_curves(self.matching, self.protocol.max_dets)

    def _threshold(self, iou: float | None) -> int:
        index = 0 if iou is None else self.protocol.threshold_index(iou)
        if index is None:
            thresholds = ", ".join(f"{value:g}" for value in self.protocol.iou_thresholds)
            raise bad_option(f"iou is {excerpt(iou)}; this result has the thresholds {thresholds}")
        return index

    def _area(self, name: str) -> int:
        names = [area.name for area in self.protocol.area_ranges]
        check_choice("area", name, names)
        return names.index(name)


def matches_at(result: DetectionResult, iou: float | None) -> MatchesAtIou:
    """`at_iou`, of whatever a user has passed as a result."""
    if not isinstance(result, DetectionResult):
        raise bad_option(f"expected the result of evaluate, not a {type(result).__name__}")
    return result.at_iou(iou)
