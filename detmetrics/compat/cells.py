"""Between the engine's matches and `evalImgs`: a dict for each class, area range and image."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics.compat.tables import Tables
from detmetrics.detection.match_kernels import LANES_PER_WORD
from detmetrics.detection.matching import MatchedPairs, Matching, match_overlaps
from detmetrics.detection.protocol import Protocol
from detmetrics.detection.ranking import Ranking
from detmetrics.detection.scope import Scope
from detmetrics.native import BoolGrid, Bools, U64Grid
from detmetrics.util.arrays import distinct, starts_of
from detmetrics.util.memory import collector_paused

Cell = dict[str, Any]


@collector_paused()
def cells_of(matching: Matching, tables: Tables, params: Any) -> list[Cell | None]:
    """Every cell of an evaluation, as slices of arrays that all its images and classes share."""
    truth, ranking, scope = tables.truth, matching.ranking, matching.scope
    image_ids, class_ids = params.imgIds, params.catIds if params.useCats else [-1]
    count, area_count = len(image_ids), len(params.areaRng)
    labels = np.arange(len(class_ids)).repeat(np.diff(ranking.label_starts))
    keys = labels * count + tables.detections.images[ranking.rows]
    ranks = np.argsort(keys, kind="stable")
    objects, object_labels = scope.rows_by_image(truth), scope.labels_of(truth)
    objects = objects[object_labels[objects] >= 0]
    object_keys = object_labels[objects].astype(np.int64) * count + truth.images[objects]
    used = distinct(np.concatenate([keys, object_keys]))
    sides = keys, object_keys
    bounds = [np.append(np.sort(own).searchsorted(used), len(own)).tolist() for own in sides]
    spans = [list(itertools.starmap(slice, itertools.pairwise(own))) for own in bounds]
    detection_ids = np.asarray(tables.detection_ids)[ranking.rows]
    object_ids = np.asarray(tables.object_ids)
    ids, scores = detection_ids[ranks].tolist(), matching.scores[ranking.rows[ranks]].tolist()

    cells: list[Cell | None] = [None] * (len(class_ids) * area_count * count)
    for area, area_range in enumerate(params.areaRng):
        ignored = matching.gt_ignore[area]
        order = objects[np.lexsort((ignored[objects], object_keys))]
        in_range = matching.protocol.area_ranges[area].holds(matching.ranked_areas)
        first_lane, thresholds = matching.lane(area, 0), len(params.iouThrs)
        taken, takers, skipped = _grids(
            matching.pairs, first_lane, thresholds, detection_ids, object_ids, in_range, ignored
        )
        taken, skipped, takers = taken[:, ranks], skipped[:, ranks], takers[:, order]
        own_ids, own_ignored = object_ids[order].tolist(), ignored[order].astype(np.int64)
        for key, found, true in zip(used.tolist(), *spans, strict=True):
            label, image = divmod(key, count)
            cells[(label * area_count + area) * count + image] = {
                "image_id": image_ids[image],
                "category_id": class_ids[label],
                "aRng": area_range,
                "maxDet": params.maxDets[-1],
                "dtIds": ids[found],
                "gtIds": own_ids[true],
                "dtMatches": taken[:, found],
                "gtMatches": takers[:, true],
                "dtScores": scores[found],
                "gtIgnore": own_ignored[true],
                "dtIgnore": skipped[:, found],
            }
    return cells


def match_cell(
    detections: list[Any],
    objects: list[Any],
    ious: Any,
    area_range: Sequence[float],
    thresholds: Any,
) -> Cell:
    """The matches for overlaps that came from outside. The detections are in order of score."""
    smallest, largest = area_range
    outside = [not smallest <= each["area"] <= largest for each in objects]
    ignored = np.array([each["ignore"] for each in objects], bool) | np.array(outside, bool)
    crowd = np.array([bool(each.get("iscrowd")) for each in objects], bool)
    grid = np.asarray(ious if len(ious) else np.empty((0, len(objects))), float)[: len(detections)]
    pairs = match_overlaps(grid, tuple(thresholds), ignored, crowd)
    ids, object_ids = (np.array([each["id"] for each in side]) for side in (detections, objects))
    in_range = np.array([smallest <= each["area"] <= largest for each in detections], bool)
    taken, takers, skipped = _grids(pairs, 0, len(thresholds), ids, object_ids, in_range, ignored)
    order = np.argsort(ignored, kind="stable")
    return {
        "dtIds": ids.tolist(),
        "gtIds": object_ids[order].tolist(),
        "dtMatches": taken,
        "gtMatches": takers[:, order],
        "dtScores": [each["score"] for each in detections],
        "gtIgnore": ignored[order].astype(np.int64),
        "dtIgnore": skipped,
    }


def _grids(
    pairs: MatchedPairs,
    first_lane: int,
    thresholds: int,
    ids: NDArray[Any],
    object_ids: NDArray[Any],
    in_range: Bools,
    ignored: Bools,
) -> tuple[NDArray[Any], NDArray[Any], BoolGrid]:
    """By threshold: the id that each detection took, each object's taker, and what is ignored."""
    taken, takers = np.zeros((thresholds, len(ids))), np.zeros((thresholds, len(object_ids)))
    skipped = np.repeat(~in_range[None], thresholds, axis=0)
    if len(pairs.ranks):
        words, bits = np.divmod(first_lane + np.arange(thresholds), LANES_PER_WORD)
        levels, won = np.nonzero(pairs.won[words] >> bits.astype(np.uint64)[:, None] & np.uint64(1))
        ranks, objects = pairs.ranks[won], pairs.objects[won]
        taken[levels, ranks], skipped[levels, ranks] = object_ids[objects], ignored[objects]
        takers[levels, objects] = ids[ranks]  # of a crowd's, the last
    return taken, takers, skipped


def matching_of(cells_by_class: list[list[Cell]], protocol: Protocol) -> Matching:
    """The cells of one area range as matches. The protocol has no range but that of all sizes.

    Each detection has two objects to take: one that counts, and one that is ignored.
    """
    cells, class_count = list(itertools.chain(*cells_by_class)), len(cells_by_class)
    thresholds = len(protocol.iou_thresholds)
    scores = np.fromiter(itertools.chain(*(cell["dtScores"] for cell in cells)), np.float64)
    counts = np.array([len(cell["dtScores"]) for cell in cells], np.int64)
    cell_labels = np.arange(class_count).repeat(list(map(len, cells_by_class)))
    labels = cell_labels.repeat(counts)
    ranks_in_image = np.arange(len(scores)) - starts_of(counts)[:-1].repeat(counts)
    rows = np.lexsort((-scores, labels)).astype(np.int32)
    nothing = np.empty((thresholds, 0), bool)
    matched = np.concatenate([nothing, *map(_matches, cells)], axis=1) != 0
    skipped = np.concatenate([nothing, *(cell["dtIgnore"] for cell in cells)], axis=1) != 0
    won = np.stack([_words(matched & ~skipped), _words(skipped)], axis=2)[:, rows]
    won = won.reshape(len(won), 2 * len(rows))
    kept = np.flatnonzero(won.any(axis=0))
    ranks, objects = np.array(np.divmod(kept, 2), np.int32)
    pairs = MatchedPairs(ranks, objects, np.ones(len(kept)), won.take(kept, axis=1))
    ignored = np.concatenate([np.empty(0), *(cell["gtIgnore"] for cell in cells)])
    owners = cell_labels.repeat([len(cell["gtIgnore"]) for cell in cells])
    names, label_starts = ("",) * class_count, starts_of(np.bincount(labels, minlength=class_count))
    return Matching(
        protocol=protocol,
        scope=Scope(np.empty(0, bool), np.arange(class_count, dtype=np.int32), names, names, names),
        scores=scores,
        ranking=Ranking(rows, ranks_in_image[rows].astype(np.int32), label_starts, 0),
        ranked_areas=np.zeros(len(rows)),
        gt_ignore=np.array([[False, True]]),
        object_counts=np.bincount(owners[ignored == 0], minlength=class_count)[None],
        pairs=pairs,
    )


def _matches(cell: Cell) -> NDArray[Any]:
    """A match to an object with id 0 looks like none, but the object's own record shows it."""
    if 0 not in cell["gtIds"]:
        return cell["dtMatches"]
    takers = cell["gtMatches"][:, list(cell["gtIds"]).index(0), None]
    return (cell["dtMatches"] != 0) | ((takers == cell["dtIds"]) & (takers != 0))


def _words(lanes: BoolGrid) -> U64Grid:
    words = np.zeros((-(-len(lanes) // LANES_PER_WORD), lanes.shape[1]), np.uint64)
    for lane, row in enumerate(lanes):
        words[lane // LANES_PER_WORD] |= row.astype(np.uint64) << np.uint64(lane % LANES_PER_WORD)
    return words
