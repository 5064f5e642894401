"""Joining predictions to the ground truth's images: by id or by name, never by position."""

from collections.abc import Sequence

import numpy as np

from detmetrics.findings import Severity, excerpt, listing
from detmetrics.formats.annotations import IdColumn, join_by_id
from detmetrics.formats.options import ReadOptions
from detmetrics.native import I32
from detmetrics.tables import Catalogue
from detmetrics.util.arrays import gather
from detmetrics.util.audit import Audit
from detmetrics.util.ids import UNLISTED, Id, locate
from detmetrics.util.names import AMBIGUOUS, find_images, stem_of
from detmetrics.util.options import option_name

IMAGES_SAMPLED = 8
IGNORE_ADVICE = f"to score the images that it has, pass {option_name('ignore_unknown')}"


def join_images(
    images: IdColumn, catalogue: Catalogue, options: ReadOptions, audit: Audit
) -> tuple[I32, bool]:
    """Each record's index in the catalogue or UNLISTED, and whether names decided it."""
    both_have_ids = catalogue.keyed_by == "ids" and images.ids is not None
    by_id = both_have_ids and options.pred_format != "ultralytics" and _share_ids(images, catalogue)
    if by_id:
        indices, known = _by_id(images, catalogue, audit), f"ids are {listing(catalogue.image_ids)}"
    else:
        names = catalogue.image_labels
        indices, known = _by_name(images, names, audit), f"names are {listing(names)}"
        if both_have_ids:
            audit.add("read-as", "the images are joined by file name, not by id")
    problem = f"is for an image that is not in the ground truth, whose image {known}; "
    problem += "it is left out" if options.ignore_unknown else IGNORE_ADVICE
    severity: Severity = "warning" if options.ignore_unknown else "error"
    audit.flag("unknown-image", indices == UNLISTED, problem, severity)
    return indices, not by_id


def _share_ids(images: IdColumn, catalogue: Catalogue) -> bool:
    """Whether predictions use the ground truth's ids, and neither their own nor file stems."""
    by_id = locate(images.ids or (), catalogue.image_ids).indices
    if not images.has_names and UNLISTED not in by_id:
        return True
    by_name = find_images(images.keys, catalogue.image_labels)
    if images.has_names:
        return not images.disagree(by_name, by_id)
    all_are_stems = UNLISTED not in by_name
    only_stems_fit = (by_id == UNLISTED).all() and (by_name != UNLISTED).any()
    return not (all_are_stems or only_stems_fit)


def _by_id(images: IdColumn, catalogue: Catalogue, audit: Audit) -> I32:
    ids = images.ids or ()
    if not images.has_names and _could_be_stems(ids, catalogue):
        doubt = "but each is also the stem of a file name there"
        advice = f"if Ultralytics wrote them, pass {option_name('pred_format', 'ultralytics')}"
        audit.add(
            "ids-or-stems", f"the image ids are taken as the ground truth's, {doubt}; {advice}"
        )
    return join_by_id(ids, images.codes, catalogue.image_ids, "image_id", audit)


def _could_be_stems(ids: Sequence[Id], catalogue: Catalogue) -> bool:
    """Whether reading the ids as stems would also work, and pair the images differently."""
    step = len(catalogue.image_ids) // IMAGES_SAMPLED + 1
    sample = zip(catalogue.image_ids[::step], catalogue.image_names[::step], strict=True)
    stems = ((str(id_), stem_of(name or "")) for id_, name in sample)
    if not any(stem.isdecimal() and stem.lstrip("0") != id_.lstrip("0") for id_, stem in stems):
        return False
    by_stem = find_images(ids, catalogue.image_labels)
    by_id = locate(ids, catalogue.image_ids).indices
    return bool((by_stem >= 0).all() and (by_stem != by_id).any())


def _by_name(images: IdColumn, listed: Sequence[Id], audit: Audit) -> I32:
    by_key = find_images(images.keys, listed)
    shared = np.isin(by_key, np.flatnonzero(np.bincount(by_key[by_key >= 0]) > 1))
    rows = (shared | (by_key == AMBIGUOUS))[images.codes]
    problem = "is for the image {}, whose stem two images share; "
    problem += "give each image a name of its own, or the same folders on both sides"
    audit.flag("ambiguous-image", rows, lambda row: problem.format(excerpt(images.key_of(row))))
    audit.stop_on_errors()
    return gather(by_key, images.codes)
