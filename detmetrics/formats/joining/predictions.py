"""Predictions that are not one COCO file: every reading of a run's folder, or of another file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from detmetrics.findings import InputError
from detmetrics.formats.class_lists import declared_keypoint_numbers
from detmetrics.formats.coco.results import CocoResults, read_results
from detmetrics.formats.data_sets.runs import predictions_folder, results_of_run
from detmetrics.formats.options import ReadOptions
from detmetrics.formats.recognise import forced_kind, read_shapes
from detmetrics.formats.shapes.lines import Expectations
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.formats.source.places import files_under, is_folder
from detmetrics.formats.table import PREDICTIONS, kind_of
from detmetrics.geometry.masks import Masks
from detmetrics.geometry.poses import Poses
from detmetrics.util.input_records import leaving_out

Predictions = CocoResults | ParsedShapes


def read_predictions(
    path: Path, options: ReadOptions, expected: Expectations
) -> Sequence[Predictions]:
    """Of a run that saved both, the text has the finer scores, and the JSON masks and keypoints."""
    declared = declared_keypoint_numbers(options.classes) or expected.keypoint_numbers
    expected = expected._replace(keypoint_numbers=declared)
    results = None if options.pred_format else results_of_run(path, expected.geometry)
    if results is None:
        return _read(path, options, expected)
    text = results.parent / "labels"
    if is_folder(text) and expected.geometry not in (Masks, Poses):
        try:
            readings = _read(text, options, expected)
        except InputError as error:
            if error.findings[0].code != "no-scores":
                raise
        else:
            if len(readings[0].scores) and not all(map(_outlines_masks, readings)):
                return [
                    replace(each, record=leaving_out(each.record, files=1)) for each in readings
                ]
    found = read_results(results, expected.geometry, options)
    others = sum(kind_of(name) is not None for name in files_under(path)) - 1
    return [replace(found, folder=results.parent, record=leaving_out(found.record, files=others))]


def _read(path: Path, options: ReadOptions, expected: Expectations) -> Sequence[Predictions]:
    if is_folder(path):
        path = predictions_folder(path, forced_kind(options.pred_format), options.split)
    readings = read_shapes(path, PREDICTIONS, options, expected)
    return (
        [read_results(readings, expected.geometry, options)]
        if isinstance(readings, Path)
        else readings
    )


def _outlines_masks(found: Predictions) -> bool:
    outlines = found.outlines if isinstance(found, ParsedShapes) else None
    return bool(outlines and (outlines.point_counts != 4).any())
