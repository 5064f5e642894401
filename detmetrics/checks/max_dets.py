"""What the limit on detections costs."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from detmetrics.detection.matching import match
from detmetrics.detection.protocol import RuleOptions, choose_protocol
from detmetrics.detection.result import DetectionResult
from detmetrics.findings import Finding, finding
from detmetrics.native import I32, I64
from detmetrics.tables import Instances, Sides
from detmetrics.util.arrays import defined_mean, occurs, ratio
from detmetrics.util.options import option_name

NOTICEABLE_AP = 0.005


def about_max_dets(result: DetectionResult) -> Iterator[Finding]:
    if not _left_out(result):
        return
    if (uncapped := uncapped_result(result, NOTICEABLE_AP)) is not None:
        cost, option = (
            cost_of_cap(result, uncapped),
            option_name("max_dets", uncapped.protocol.max_dets[0]),
        )
        yield replace(cost, message=f"{cost.message}; for that, pass {option}")
        return
    cells, limit = (
        np.sort(_cells(result, result.truth)[~result.matching.gt_ignore[0]]),
        result.protocol.max_dets[-1],
    )
    if surplus := int(np.count_nonzero(cells[limit:] == cells[: max(len(cells) - limit, 0)])):
        message = (
            f"{surplus:,} of the objects cannot be found under the limit of {limit} detections, "
            f"which left {result.detections_beyond_cap:,} out; see {option_name('max_dets')}"
        )
        yield finding("cap-cuts-objects", message, surplus, "note")


def uncapped_result(result: DetectionResult, noticeable: float) -> DetectionResult | None:
    """With every detection, if that raises the first metric by a `noticeable` amount."""
    if not _left_out(result) or _most_to_gain(result) < noticeable:
        return None
    images = result.detections.images
    rules: RuleOptions = {
        "max_dets": int(np.bincount(images[images >= 0]).max()),
        "area_ranges": {},
    }
    protocol = choose_protocol(result.protocol, result.iou_type, rules)
    sides = Sides(result.truth, result.detections, result.iou_type)
    uncapped = DetectionResult(sides, match(sides, protocol, result.matching.scope), [])
    return uncapped if uncapped.stats[0] - result.stats[0] >= noticeable else None


def cost_of_cap(result: DetectionResult, uncapped: DetectionResult) -> Finding:
    name, limit = next(iter(result.metrics)), result.protocol.summary[0].max_dets
    message = (
        f"the limit of {limit} detections leaves out some that find an object. {name} is "
        f"{result.stats[0]:.3f} with it, and {uncapped.stats[0]:.3f} without"
    )
    return finding("cap-cuts-objects", message, _left_out(result))


def _left_out(result: DetectionResult) -> int:
    """By the limit of the first metric, which need not be the highest."""
    limit, count = result.protocol.summary[0].max_dets, result.detections_beyond_cap
    if limit < result.protocol.max_dets[-1]:
        count += int(np.count_nonzero(result.matching.ranking.ranks_in_image >= limit))
    return count


def _most_to_gain(result: DetectionResult) -> float:
    """The mean share of a class's objects that are missed where the limit is reached."""
    matching, counts = result.matching, result.matching.object_counts[0]
    limit, ranks_in_image = result.protocol.summary[0].max_dets, matching.ranking.ranks_in_image
    found = matching.pairs.objects[ranks_in_image[matching.pairs.ranks] < limit]
    missed = ~matching.gt_ignore[0] & ~occurs(found, len(result.truth.images))
    if not result.protocol.max_dets_per_image:
        last = ranks_in_image == limit - 1
        full = _cells(result, result.detections, matching.ranking.rows[last])
        missed &= np.isin(_cells(result, result.truth), full)
    by_label = np.bincount(matching.scope.labels_of(result.truth)[missed], minlength=len(counts))
    return defined_mean(ratio(by_label, counts))


def _cells(result: DetectionResult, table: Instances, rows: I32 | slice = slice(None)) -> I64:
    """What the limit applies to: an image, or an image and a label."""
    labels = (
        0 if result.protocol.max_dets_per_image else result.matching.scope.labels_of(table)[rows]
    )
    return table.images[rows].astype(np.int64) << 32 | labels
