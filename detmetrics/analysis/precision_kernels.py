"""AP from lists of hits: with errors mended, or with each image counted some number of times."""

from typing import NamedTuple

from detmetrics.native import F64, I32, I64, F64Cube, I64Grid, helper, kernel


class Rule(NamedTuple):
    """The integrator."""

    levels: F64
    epsilon: float


class Curve(NamedTuple):
    """Scratch for one curve. Point 0 is its start, without hits."""

    hits: I64
    precision: F64
    shares: F64  # by number of hits: the share of AP that lies at that recall or below


class Tally(NamedTuple):
    """Amounts that belong to images, in groups."""

    starts: I64
    images: I32
    amounts: I64


class Ties(NamedTuple):
    """The runs of detections with one label, score and image, of which some took an object.

    Copies of an image follow each other, so a run is repeated as a whole.
    """

    starts: I64  # by threshold, and within that by label
    images: I32
    positions: I32  # how many of the label's listed detections come before the run
    matched: I32  # how many of its listed detections took an object
    false: I32  # and how many did not
    hit_starts: I64
    false_before: I32  # by hit, within its run


@kernel
def average_precisions(
    hit_starts: I64, false_before: I64, objects: I64, rule: Rule, curve: Curve, out: F64
) -> None:
    """For each label that has objects, from the false positives that precede each of its hits."""
    for label in range(len(objects)):
        if objects[label]:
            hits = hit_starts[label + 1] - hit_starts[label]
            for hit in range(hits):
                _set_point(curve, hit + 1, hit + 1, false_before[hit_starts[label] + hit], rule)
            _fill_shares(curve, objects[label], rule)
            out[label] = _integrate(curve, hits)


@kernel
def weighted_sums(weights: I64Grid, tally: Tally, out: I64Grid) -> None:
    """By sample and group."""
    for group in range(len(tally.starts) - 1):
        for sample in range(len(weights)):
            total = 0
            for entry in range(tally.starts[group], tally.starts[group + 1]):
                total += weights[sample, tally.images[entry]] * tally.amounts[entry]
            out[sample, group] = total


@kernel
def weighted_precisions(
    weights: I64Grid,
    label_starts: I64,
    listed: I32,
    ties: Ties,
    objects: I64Grid,
    rule: Rule,
    before: I64,
    curve: Curve,
    out: F64Cube,
) -> None:
    """AP by sample, threshold and label, wherever the sample has objects of the label.

    `listed` has the image of each detection that is a false positive unless it took an object.
    """
    label_count = len(label_starts) - 1
    for label in range(label_count):
        images = listed[label_starts[label] : label_starts[label + 1]]
        for sample in range(len(weights)):
            if objects[sample, label]:
                total = before[0] = 0
                for position, image in enumerate(images):
                    total += weights[sample, image]
                    before[position + 1] = total
                _fill_shares(curve, objects[sample, label], rule)
                for threshold in range(out.shape[1]):
                    group = threshold * label_count + label
                    points = _trace(weights[sample], ties, group, before, rule, curve)
                    out[sample, threshold, label] = _integrate(curve, points)


@helper
def _trace(weights: I64, ties: Ties, group: int, before: I64, rule: Rule, curve: Curve) -> int:
    points = hits = matched = 0
    for tie in range(ties.starts[group], ties.starts[group + 1]):
        copies, false = weights[ties.images[tie]], before[ties.positions[tie]] - matched
        first, stop = ties.hit_starts[tie], ties.hit_starts[tie + 1]
        matched += copies * ties.matched[tie]
        if ties.false[tie] == 0:  # precision rises all the way, so only the last hit matters
            hits, points = hits + copies * (stop - first), points + 1
            _set_point(curve, points, hits, false, rule)
            continue
        for copy in range(copies):
            for hit in range(first, stop):
                hits, points = hits + 1, points + 1
                own_false = copy * ties.false[tie] + ties.false_before[hit]
                _set_point(curve, points, hits, false + own_false, rule)
    return points


@helper
def _set_point(curve: Curve, point: int, hits: int, false: int, rule: Rule) -> None:
    curve.hits[point] = hits
    curve.precision[point] = hits / (max(hits + false, 1) + rule.epsilon)


@helper
def _fill_shares(curve: Curve, objects: int, rule: Rule) -> None:
    level = 0
    for hits in range(1, objects + 1):
        recall = hits / objects
        while level < len(rule.levels) and rule.levels[level] <= recall:
            level += 1
        curve.shares[hits] = level / len(rule.levels) if len(rule.levels) else recall


@helper
def _integrate(curve: Curve, points: int) -> float:
    best = total = 0.0
    for point in range(points, 0, -1):
        best = max(best, curve.precision[point])
        total += best * (curve.shares[curve.hits[point]] - curve.shares[curve.hits[point - 1]])
    return total
