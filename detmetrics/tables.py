"""The validated, read-only columns that every reader produces and every later stage consumes.

Row i is record i of the input. `images` and `classes` are indices into the catalogue, and -1 marks
a row that takes no part.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from detmetrics.arrays import freeze
from detmetrics.findings import Finding
from detmetrics.geometry.pose_kernels import Poses
from detmetrics.geometry.quads import Quads
from detmetrics.geometry.rle_kernels import Masks
from detmetrics.native import F64, I32, Bools, F64Grid

Id = int | str
IouType = Literal["bbox", "segm", "keypoints", "obb"]
KeyedBy = Literal["ids", "listed numbers", "bare numbers", "names"]  # of classes; "ids" are COCO's
Geometry = Masks | Poses | Quads | None

FREQUENCIES = ("r", "c", "f")  # rare, common and frequent classes


class ClassesInImages(NamedTuple):
    images: I32
    classes: I32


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


class Regions(NamedTuple):
    """The part of a table that depends on the IoU type."""

    boxes: F64Grid
    geometry: Geometry
    areas: F64


@dataclass(frozen=True, eq=False, repr=False)
class Instances:
    images: I32
    classes: I32
    boxes: F64Grid  # x, y, width, height
    geometry: Geometry  # what is compared, unless that is the boxes
    areas: F64  # what decides between small, medium and large
    findings: tuple[Finding, ...]

    def __post_init__(self) -> None:
        freeze(*vars(self).values(), *(self.geometry or ()))


@dataclass(frozen=True, eq=False, repr=False)
class GroundTruth(Instances):
    catalogue: Catalogue
    crowd: Bools
    ignore: Bools
    difficult: Bools
    in_pixels: bool = True  # otherwise both sides are in fractions of their image
    sized: bool = True  # whether every area is known in square pixels


@dataclass(frozen=True, eq=False, repr=False)
class Detections(Instances):
    scores: F64
    source: str
    paired_by_name: bool = False  # so that an image without detections may be one without a partner
