"""Joining predictions to the ground truth's images: by id or by name, never by position."""

from collections.abc import Sequence

import numpy as np

from detmetrics.findings import excerpt, listing
from detmetrics.formats.annotations import IdColumn, join_by_id
from detmetrics.formats.joining.evidence import JoinEvidence
from detmetrics.formats.options import ReadOptions
from detmetrics.native import F64, I32
from detmetrics.stats.judge import hits, judge
from detmetrics.tables import Catalogue
from detmetrics.util.arrays import gather
from detmetrics.util.audit import Audit
from detmetrics.util.ids import UNLISTED, Id, locate
from detmetrics.util.names import AMBIGUOUS, find_images, stem_of
from detmetrics.util.options import option_name

IMAGES_SAMPLED = 8
SOME_ON_OBJECTS = 0.1  # of the best boxes, which is several times what chance gives


def join_images(
    images: IdColumn,
    catalogue: Catalogue,
    options: ReadOptions,
    audit: Audit,
    evidence: JoinEvidence,
    may_ignore: bool = True,
) -> tuple[I32, bool]:
    """Each record's index in the catalogue or UNLISTED, and whether names decided it."""
    by_id = _are_joined_by_id(images, catalogue, options)
    if by_id and not images.has_names:
        by_id = not _are_stems(images.keys, catalogue, audit, evidence)
    if by_id:
        indices = join_by_id(images.ids or (), images.codes, catalogue.image_ids, "image_id", audit)
    else:
        indices = _by_name(images, catalogue.image_labels, audit)
        if catalogue.keyed_by == "ids" and images.ids is not None:
            audit.add("read-as", "the images are joined by file name, not by id")
    if (unknown := indices == UNLISTED).any():
        known = (
            f"ids are {listing(catalogue.image_ids)}"
            if by_id
            else f"names are {listing(catalogue.image_labels)}"
        )
        problem = f"is for an image that is not in the ground truth, whose image {known}; "
        if options.ignore_unknown:
            audit.flag("unknown-image", unknown, problem + "it is left out", "warning")
        else:
            by_key = np.full(len(images.keys), UNLISTED, np.int32)
            by_key[images.codes] = indices
            audit.flag(
                "unknown-image", unknown, problem + _advice(by_key, catalogue, evidence, may_ignore)
            )
    return indices, not by_id


def presumed_images(images: IdColumn, catalogue: Catalogue, options: ReadOptions) -> I32:
    """The index of each key or UNLISTED, as far as it can be told without looking at the boxes."""
    if _are_joined_by_id(images, catalogue, options):
        return locate(images.ids or (), catalogue.image_ids).indices
    return np.maximum(find_images(images.keys, catalogue.image_labels), UNLISTED)


def neighbours(images: I32, image_count: int) -> list[I32]:
    """The images as they are, and as they would be if one side counted from another start."""
    shifted = (np.where(images >= 0, images + step, UNLISTED) for step in (0, 1, -1))
    return [np.where(each < image_count, each, np.int32(UNLISTED)) for each in shifted]


def shift_of_images(fits: Sequence[F64]) -> str | None:
    """What to say if one of the `neighbours` fits far better than the images as they are."""
    standing = judge(dict(zip((0, 1, -1), fits, strict=True)), [0])
    if 0 in standing:
        return None
    neighbour, change = ("next", "add 1 to") if standing[0] > 0 else ("previous", "take 1 from")
    return (
        f"the boxes of each image lie on the objects of the {neighbour} one, so the images look "
        f"shifted by one; {change} the predictions' image numbers"
    )


def _advice(by_key: I32, catalogue: Catalogue, evidence: JoinEvidence, may_ignore: bool) -> str:
    """Leaving images out is a cure only if the others are the ground truth's."""
    fits = evidence(neighbours(by_key, len(catalogue.image_ids)))
    if shift := shift_of_images(fits):
        return shift
    covers_most = 2 * np.count_nonzero(by_key >= 0) >= len(catalogue.image_ids)
    if may_ignore and covers_most and hits(fits[0]) > SOME_ON_OBJECTS * len(fits[0]):
        return f"to score the images that it has, pass {option_name('ignore_unknown')}"
    return "is it the right split, and do both sides number and name the images alike?"


def _are_joined_by_id(images: IdColumn, catalogue: Catalogue, options: ReadOptions) -> bool:
    """Whether predictions use the ground truth's ids, and neither their own nor file stems."""
    if catalogue.keyed_by != "ids" or images.ids is None or options.pred_format == "ultralytics":
        return False
    by_id = locate(images.ids, catalogue.image_ids).indices
    if not images.has_names and UNLISTED not in by_id:
        return True
    by_name = find_images(images.keys, catalogue.image_labels)
    if images.has_names:
        return not images.disagree(by_name, by_id)
    all_are_stems = UNLISTED not in by_name
    only_stems_fit = (by_id == UNLISTED).all() and (by_name != UNLISTED).any()
    return not (all_are_stems or only_stems_fit)


def _are_stems(
    ids: Sequence[Id], catalogue: Catalogue, audit: Audit, evidence: JoinEvidence
) -> bool:
    """The ids may also be the stems of other images, which is what Ultralytics writes."""
    step = len(catalogue.image_ids) // IMAGES_SAMPLED + 1
    sample = zip(catalogue.image_ids[::step], catalogue.image_names[::step], strict=True)
    stems = ((str(id_), stem_of(name or "")) for id_, name in sample)
    if not any(stem.isdecimal() and stem.lstrip("0") != id_.lstrip("0") for id_, stem in stems):
        return False
    by_id, by_stem = (
        locate(ids, catalogue.image_ids).indices,
        find_images(ids, catalogue.image_labels),
    )
    if (by_stem < 0).any() or (by_stem == by_id).all():
        return False
    standing = judge(
        dict(zip(("ids", "stems"), evidence([by_id, by_stem]), strict=True)), ["ids", "stems"]
    )
    if len(standing) > 1:
        doubt = "but each is also the stem of a file name there, and the boxes do not tell"
        advice = f"if Ultralytics wrote them, pass {option_name('pred_format', 'ultralytics')}"
        audit.add(
            "ids-or-stems", f"the image ids are taken as the ground truth's, {doubt}; {advice}"
        )
    return standing == ["stems"]


def _by_name(images: IdColumn, listed: Sequence[Id], audit: Audit) -> I32:
    by_key = find_images(images.keys, listed)
    shared = np.isin(by_key, np.flatnonzero(np.bincount(by_key[by_key >= 0]) > 1))
    rows = (shared | (by_key == AMBIGUOUS))[images.codes]
    problem = "is for the image {}, whose stem two images share; "
    problem += "give each image a name of its own, or the same folders on both sides"
    audit.flag("ambiguous-image", rows, lambda row: problem.format(excerpt(images.key_of(row))))
    audit.stop_on_errors()
    return gather(by_key, images.codes)
