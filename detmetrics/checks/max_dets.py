"""What the limit on detections costs."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from detmetrics.detection.matching import Matching, match
from detmetrics.detection.protocol import choose_protocol
from detmetrics.detection.result import DetectionResult
from detmetrics.detection.summary import summarise
from detmetrics.findings import Finding, finding
from detmetrics.native import I32, I64
from detmetrics.tables import Instances, Sides
from detmetrics.util.arrays import defined_mean, occurs, pair_keys, ratio
from detmetrics.util.options import option_name

NOTICEABLE_AP = 0.005
MOST_MATCHED_AGAIN = 100_000  # detections beyond the limit; of more, only some images' are
SAMPLED, FEWEST_IMAGES = 10_000, 50


def about_max_dets(result: DetectionResult) -> Iterator[Finding]:
    if not _left_out(result):
        return
    if cost := cost_of_cap(result, NOTICEABLE_AP):
        option = option_name("max_dets", _most_in_an_image(result))
        yield replace(cost, message=f"{cost.message}; for that, pass {option}")
        return
    cells = np.sort(_cells(result, result.truth)[~result.matching.gt_ignore[0]])
    limit = result.protocol.max_dets[-1]
    if surplus := int(np.count_nonzero(cells[limit:] == cells[: max(len(cells) - limit, 0)])):
        message = (
            f"{surplus:,} of the objects cannot be found under the limit of {limit} detections, "
            f"which left {result.detections_beyond_cap:,} out; see {option_name('max_dets')}"
        )
        yield finding("cap-cuts-objects", message, surplus, "note")


def cost_of_cap(result: DetectionResult, noticeable: float) -> Finding | None:
    """If every detection would raise the first metric by a `noticeable` amount."""
    left_out, limit = _left_out(result), result.protocol.summary[0].max_dets
    if not left_out:
        return None
    scope = result.matching.scope
    is_estimate = left_out > MOST_MATCHED_AGAIN and scope.images.sum() > FEWEST_IMAGES
    if is_estimate:
        step = min(left_out // SAMPLED, scope.images.sum() // FEWEST_IMAGES)
        scope = replace(scope, images=scope.images & (scope.images.cumsum() % step == 0))
    elif _most_to_gain(result) < noticeable:
        return None

    sides = Sides(result.truth, result.detections, result.iou_type)
    limited, unlimited = (
        choose_protocol(result.protocol, result.iou_type, {"max_dets": each, "area_ranges": {}})
        for each in (limit, _most_in_an_image(result))
    )
    matching, capped = match(sides, unlimited, scope), result.stats[0]
    if not is_estimate:
        gain = _first_metric(matching) - capped
    elif limited.max_dets_per_image:
        gain = _first_metric(matching) - _first_metric(match(sides, limited, scope))
    else:  # later detections change no earlier match
        gain = _first_metric(matching) - _first_metric(replace(matching, protocol=limited))
    if not gain >= noticeable:
        return None
    uncapped = f"about {capped + gain:.2f}" if is_estimate else f"{capped + gain:.3f}"
    message = (
        f"the limit of {limit} detections leaves out some that find an object. "
        f"{next(iter(result.metrics))} is {capped:.3f} with it, and {uncapped} without"
    )
    return finding("cap-cuts-objects", message, left_out)


def _first_metric(matching: Matching) -> float:
    return summarise(matching)[matching.protocol.summary[0]].overall


def _most_in_an_image(result: DetectionResult) -> int:
    return int(np.bincount(result.detections.images + 1)[1:].max())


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
    return pair_keys(table.images[rows], labels)
