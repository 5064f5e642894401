"""Ultralytics' and Open Images' rules, spelled out one detection at a time."""

import numpy as np


def box_overlap(box, other, *, share=False):
    sides = np.minimum(np.add(box[:2], box[2:]), np.add(other[:2], other[2:]))
    shared = np.prod((sides - np.maximum(box[:2], other[:2])).clip(0))
    whole = box[2] * box[3] + (0 if share else other[2] * other[3] - shared)
    return shared / whole if shared else 0.0


def ranked(results, category):
    own = [each for each in results if each["category_id"] == category]
    return sorted(own, key=lambda each: (-each["score"], each["image_id"]))


def ultralytics(gt, results, *, yolov5):
    """mAP50-95, mAP50, precision and recall."""
    aps, precisions, recalls, levels = [], [], [], np.linspace(0, 1, 1000)
    for category in gt["categories"]:
        own = (a for a in gt["annotations"] if a["category_id"] == category["id"])
        objects = list(dict.fromkeys((a["image_id"], *a["bbox"]) for a in own if not a["iscrowd"]))
        if not objects:
            continue
        found = ranked(results, category["id"])
        ious = np.array(
            [
                [box_overlap(d["bbox"], box) * (image == d["image_id"]) for image, *box in objects]
                for d in found
            ]
        )
        hits = [_hits(ious, least, yolov5) for least in np.linspace(0.5, 0.95, 10)]
        curves = [
            (own.cumsum() / len(objects), own.cumsum() / (1 + np.arange(len(own)))) for own in hits
        ]
        aps.append([_area(*curve, yolov5) if found else 0 for curve in curves])
        scores, (recall, precision) = [-each["score"] for each in found], curves[0]
        precisions.append(np.interp(-levels, scores, precision, left=1) if found else 0 * levels)
        recalls.append(np.interp(-levels, scores, recall, left=0) if found else 0 * levels)
    p, r = np.array(precisions), np.array(recalls)
    f1 = np.pad((2 * p * r / (p + r + 1e-16)).mean(axis=0), 50, mode="edge")
    best = np.convolve(f1, np.ones(101) / 101, mode="valid").argmax()
    return [np.mean(aps), np.mean(aps, axis=0)[0], p[:, best].mean(), r[:, best].mean()]


def _hits(ious, least, first_choice_only):
    taken, hits = set(), []
    for row in ious:
        choices = [n for n in range(len(row)) if first_choice_only or n not in taken]
        best = max(choices, key=row.__getitem__, default=None)
        hits.append(best is not None and row[best] >= least and best not in taken)
        taken |= {best} if hits[-1] else set()
    return np.array(hits, int)


def _area(recall, precision, yolov5):
    ends = [1] if yolov5 else [recall[-1], 1]
    heights = np.concatenate([[1], precision, [0] * len(ends)])
    envelope = np.maximum.accumulate(heights[::-1])[::-1]
    samples = np.interp(np.linspace(0, 1, 101), np.concatenate([[0], recall, ends]), envelope)
    return (samples[1:] + samples[:-1]).sum() / 200


def open_images(gt, results):
    """mAP from boxes alone, with crowds as groups."""
    aps = []
    for category in gt["categories"]:
        objects = [a for a in gt["annotations"] if a["category_id"] == category["id"]]
        taken, hits = set(), []
        found = [each for each in results if each["category_id"] == category["id"]]
        for each in sorted(found, key=lambda each: -each["score"]):
            near = [n for n, a in enumerate(objects) if a["image_id"] == each["image_id"]]
            if not near or min(each["bbox"][2:]) <= 0:
                continue
            single, group = (_best(each["bbox"], objects, near, kind) for kind in (0, 1))
            if single is not None and single not in taken:
                taken.add(single), hits.append(1)
            elif group is None:
                hits.append(0)
            elif group not in taken and each["score"] > 0:
                taken.add(group), hits.append(1)
        if objects:
            precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
            aps.append(sum(precision[n:].max() for n in np.flatnonzero(hits)) / len(objects))
    return np.mean(aps)


def _best(box, objects, near, is_group):
    own = (n for n in near if objects[n]["iscrowd"] == is_group)
    overlaps = {n: box_overlap(box, objects[n]["bbox"], share=is_group) for n in own}
    best = max(overlaps, key=overlaps.get, default=None)
    return best if best is not None and overlaps[best] >= 0.5 else None
