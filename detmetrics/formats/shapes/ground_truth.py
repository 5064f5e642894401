"""From labels to the ground truth's table.

Most formats leave something out: images without objects, the images' sizes, or the classes' names.
That comes from the user, from the files around the labels, or from the predictions.
"""

import collections
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detmetrics.findings import Code, Finding, Severity, about_names, input_error, listing
from detmetrics.formats import class_lists
from detmetrics.formats.annotations import RawAnnotations
from detmetrics.formats.class_lists import ClassList
from detmetrics.formats.images.sizes import ImageList, nearby_images
from detmetrics.formats.options import ReadOptions
from detmetrics.formats.shapes.folders import LabelFiles
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.formats.shapes.regions import SIZES_ADVICE, ShapeRegions
from detmetrics.geometry.iou_types import Geometry
from detmetrics.geometry.masks import Masks
from detmetrics.geometry.poses import Poses
from detmetrics.native import I32, Bools, F64Grid
from detmetrics.tables import Catalogue, GroundTruth, KeyedBy
from detmetrics.util.arrays import occurs
from detmetrics.util.audit import Audit
from detmetrics.util.ids import UNLISTED, Id, in_order
from detmetrics.util.input_records import leaving_out
from detmetrics.util.names import find_classes, find_images, loose_class
from detmetrics.util.options import option_name


class ImageFrame(NamedTuple):
    """The images that are scored. They do not depend on how boxes or classes are read."""

    names: list[Id]
    sizes: F64Grid
    of_objects: I32
    of_predicted: I32  # for each image of the predictions
    in_pixels: bool = True
    sized: bool = True
    findings: Sequence[Finding] = ()


class ShapeTruth:
    """Ground truth in another format than COCO, in each of the readings that it allows."""

    def __init__(
        self,
        readings: list[ParsedShapes],
        options: ReadOptions,
        declared: ClassList | None,
        files: LabelFiles | None,
    ) -> None:
        self.readings, self._options, self._declared = readings, options, declared
        self._shapes = shapes = readings[0]  # for what they all share
        self._images = None if options.images is None else ImageList(options.images)
        if not self._images and shapes.relative:
            declared_images = files.images if files else None
            self._images = declared_images or nearby_images(shapes.folder, shapes.images.keys)
        if self._images and files and files.image_set is not None:
            self._images.keep(files.image_set)

    @property
    def image_names(self) -> list[Id]:
        return list(self._shapes.images.keys)

    def counts(self) -> tuple[int, int, int]:
        shapes = self._shapes
        return len(shapes.images.keys), len(shapes.boxes), len(shapes.classes.keys)

    def frame(self, geometry: type[Geometry], found: RawAnnotations, lenient: bool) -> ImageFrame:
        """With every image that the predictions in `found` may rightly be about."""
        shapes, audit = self._shapes, self._shapes.audit()
        if len(shapes.boxes) == 0:
            audit.add("no-objects", "it has no objects, so every number is undefined")
        names = _all_images(shapes, self._images, found, lenient, audit)
        images = _indices(shapes.images.keys, names)[shapes.images.codes]
        predicted = np.maximum(find_images(found.images.keys, names), UNLISTED)
        sizes, in_pixels, sized = self._sizes(names, found, predicted, geometry), True, True
        if shapes.relative:
            unknown = np.isnan(sizes.sum(axis=1))
            detected = occurs(predicted[found.images.codes], len(names))
            stays_relative = found.relative and geometry not in (Masks, Poses)
            in_pixels = not (stays_relative and (unknown & detected).any())
            if lacking := _where(names, unknown & (detected | occurs(images, len(names)))):
                message = (
                    f"{shapes.source}: to score by size too, {SIZES_ADVICE}. Images of unknown size"
                )
                audit.findings.append(about_names("no-image-sizes", message, lacking))
            sized = not lacking
            sizes[unknown & ~detected] = 1  # these objects are missed, whatever their size
        return ImageFrame(names, sizes, images, predicted, in_pixels, sized, audit.findings)

    def table(
        self,
        shapes: ParsedShapes,
        frame: ImageFrame,
        geometry: type[Geometry],
        point_count: int,
        found: RawAnnotations,
        options: ReadOptions,
    ) -> GroundTruth:
        """`shapes` is the reading that was chosen."""
        audit = Audit(shapes.source, shapes.name_record)
        audit.findings += frame.findings
        places = _indices(shapes.images.keys, frame.names)
        images, unpictured = places[shapes.images.codes], np.count_nonzero(places == UNLISTED)
        record = leaving_out(shapes.record, label_files_without_an_image=unpictured)
        keyed_by: KeyedBy = "names"
        if not shapes.numbered:
            class_names = _distinct_classes(shapes, found, options, audit)
        elif class_list := self._class_list(found, options):
            class_names, keyed_by = _listed_classes(shapes, class_list, audit), "listed numbers"
            record["class_names"] = class_list.source
        else:  # without objects, any will do
            keys = in_order(shapes.classes.keys) or in_order(found.classes.keys) or [0]
            class_names, keyed_by = {key: str(key) for key in keys}, "bare numbers"
        sizes = frame.sizes if frame.in_pixels else None
        reader = ShapeRegions(shapes, audit, images, sizes, point_count, are_objects=True)
        crowd, ignore, difficult = (
            np.zeros(len(images), bool) if flags is None else flags
            for flags in (shapes.crowd, shapes.ignore, shapes.difficult)
        )
        return GroundTruth(
            images,
            find_classes(shapes.classes.keys, list(class_names))[shapes.classes.codes],
            *reader.read(geometry),
            findings=tuple(audit.findings),
            record=record,
            catalogue=Catalogue(
                tuple(frame.names),
                tuple(map(str, frame.names)),
                frame.sizes,
                tuple(class_names),
                tuple(class_names.values()),
                keyed_by,
            ),
            crowd=crowd,
            ignore=ignore,
            difficult=difficult,
            in_pixels=frame.in_pixels,
            sized=frame.sized,
        )

    def _sizes(
        self, names: list[Id], found: RawAnnotations, predicted: I32, geometry: type[Geometry]
    ) -> F64Grid:
        """Heights and widths: from the labels, else from the images, else from the predictions."""
        shapes = self._shapes
        sizes = _placed(shapes.image_sizes, _indices(shapes.images.keys, names), len(names))
        if np.isnan(sizes).any() and (shapes.relative or found.relative or geometry is Masks):
            listed = self._images or nearby_images(shapes.folder, names)
            sizes = listed.complete(names, sizes) if listed else sizes
        return np.where(np.isnan(sizes), _placed(found.image_sizes, predicted, len(names)), sizes)

    def _class_list(self, found: RawAnnotations, options: ReadOptions) -> ClassList | None:
        """`classes` is meant for the predictions, unless they have no use for it."""
        own, shared = self._options.gt_classes, options.classes
        if not own and self._declared:
            return self._declared
        if not (own := own or (None if found.numbered else shared)):
            if nearby := class_lists.nearby_class_list(self._shapes.folder, "gt_classes"):
                return nearby
            own = shared
        class_list = class_lists.read_class_list(own) if own else None
        if class_list and class_list.starts_with_parent:
            shorter = class_list.without_parent()
            return shorter if set(self._shapes.classes.keys) <= set(shorter.names) else class_list
        return class_list


def _listed_classes(shapes: ParsedShapes, class_list: ClassList, audit: Audit) -> dict[Id, str]:
    if class_list.keypoint_numbers and shapes.layout.regions == "outlines":
        problem = f"{class_list.source} says that these are poses, and they look like outlines"
        advice = f"if they are poses pass it as {option_name('gt_classes')}, and else another list"
        raise input_error("unclear-boxes", f"{shapes.source}: {problem}; {advice}")
    option = option_name("gt_classes")
    class_lists.check_listed(shapes.classes, class_list.names, class_list.source, option, audit)
    return dict(sorted(class_list.names.items()))


def _distinct_classes(
    shapes: ParsedShapes, found: RawAnnotations, options: ReadOptions, audit: Audit
) -> dict[Id, str]:
    """Typed names that differ only as "Dog" and "dog" do are one, unless the detector has both."""
    spellings = collections.defaultdict(list)
    uses = np.bincount(shapes.classes.codes, minlength=len(shapes.classes.keys))
    for index in np.argsort(-uses, kind="stable"):
        name = str(shapes.classes.keys[index])
        spellings[loose_class(name)].append(name)
    variants = [names for key, names in spellings.items() if len(names) > 1 and len(key) > 1]
    predicted = set(found.classes.keys)
    if variants and found.numbered:
        given = class_lists.read_class_list(options.classes) if options.classes else None
        own = given or class_lists.nearby_class_list(found.folder, "classes")
        predicted = set(own.names.values() if own else ())
    merged = [name for names in variants if len(predicted & set(names)) < 2 for name in names[1:]]
    if merged:
        message = f"{shapes.source}: each of these is taken as another spelling of a class"
        audit.findings.append(about_names("classes-merged", message, merged))
    return {name: name for name in sorted(set(map(str, shapes.classes.keys)) - set(merged))}


def _all_images(
    shapes: ParsedShapes,
    listed: ImageList | None,
    found: RawAnnotations,
    lenient: bool,
    audit: Audit,
) -> list[Id]:
    """The names of the images that are scored, in order."""

    def report(code: Code, severity: Severity, problem: str, names: list[Id]) -> list[Id]:
        if names:
            message = f"{shapes.source}: {len(names):,} of the images {problem}"
            audit.findings.append(about_names(code, message, names, severity))
        return names

    names, without_objects = list(shapes.images.keys), "had no labels, and so no objects"
    predicted = find_images(found.images.keys, names)
    if listed:
        places = find_images(names, listed.names)
        if names and (places == UNLISTED).all():
            problem = f"it has none of the labelled images, such as {listing(names)}"
            raise input_error("unknown-image", f"{listed.source}: {problem}")
        exists = (places != UNLISTED) | occurs(np.maximum(predicted, UNLISTED), len(names))
        problem = f"had labels but no place in {listed.source}, and so no part in the score"
        report("labels-without-image", "warning", problem, _where(names, ~exists))
        others = _where(listed.names, ~occurs(np.maximum(places, UNLISTED), len(listed.names)))
        others = report("images-without-labels", "note", without_objects, others)
        names = _where(names, exists) + others
    elif shapes.omits_empty_images and not lenient and (predicted != UNLISTED).any():
        others = _where(found.images.keys, predicted == UNLISTED)
        names += report("images-without-labels", "warning", without_objects, others)
    if not names:
        raise input_error("unknown-format", f"{shapes.source}: it labels no image")
    return sorted(map(str, names))


def _placed(sizes: F64Grid | None, places: I32, count: int) -> F64Grid:
    placed = np.full((count + 1, 2), np.nan)  # the last takes what is UNLISTED
    placed[places] = np.nan if sizes is None else sizes
    return placed[:-1]


def _where(values: Sequence[Id], chosen: Bools) -> list[Id]:
    return list(itertools.compress(values, chosen))


def _indices(keys: Sequence[Id], listed: Sequence[Id]) -> I32:
    index_of = {str(key): index for index, key in enumerate(listed)}
    return np.array([index_of.get(str(key), UNLISTED) for key in keys], np.int32)
