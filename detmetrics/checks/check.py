"""From a file to everything that is wrong with it."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, get_args

from detmetrics.checks import fixing
from detmetrics.checks.box_mistakes import AS_WRITTEN
from detmetrics.checks.diagnoses import Diagnosis
from detmetrics.checks.ground_truth import check_ground_truth
from detmetrics.checks.reference import Reference, read_reference
from detmetrics.checks.repairs import Repairs, Trials
from detmetrics.checks.submission import (
    FIELD_OF,
    check_packaging,
    check_upload_name,
    iou_types_of,
    read_submission,
)
from detmetrics.detection.protocol import choose_protocol
from detmetrics.findings import (
    Finding,
    InputError,
    OptionError,
    Severity,
    bad_option,
    finding,
    input_error,
)
from detmetrics.formats.coco import inputs
from detmetrics.formats.coco.records import EVERY_FIELD
from detmetrics.formats.coco.results import records_of
from detmetrics.formats.joining.pairing import other_than_coco
from detmetrics.formats.options import ClassNames, GroundTruthOptions, ReadOptions
from detmetrics.geometry.iou_types import IouTypeName
from detmetrics.results import Result
from detmetrics.util.audit import Audit
from detmetrics.util.export import Row, plain
from detmetrics.util.input_records import GROUND_TRUTH, PREDICTIONS
from detmetrics.util.memory import keep_freed_arrays
from detmetrics.util.options import FilePath, Unpack, check_choice, checked_options, option_name
from detmetrics.util.outputs import protect, saving
from detmetrics.util.reads import noting_reads
from detmetrics.util.threads import limited_to


class CheckResult(list[Finding], Result):
    """What `check` returns: a list of findings, errors first, and a `Result`.

    Attributes:
        metrics: With labels, the AP as written, such as "bbox/AP".
        changes: With `fix`, what was changed.
        repaired: With `fix`, the check of the copy.

    >>> check("data/results_xyxy.json", "data/gt.json").passed()
    False
    """

    def __init__(
        self, findings: Iterable[Finding] = (), metrics: Mapping[str, float] | None = None
    ) -> None:
        order = get_args(Severity)
        ordered = sorted(dict.fromkeys(findings), key=lambda f: (order.index(f.severity), f.code))
        list.__init__(self, ordered)
        Result.__init__(self, dict(metrics or {}), [], ordered)
        self.changes: list[str] = []
        self.repaired: CheckResult | None = None

    def passed(self, strict: bool = False) -> bool:
        """No error, and if `strict` no warning; in the repaired copy, if there is one."""
        failing = ("error", "warning") if strict else ("error",)
        final = self if self.repaired is None else self.repaired
        return not any(each.severity in failing for each in final)

    @property
    def tables(self) -> dict[str, list[Row]]:
        return {"findings": plain(self.findings)} | super().tables

    def details(self) -> dict[str, Any]:
        if self.repaired is None:
            return {}
        return {"changes": self.changes, "repaired": self.repaired.to_dict()}


class _Examination(NamedTuple):
    result: CheckResult
    diagnosis: Diagnosis


class CheckOptions(GroundTruthOptions, total=False):
    classes: ClassNames | None
    first_class_id: int | None


@checked_options(ReadOptions)
def check(
    results: inputs.Input,
    gt: inputs.Input | None = None,
    *,
    iou_type: IouTypeName | None = None,
    sigmas: Sequence[float] | None = None,
    fix: FilePath | None = None,
    force: bool = False,
    threads: int | None = None,
    **options: Unpack[CheckOptions],
) -> CheckResult:
    """Say what is wrong with COCO results, or with ground truth that is given alone.

    Faulty input is not refused: its faults are the findings. Nothing that is given is changed.

    Args:
        results: A path (.json or .zip), or the same in memory.
        gt: Labels in any format, or a test set's list of images. Without it, fewer checks are made.
        iou_type: "bbox", "segm" or "keypoints"; by default, all that the results have.
        sigmas: For other keypoints than COCO's 17.
        fix: Where to save a repaired copy: a .json file, or a .zip for uploading.
        force: Let that replace a file that exists. An input is never replaced.
        threads: How many to use; by default, one for each available core.
        split, images, classes, gt_classes, first_class_id, gt_format, gt_box_format: As for
            `evaluate`, where the labels are not a COCO file.

    Returns:
        A list of findings, which also has `passed()`.

    >>> results = [{"image_id": 1, "category_id": 1, "bbox": [5, 5, 9, -1]}]
    >>> [finding.code for finding in check(results)]
    ['missing-field', 'negative-size', 'not-checked']
    """
    if iou_type is not None:
        check_choice("iou_type", iou_type, FIELD_OF)
    paths = [each for each in (results, gt) if isinstance(each, str | os.PathLike)]
    protect(option_name("fix"), fix, paths)
    if fix is not None and not force and os.path.isfile(fix):  # noqa: PTH113 (which never raises)
        problem = f"{fix} exists; to replace it, pass {option_name('force')}"
        raise bad_option(f"{option_name('fix')} {problem}")
    point_count = len(choose_protocol("coco", "keypoints", {"sigmas": sigmas}).sigmas)

    reading = ReadOptions(**options)

    def examine(contents: inputs.Contents) -> _Examination:
        records = records_of(contents)
        audit = Audit(records.source, records.name)
        iou_types = [iou_type] if iou_type else iou_types_of(records)
        check_packaging(contents, audit)
        reference = _reference(
            gt, contents, iou_types, point_count, reading, findings := audit.findings
        )
        if reference.is_cocos_test_set:
            check_upload_name(contents, iou_types, audit)
        submission = read_submission(contents, records, reference, iou_types, point_count, findings)
        diagnosis = Diagnosis(Trials(submission, reference, sigmas))
        findings += [*diagnosis.findings, *_not_checked(reference)]
        result = CheckResult(findings, diagnosis.metrics)
        if reference.record:
            result.inputs[GROUND_TRUTH] = reference.record
        result.inputs[PREDICTIONS] = {"source": contents.source, "format": "coco"}
        return _Examination(result, diagnosis)

    keep_freed_arrays()
    with limited_to(threads), noting_reads(set(map(os.path.abspath, paths))):
        try:
            if other := other_than_coco(results, "gt_format", None if gt else reading.gt_format):
                return _check_other(other, gt, fix, reading)
            contents = inputs.read(results, "predictions", "result", EVERY_FIELD)
            if gt is None and _is_ground_truth(contents):
                _refuse_fix(fix, contents.source)
                records = contents.records and replace(contents.records, noun="annotation")
                result = CheckResult(check_ground_truth(replace(contents, records=records)))
                result.inputs[GROUND_TRUTH] = {"source": contents.source, "format": "coco"}
                return result
            examination = examine(contents)
        except OptionError:
            raise
        except InputError as error:
            return CheckResult(error.findings)
        if fix is not None and len(examination.diagnosis.trials.submission.records):
            _repair(results, contents, examination, examine, Path(fix))
    return examination.result


def _check_other(path: Path, gt: Any, fix: FilePath | None, options: ReadOptions) -> CheckResult:
    from detmetrics.checks.other_labels import check_labels

    if gt is not None:
        problem = "the results that `check` takes are one COCO file, and this is not"
        advice = "score it with `detmetrics eval`, or make it one with `detmetrics convert`"
        raise input_error("not-coco", f"{path}: {problem}; {advice}")
    _refuse_fix(fix, path)
    findings, records = check_labels(path, options)
    result = CheckResult(findings)
    result.inputs = records
    return result


def _refuse_fix(fix: FilePath | None, source: FilePath) -> None:
    if fix is not None:
        raise bad_option(f"{option_name('fix')} repairs COCO results, and {source} is ground truth")


def _reference(
    gt: Any,
    contents: inputs.Contents,
    iou_types: list[IouTypeName],
    point_count: int,
    options: ReadOptions,
    findings: list[Finding],
) -> Reference:
    try:
        if path := other_than_coco(gt, "gt_format", options.gt_format):
            from detmetrics.checks.other_labels import other_reference

            return other_reference(path, contents, iou_types, point_count, options, findings)
    except OptionError:
        raise
    except InputError as error:
        findings += error.findings
        gt = None
    return read_reference(gt, records_of(contents), iou_types, point_count, findings)


def _is_ground_truth(contents: inputs.Contents) -> bool:
    has_scores = contents.records is not None and contents.records.has("score").any()
    return "images" in (contents.lists or ()) and not has_scores


def _not_checked(reference: Reference) -> list[Finding]:
    skipped = {
        "image ids, missing images, and regions against the images' sizes": reference.knows_images,
        "category ids": reference.knows_classes,
        "AP, and the mistakes that only labels reveal": reference.has_labels,
    }
    if not (names := [name for name, checked in skipped.items() if not checked]):
        return []
    lacking = "labels" if reference.knows_images else option_name("gt")
    return [finding("not-checked", f"not checked, for lack of {lacking}: {'; '.join(names)}")]


def _repair(
    results: inputs.Input,
    contents: inputs.Contents,
    examination: _Examination,
    examine: Callable[[inputs.Contents], _Examination],
    path: Path,
) -> None:
    result, changes = examination.result, fixing.Changes()
    document = fixing.load_document(results, contents.opened)
    records = document if isinstance(document, list) else document["annotations"]
    fixing.respell(records, changes)
    if changes:
        examination = examine(inputs.read(document, contents.source, "result", EVERY_FIELD))
    diagnosis = examination.diagnosis
    records = fixing.apply(records, diagnosis.trials, diagnosis.repairs, changes)
    with saving(path):
        fixing.save(records, path)
    packaging = {
        "unpacked the gzip file": contents.is_gzip,
        "dropped the byte order mark": contents.has_byte_order_mark,
        'kept only the list under "annotations"': contents.lists is not None,
    }
    result.changes = [change for change, made in packaging.items() if made]
    result.changes += [f"{change} ({n:,} of the results)" for change, n in changes.items() if n]
    saved = path if path.is_file() else records
    copy = examine(inputs.read(saved, str(path), "result", EVERY_FIELD)).result
    result.repaired = CheckResult(
        [*copy, *_unconfirmed(diagnosis.repairs, copy, path)], copy.metrics
    )
    result.repaired.inputs = copy.inputs


def _unconfirmed(repairs: Repairs, copy: CheckResult, path: Path) -> list[Finding]:
    if repairs.boxes == AS_WRITTEN or copy.metrics:
        return []
    message = (
        f"{path}: without labels the repair of its boxes is not confirmed; if the model puts y "
        f"before x, they are still wrong. Check some results with labels as {option_name('gt')}"
    )
    return [finding("not-checked", message, severity="warning")]
