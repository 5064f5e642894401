"""The pairs of label maps that an image set lists."""

from collections.abc import Mapping

import numpy as np

from detmetrics.findings import bad_option
from detmetrics.formats.data_sets.image_sets import find_image_set
from detmetrics.formats.data_sets.masks import MaskFolder
from detmetrics.formats.images.label_maps import SUFFIXES
from detmetrics.formats.joining.label_maps import (
    about_unpaired_images,
    find_partners,
    keyed_masks,
    mask_stem,
    masks_in,
    pair_folders,
)
from detmetrics.native import I32
from detmetrics.tables import ImagePairs
from detmetrics.util.ids import UNLISTED
from detmetrics.util.input_records import leaving_out
from detmetrics.util.options import FilePath, option_name


def pair_listed(
    masks: MaskFolder,
    predictions: FilePath,
    suffixes: tuple[str | None, str | None],
    only_common: bool,
    prefers: str,
    image_set: FilePath,
) -> ImagePairs:
    """Like `pair_folders`, but nothing is asked of the images that are not listed."""
    if masks.image_set is not None:  # the user's list takes the place of the data set's
        masks = MaskFolder(masks.folder)
    files = masks_in(masks.folder, suffixes[0])
    truth = keyed_masks(masks.folder, files, suffixes[0], "gt_suffix", prefers)
    images = pair_folders(masks, predictions, suffixes, True, prefers)._replace(findings=())
    return _listed(images, truth, image_set, predictions, only_common)


def only_listed(images: ImagePairs, image_set: FilePath) -> ImagePairs:
    """Of two lists of files that are paired already."""
    truth = {mask_stem(name): name for name in images.names}
    if len(truth) < len(images.names) or not all(isinstance(item, str) for item in images.truth):
        raise bad_option(f"{option_name('image_set')} needs files, each with a name of its own")
    return _listed(images, truth, image_set, "the predictions", only_common=False)


def _listed(
    images: ImagePairs,
    truth: Mapping[str, str],
    image_set: FilePath,
    predictions: FilePath,
    only_common: bool,
) -> ImagePairs:
    """`truth` has the name of every true mask by its stem, whether or not it has a prediction."""

    def find(names: list[str]) -> I32:
        stems = [mask_stem(name) if name.lower().endswith(SUFFIXES) else name for name in names]
        once = list(dict.fromkeys(stems))
        partners = dict(zip(once, find_partners(once, truth), strict=True))
        return np.array([partners[stem] for stem in stems], np.int32)

    in_set, findings = find_image_set(image_set, find, len(truth))
    wanted = [name for name, is_listed in zip(truth.values(), in_set, strict=True) if is_listed]
    places = {name: place for place, name in enumerate(images.names)}
    partners = [places.get(name, UNLISTED) for name in wanted]
    kept = [place for place in partners if place != UNLISTED]
    noun = f"images of {image_set}"
    unpaired = about_unpaired_images(wanted, images.names, partners, predictions, noun, only_common)
    findings += [each for each in unpaired if each.code == "missing-prediction"]
    records = [leaving_out(own, files=len(images.names) - len(kept)) for own in images.records]
    names, true_paths, paths = ([column[place] for place in kept] for column in images[:3])
    return ImagePairs(names, true_paths, paths, [*images.findings, *findings], records)
