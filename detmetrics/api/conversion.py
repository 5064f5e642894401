"""From two inputs in any formats to a pair of COCO files."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from detmetrics.api.detection import score_sides
from detmetrics.detection.protocol import choose_protocol
from detmetrics.detection.scope import Scope
from detmetrics.findings import bad_option, input_error, warn_of
from detmetrics.formats.coco.inputs import Input
from detmetrics.formats.coco.results import CocoResults
from detmetrics.formats.coco.writing import coco_ground_truth, coco_results
from detmetrics.formats.joining.pairing import ReadPair, read_pair, with_declared_sigmas
from detmetrics.formats.options import GroundTruthOptions, PredictionOptions, ReadOptions
from detmetrics.formats.shapes.regions import SIZES_ADVICE
from detmetrics.geometry.iou_types import IouTypeName, geometry_of
from detmetrics.geometry.masks import Masks
from detmetrics.native import F64Grid
from detmetrics.results import Result
from detmetrics.tables import Sides
from detmetrics.util.input_records import GROUND_TRUTH, PREDICTIONS
from detmetrics.util.memory import collector_paused
from detmetrics.util.options import FilePath, Unpack, checked_options, option_name, options_among
from detmetrics.util.outputs import protect, saving, write_output
from detmetrics.util.reads import noting_reads
from detmetrics.util.threads import limited_to

GT_FILE, RESULTS_FILE = "gt.json", "results.json"


class ConvertOptions(GroundTruthOptions, PredictionOptions, total=False):
    sigmas: Iterable[float] | None
    threads: int | None


@dataclass(eq=False, repr=False, kw_only=True)
class Conversion(Result):
    """What `convert` returns. Its `metrics` are COCO's, which pycocotools gives on the files.

    Attributes:
        files: How many records each file that was written has, by its path.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     list(detmetrics.convert("data/labels", output=folder).files.values())
    [106]
    """

    files: dict[str, int]
    in_json: ClassVar = ("files",)


@checked_options(ReadOptions)
def convert(
    gt: Input,
    predictions: Input | Sequence[FilePath] | None = None,
    iou_type: IouTypeName = "bbox",
    *,
    output: FilePath,
    force: bool = False,
    **options: Unpack[ConvertOptions],
) -> Conversion:
    """Save what `evaluate` would score as gt.json and results.json, in COCO's format.

    Args:
        gt, predictions, iou_type: As for `evaluate`, and so are the `options`. `gt` may also be a
            test set's list of images, which turns the predictions into a submission.
        output: The folder, which is made if need be.
        force: Replace files that exist. An input is never replaced.

    Returns:
        The files, with the numbers that pycocotools gives on them.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     round(convert("data/gt.json", "data/predictions_a", output=folder).metrics["AP"], 3)
    0.427
    """
    import orjson

    reading = ReadOptions(**options_among(options, ReadOptions), needs_labels=predictions is None)
    protocol = choose_protocol(
        "coco", iou_type, with_declared_sigmas(gt, iou_type, options, reading)
    )
    with limited_to(options.get("threads")), noting_reads():
        given = [] if predictions is None else predictions
        pair = read_pair(gt, given, geometry_of(iou_type), len(protocol.sigmas), reading)
        truth, detections, _ = pair
        if not (truth.in_pixels and truth.sized):
            problem = (
                f"COCO's boxes are in pixels, and some images' sizes are unknown; {SIZES_ADVICE}"
            )
            raise input_error("missing-image-size", f"{truth.record['source']}: {problem}")
        with collector_paused():
            documents: dict[str, Any] = {GT_FILE: coco_ground_truth(truth, detections)}
            if predictions is not None:
                documents[RESULTS_FILE] = coco_results(
                    detections, truth.catalogue, _boxes(pair, reading)
                )
        paths = [Path(output, name) for name in documents]
        for path in paths:
            protect(option_name("output"), path)
            if not force and os.path.lexists(path):
                raise bad_option(f"{path} exists; to replace it, pass {option_name('force')}")

        result = Result({}, [], [*truth.findings], inputs={GROUND_TRUTH: truth.record})
        if predictions is not None and len(truth.images):
            (result,) = score_sides(
                Sides(truth, detections, iou_type), [protocol], Scope.of(truth.catalogue)
            )
        elif predictions is not None:  # a test set, which has no labels
            result.findings = [
                f for f in (*truth.findings, *detections.findings) if f.code != "no-objects"
            ]
            result.inputs[PREDICTIONS] = detections.record
        for path, document in zip(paths, documents.values(), strict=True):
            with saving(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                write_output(option_name("output"), path, orjson.dumps(document))
        counts = [
            len(each["annotations"] if isinstance(each, dict) else each)
            for each in documents.values()
        ]
        files = dict(zip(map(str, paths), counts, strict=True))
        warn_of(result.findings)
        return Conversion(
            result.metrics, result.per_class, result.findings, inputs=result.inputs, files=files
        )


def _boxes(pair: ReadPair, options: ReadOptions) -> F64Grid | None:
    """A mask goes with the box that it came with, if it is sized by that, and else with none."""
    detections, found = pair.detections, pair.found
    if not isinstance(detections.geometry, Masks):
        return detections.boxes
    if (
        options.size_by == "box"
        and isinstance(found, CocoResults)
        and found.records.has("bbox").all()
    ):
        return found.records.columns["bbox"]
    return None
