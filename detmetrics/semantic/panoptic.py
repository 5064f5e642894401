"""Panoptic quality, by the rules of COCO's panopticapi."""

import os
from typing import Any

import numpy as np

from detmetrics import export
from detmetrics.arrays import defined_mean, ratio
from detmetrics.findings import Finding, InputError, about_names, warn_of
from detmetrics.formats.coco.catalogue import entries_by_id, read_class_names
from detmetrics.formats.ids import locate
from detmetrics.formats.options import FilePath, spelled
from detmetrics.memory import keep_freed_arrays
from detmetrics.native import Bools, F64Grid
from detmetrics.semantic.panoptic_files import (
    by_image,
    read_document,
    read_segments,
)
from detmetrics.semantic.panoptic_matching import match_segments
from detmetrics.tables import Id
from detmetrics.threads import limited_to


class PanopticResult:
    """PQ, SQ and RQ: means over the classes that either side has. Undefined numbers are NaN."""

    def __init__(
        self,
        names: dict[Id, str],
        things: Bools,
        totals: F64Grid,
        image_count: int,
        findings: list[Finding],
    ) -> None:
        ious, hits, false_positives, misses = totals
        weight = hits + false_positives / 2 + misses / 2
        scores = {
            "PQ": ratio(ious, weight),
            "SQ": np.where(weight > 0, np.nan_to_num(ratio(ious, hits)), np.nan),
            "RQ": ratio(hits, weight),
        }
        groups = {"": np.ones_like(things), "_things": things, "_stuff": ~things}
        self.metrics = {
            name + ending: defined_mean(values[chosen])
            for ending, chosen in groups.items()
            for name, values in scores.items()
        }
        counts = dict(zip(("TP", "FP", "FN"), totals[1:].astype(np.int64), strict=True))
        columns = {
            name: values.tolist()
            for name, values in ({"isthing": things} | counts | scores).items()
        }
        self.per_class = export.rows_of({"name": names.values(), "id": names, **columns})
        self.image_count, self.findings = image_count, findings

    def to_dict(self) -> dict[str, Any]:
        """What `detmetrics panoptic --json` prints. Undefined numbers are None."""
        return export.report(self.metrics, self.per_class, self.findings)

    def flat(self, prefix: str = "", *, per_class: bool = False) -> dict[str, float]:
        """The defined numbers for a logger: "PQ", and on request "PQ/person" and the like."""
        return export.flat(self.metrics, self.per_class if per_class else [], "PQ", prefix)

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str:
        """The table of classes under a first row for all of them. Given a path, also saves it."""
        counts = {key: sum(row[key] for row in self.per_class) for key in ("TP", "FP", "FN")}
        means = {key: self.metrics[key] for key in ("PQ", "SQ", "RQ")}
        overall = {"name": "(all)", "id": None, "isthing": None, **counts, **means}
        return export.to_csv([overall, *self.per_class], path)

    def __repr__(self) -> str:
        numbers = " ".join(f"{name}={self.metrics[name]:.3f}" for name in ("PQ", "SQ", "RQ"))
        return (
            f"<PanopticResult: {numbers}, images={self.image_count} findings={len(self.findings)}>"
        )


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
        gt: The JSON file.
        predictions: Likewise.
        gt_folder: Where the PNG files are; by default, the JSON file's path without its suffix.
        pred_folder: Likewise.
        only_common: Leave out images that have no prediction.
        threads: How many to use; by default, one for each available core.
    """
    document = read_document(gt, "annotations", "categories")
    names = read_class_names(os.fspath(gt), document["categories"])
    entries = entries_by_id(document["categories"])
    if unclear := [id_ for id_ in names if entries[id_].get("isthing") not in (0, 1)]:
        raise InputError(
            about_names(
                "missing-field",
                "error",
                f'{gt}: categories without an "isthing" of 0 or 1',
                unclear,
            )
        )
    things = np.array([entries[id_]["isthing"] for id_ in names], bool)
    true_images, images, findings = _common_images(
        by_image(os.fspath(gt), document.pop("annotations")),
        by_image(os.fspath(predictions), read_document(predictions, "annotations")["annotations"]),
        os.fspath(predictions),
        only_common,
    )
    truth = read_segments(gt, gt_folder, "gt_folder", true_images, list(names))
    predicted = read_segments(predictions, pred_folder, "pred_folder", images, list(names))
    del document, true_images, images
    keep_freed_arrays()
    with limited_to(threads):
        totals, about_segments = match_segments(truth, predicted, len(names))
    findings += about_segments
    result = PanopticResult(names, things, totals, len(truth.paths), findings)
    warn_of(findings)
    return result


def _common_images(
    truth: dict[Id, Any], predicted: dict[Id, Any], source: str, only_common: bool
) -> tuple[dict[Id, Any], dict[Id, Any], list[Finding]]:
    own_ids, findings = list(predicted), []
    places = locate(list(truth), own_ids).indices.tolist()
    partners = {id_: own_ids[at] for id_, at in zip(truth, places, strict=True) if at >= 0}
    if missing := [id_ for id_ in truth if id_ not in partners]:
        message = f"{source}: no prediction for {len(missing):,} of the {len(truth):,} images"
        if not (only_common and partners):
            message += f" (to score the others, pass {spelled('only_common')})"
            raise InputError(about_names("missing-prediction", "error", message, missing))
        findings.append(
            about_names("missing-prediction", "warning", f"{message}, which are left out", missing)
        )
    if spare := [own_ids[at] for at in sorted(set(range(len(own_ids))) - set(places))]:
        message = f"{source}: no ground truth for {len(spare):,} of its images, which are left out"
        findings.append(about_names("unknown-image", "warning", message, spare))
    return (
        {id_: truth[id_] for id_ in partners},
        {id_: predicted[id_] for id_ in partners.values()},
        findings,
    )
