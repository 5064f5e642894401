"""The validated, read-only columns that every reader produces and every later stage consumes.

In `GroundTruth` and `Detections`, row i is record i of the input. `images` and `classes` are
indices into the catalogue, and -1 marks a row that takes no part.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detmetrics.findings import Finding, excerpt
from detmetrics.geometry.iou_types import Geometry, IouTypeName
from detmetrics.native import F64, I32, I64, Bools, F64Grid
from detmetrics.util.arrays import freeze
from detmetrics.util.ids import Id, as_ids, locate
from detmetrics.util.input_records import InputRecord

KeyedBy = Literal["ids", "listed numbers", "bare numbers", "names"]  # of classes; "ids" are COCO's

SEGMENT_ID_BITS = 24  # red, green and blue
FREQUENCIES = ("r", "c", "f")  # rare, common and frequent classes


class ClassesInImages(NamedTuple):
    images: I32
    classes: I32

    @classmethod
    def of(
        cls, ids_by_image: Sequence[Sequence[Any]], class_ids: Sequence[Id]
    ) -> "ClassesInImages":
        images = np.arange(len(ids_by_image), dtype=np.int32).repeat(list(map(len, ids_by_image)))
        return cls(images, locate(as_ids(list(itertools.chain(*ids_by_image))), class_ids).indices)


class Federation(NamedTuple):
    """What a data set says about its labels when no image is labelled for every class."""

    absent: ClassesInImages  # looked for and not found
    incomplete: ClassesInImages  # not every object was labelled
    frequencies: tuple[str, ...]  # by class


@dataclass(frozen=True, eq=False, repr=False)
class Catalogue:
    """The images and classes that the ground truth lists, in ascending order of id."""

    image_ids: tuple[Id, ...]
    image_names: tuple[str | None, ...]
    image_sizes: F64Grid  # height and width, or NaN
    class_ids: tuple[Id, ...]
    class_names: tuple[str, ...]
    keyed_by: KeyedBy = "ids"
    federation: Federation | None = None

    @property
    def image_labels(self) -> list[Id]:
        """What to call each image: its file name, or else its id."""
        return [name or id_ for name, id_ in zip(self.image_names, self.image_ids, strict=True)]


class Regions(NamedTuple):
    """The part of a table that depends on the kind of region."""

    geometry: Geometry
    areas: F64


@dataclass(frozen=True, eq=False, repr=False)
class Instances:
    images: I32
    classes: I32
    geometry: Geometry  # what is compared
    areas: F64  # what decides between small, medium and large
    findings: tuple[Finding, ...]
    record: InputRecord = field(default_factory=InputRecord, kw_only=True)

    @property
    def boxes(self) -> F64Grid:
        """Around each region: x, y, width, height."""
        return self.geometry.boxes

    def __post_init__(self) -> None:
        freeze(*vars(self).values(), *self.geometry)


@dataclass(frozen=True, eq=False, repr=False)
class GroundTruth(Instances):
    catalogue: Catalogue
    crowd: Bools
    ignore: Bools
    difficult: Bools
    in_pixels: bool = True  # otherwise both sides are in fractions of their image
    sized: bool = True  # whether every area is known in square pixels
    verified: ClassesInImages | None = None  # image-level labels, of presence or of absence
    origins: I64 | None = None  # by row: the box that a hierarchy copied it from, or that it is


@dataclass(frozen=True, eq=False, repr=False)
class Detections(Instances):
    scores: F64
    source: str
    paired_by_name: bool = False  # so that an image without detections may be one without a partner
    ordered: bool = True  # whether the order of the images means anything, as it does in a file


class Sides(NamedTuple):
    """What is scored against what, and by which similarity."""

    truth: GroundTruth
    detections: Detections
    iou_type: IouTypeName


class LabelMap(NamedTuple):
    """The values of one image or of a batch, before anyone asks what they mean."""

    pixels: NDArray[Any]  # integers, with a last axis of 3 for colours
    coloured: bool = False
    palette: bytes | None = None
    no_data: int | None = None  # the value that its file declares to be no label

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixels.shape[: -1 if self.coloured else None]

    @property
    def flat(self) -> NDArray[Any]:
        return self.pixels.reshape(-1, 3) if self.coloured else self.pixels.reshape(-1)


class ImagePairs(NamedTuple):
    """Two sides' label maps, each a path or an array."""

    names: Sequence[str]
    truth: Sequence[Any] = ()
    predicted: Sequence[Any] = ()
    findings: Sequence[Finding] = ()
    records: Sequence[InputRecord] = ({"format": "arrays"}, {"format": "arrays"})

    def part(self, rows: slice) -> "ImagePairs":
        return ImagePairs(self.names[rows], self.truth[rows], self.predicted[rows])

    def side_names(self, index: int) -> tuple[str, str]:
        """What messages call an image's ground truth and its prediction."""
        truth, predicted, name = self.truth[index], self.predicted[index], self.names[index]
        return (
            truth if isinstance(truth, str) else f"{name} of the ground truth",
            predicted if isinstance(predicted, str) else f"{name} of the predictions",
        )


class Segments(NamedTuple):
    """One side's panoptic segments, by image and then in the file's order."""

    source: str
    image_ids: list[Id]
    paths: list[str]
    starts: I64  # by image
    ids: I64
    classes: I32
    crowd: Bools
    stated_areas: F64

    def name(self, row: int) -> str:
        image = self.image_ids[int(self.starts.searchsorted(row, "right")) - 1]
        return f"segment {self.ids[row]} of image {excerpt(image)}"
