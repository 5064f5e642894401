"""Diagnosing a submission in depth: with labels, each repair is tried and its worth measured."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from detmetrics.checks import symptoms
from detmetrics.checks.box_mistakes import COCO_BOXES, judge_by_geometry, judge_by_labels
from detmetrics.checks.class_mistakes import (
    classes_in_other_order,
    renumbering_by_ids,
    renumbering_by_labels,
)
from detmetrics.checks.max_dets import cost_of_cap
from detmetrics.checks.quick import shifted_images, unmatched
from detmetrics.checks.repairs import Repairs, Trials, extents_of
from detmetrics.checks.submission import FIELD_OF
from detmetrics.findings import Code, Finding, Severity, finding
from detmetrics.formats.coco_classes import COCO_GAPS, COCO_IDS
from detmetrics.formats.joining.sample import (
    Sample,
    images_with_objects,
    rows_of_some_images,
    take_sample,
)
from detmetrics.geometry.box_formats import look_relative, sample_of
from detmetrics.geometry.iou_types import IouTypeName
from detmetrics.geometry.masks import Masks
from detmetrics.geometry.poses import Poses
from detmetrics.util.arrays import occurs
from detmetrics.util.ids import UNLISTED, as_ids

RUINOUS_SHARE = 0.2  # of AP, or of the results
MOST_MISSING_IMAGES = 0.4
BOXES_JUDGED = 4000  # without labels
FEWEST_ON_OBJECTS = 20  # for the labels to speak against a renumbering
NOTICEABLE = 0.001  # in AP, or as a share of the results
USEFUL_PRECISION = 0.1  # the precision among the lowest scores at which a cut costs AP


class Suspicion(NamedTuple):
    code: Code
    problem: str
    evidence: str
    iou_type: IouTypeName
    repair: dict[str, Any]  # fields of `Repairs`; empty if the evidence supports none
    repaired: str = ""  # follows "AP 0.5"
    severity: Severity = "error"  # unless labels tell


class Diagnosis:
    """`repairs` are those that the evidence supports, and `metrics` the APs as written."""

    def __init__(self, trials: Trials) -> None:
        self._submission, self._reference, self.trials = trials.submission, trials.reference, trials
        self._truth = trials.reference.any_table
        scored = [kind for kind in reversed(FIELD_OF) if kind in trials.submission.parts]
        self._main = next((kind for kind in scored if self.trials.can_score(kind)), scored[0])
        self.repairs, suspicions = Repairs(), []
        # Each step sees the repairs of those before it.
        for step in (self._boxes, self._masks, self._keypoints, self._classes, self._repeats):
            for suspicion in step():
                suspicions.append(suspicion)
                self.repairs = replace(self.repairs, **suspicion.repair)
        self.findings = [self._judged(each, suspicions) for each in suspicions]
        if all(each.repair for each in suspicions):
            self.findings += self._outcome()
        self.findings += [*self._missing_images(), *self._scores(), *self._max_dets()]
        scorable = filter(trials.can_score, reversed(scored))
        self.metrics = {f"{kind}/AP": trials.ap(kind, Repairs()) for kind in scorable}

    def _boxes(self) -> Iterator[Suspicion]:
        if "bbox" not in self._submission.parts:
            return
        (rows, (regions, _)), verdict = self._submission.parts["bbox"], None
        extents, sample = extents_of(self._submission, rows), self._sample("bbox")
        if len(sample.rows):
            verdict = judge_by_labels(regions.boxes[sample.rows], extents[sample.rows], sample)
        if not verdict and (len(sample.rows) == 0 or look_relative(regions.boxes)):
            listed = np.flatnonzero(self._submission.images[rows] != UNLISTED)
            listed = listed[sample_of(listed, BOXES_JUDGED)]
            verdict = judge_by_geometry(regions.boxes[listed], extents[listed])
        if verdict:
            if verdict.reading.swapped and not self._reference.knows_images:  # sizes are the masks'
                evidence = f"{verdict.evidence}; or else the masks are transposed"
                verdict = verdict._replace(evidence=evidence, repairable=False)
            mistakes = list(verdict.reading.mistakes())
            repair = {"boxes": verdict.reading} if verdict.repairable else {}
            repaired = " and ".join(each.repair for each in mistakes)
            for code, problem, _ in mistakes:
                problem += f"; {COCO_BOXES}"
                found = Suspicion(code, problem, verdict.evidence, "bbox", repair, repaired)
                yield found if verdict.is_grave else found._replace(severity="warning")

    def _masks(self) -> Iterator[Suspicion]:
        part, repair = self._submission.parts.get("segm"), {"transpose_masks": True}
        if not part or not isinstance(masks := part.regions.geometry, Masks):
            return
        if self._submission.sideways:
            evidence = "their sizes are their images' width x height"
        elif symptoms.masks_look_transposed(masks, self._sample("segm")):
            evidence = "read along the rows, they lie on objects"
        elif symptoms.masks_are_stripes(masks):
            evidence = "as written they are stripes, and read along the rows they are compact"
        else:
            return
        yield Suspicion(
            "masks-transposed", symptoms.TRANSPOSED, evidence, "segm", repair, "transposed"
        )

    def _keypoints(self) -> Iterator[Suspicion]:
        part = self._submission.parts.get("keypoints")
        poses = part.regions.geometry if part else None
        if isinstance(poses, Poses) and look_relative(poses.extents):
            lacks_sizes = np.isnan(self._submission.image_sizes).all()
            repair = {} if lacks_sizes else {"scale_keypoints": True}
            problem, sign = symptoms.NORMALISED_KEYPOINTS, "their numbers stay within 2"
            yield Suspicion("keypoints-normalised", problem, sign, "keypoints", repair, "in pixels")

    def _classes(self) -> Iterator[Suspicion]:
        records, catalogue = self._submission.records, self._truth.catalogue
        ids = ["" if id_ is None else id_ for id_ in as_ids(records.ids["category_id"])]
        if not self._reference.knows_classes:
            within = set(ids) <= set(range(len(COCO_IDS) + 1))
            if within and len(set(ids) & {0, *COCO_GAPS}) >= 5 and len(ids) > 60:
                problem = "if these are results on COCO, their category ids are class indices"
                sign = "they stay within 80, and fill the gaps in COCO's ids"
                yield Suspicion("classes-renumbered", problem, sign, self._main, {}, "", "warning")
            return
        kind: IouTypeName = "bbox" if "bbox" in self._submission.parts else self._main
        rows, (regions, _) = self.trials.part(kind, self.repairs)
        sample, codes = self._sample(kind), records.columns["category_id"]
        if len(ids) == 0 or self._submission.joined_by_name:
            return
        placed, objects = sample.on_objects(regions.boxes[sample.rows])
        true_classes = self._truth.classes[objects]
        found = renumbering_by_labels(ids, codes[rows[placed]], true_classes, catalogue)
        if not found and len(placed) < FEWEST_ON_OBJECTS:
            found = renumbering_by_ids(ids, catalogue)
        if found:
            classes = np.append(found.indices, np.int32(UNLISTED))[codes]
            repair = {"classes": classes} if found.repairable else {}
            problem, sign = found.problem, found.evidence
            yield Suspicion("classes-renumbered", problem, sign, self._main, repair, "renumbered")

    def _repeats(self) -> Iterator[Suspicion]:
        detections = self.trials.detections(self._main, self.repairs)
        rows = self.trials.part(self._main, self.repairs).rows
        repeats = rows[symptoms.repeated_rows(detections, np.arange(len(rows)))]
        if problem := symptoms.repeats(len(repeats), len(rows), NOTICEABLE):
            severity: Severity = "error" if len(repeats) > RUINOUS_SHARE * len(rows) else "warning"
            evidence = f"the first is {self._submission.records.name(repeats[0])}"
            about, repair = (problem, evidence, self._main), {"repeats": repeats}
            yield Suspicion("duplicate-results", *about, repair, "without repeats", severity)

    def _sample(self, iou_type: IouTypeName) -> Sample:
        rows = self.trials.part(iou_type, self.repairs).rows
        images, scores = self._submission.images[rows], self._submission.scores[rows]
        some = rows_of_some_images(images, images_with_objects(self._truth))
        return take_sample(some, images, scores, self._truth)

    def _judged(self, suspicion: Suspicion, everything: list[Suspicion]) -> Finding:
        message, severity = f"{suspicion.problem} ({suspicion.evidence})", suspicion.severity
        if suspicion.repair and self.trials.can_score(suspicion.iou_type):
            undone = {key: getattr(Repairs(), key) for key in suspicion.repair}
            before = self.trials.ap(suspicion.iou_type, replace(self.repairs, **undone))
            after = self.trials.ap(suspicion.iou_type, self.repairs)
            alone = all(each.repair.keys() <= suspicion.repair.keys() for each in everything)
            state = "as written" if alone else "with the other repairs"
            message += f". AP {before:.3f} {state}, {after:.3f} {suspicion.repaired}"
            severity = "error" if before <= (1 - RUINOUS_SHARE) * after else "warning"
        elif not suspicion.repair:
            message += ". The evidence does not settle a repair"
        return finding(suspicion.code, f"{self._submission.source}: {message}", severity=severity)

    def _outcome(self) -> Iterator[Finding]:
        """What is still amiss once the repairs are made, and has none of its own."""
        submission = self._submission
        are_sound = len(submission.parts[self._main].rows) == len(submission.scores) > 0
        if not (self.trials.can_score(self._main) and are_sound and submission.images.min() >= 0):
            return
        result, sample = self.trials.result(self._main, self.repairs), self._sample(self._main)
        problems: dict[Code, str | None] = {
            "images-shifted": shifted_images(result.truth, result.detections, sample),
            "classes-renumbered": classes_in_other_order(result, sample),
            "nothing-matches": unmatched(result),
        }
        for code, problem in [each for each in problems.items() if each[1]][:1]:
            yield finding(code, f"{submission.source}: {problem}", severity="error")

    def _missing_images(self) -> Iterator[Finding]:
        truth, images = self._truth, self._submission.images
        count = len(truth.catalogue.image_ids)
        has_labels = self._reference.has_labels
        expected = occurs(truth.images, count) if has_labels else np.ones(count, bool)
        # Half of COCO's images have no people.
        may_lack_people = self._main == "keypoints" and not has_labels
        if not self._reference.knows_images or may_lack_people or len(images) == 0:
            return
        for found in symptoms.images_without_results(expected, images, truth.catalogue):
            message = f"{self._submission.source}: {found.message}"
            if self.trials.can_score(self._main):
                own = self.trials.score(self._main, self.repairs, occurs(images, count)).stats[0]
                overall = self.trials.ap(self._main, self.repairs)
                message += f". AP {overall:.3f} on all images, {own:.3f} on those with detections"
            ruinous = found.count > MOST_MISSING_IMAGES * expected.sum()
            yield replace(found, message=message, severity="error" if ruinous else "warning")

    def _scores(self) -> Iterator[Finding]:
        scores = self._submission.scores[np.isfinite(self._submission.scores)]
        for found in symptoms.about_scores(scores, self._submission.source):
            if found.code == "score-cut" and self.trials.can_score(self._main):
                matches = self.trials.result(self._main, self.repairs).matches()
                lowest = np.argsort(matches.scores)[: len(matches.scores) // 10 + 1]
                precision = matches.true_positive[lowest].sum() / max(len(lowest), 1)
                if precision < USEFUL_PRECISION or len(matches.missed) == 0:
                    continue
                evidence = (
                    f"{precision:.0%} of the lowest tenth are still true positives, and "
                    f"{len(matches.missed):,} objects are missed"
                )
                found = replace(found, message=f"{found.message} ({evidence})")
            yield replace(found, severity="warning")

    def _max_dets(self) -> Iterator[Finding]:
        if self.trials.can_score(self._main):
            result = self.trials.result(self._main, self.repairs)
            if cost := cost_of_cap(result, NOTICEABLE):
                message = f"{self._submission.source}: {cost.message}; the server keeps its limit"
                yield replace(cost, message=message)
