"""The validated, read-only columns that every reader produces and every later stage consumes.

Row i is record i of the input. `images` and `classes` are indices into the catalogue, and -1 marks
a row that takes no part.
"""

from dataclasses import dataclass
from typing import Literal

from detmetrics.arrays import freeze
from detmetrics.findings import Finding
from detmetrics.geometry.rle_kernels import Masks
from detmetrics.native import F64, I32, Bools, F64Grid

Id = int | str
IouType = Literal["bbox", "segm"]


@dataclass(frozen=True, eq=False, repr=False)
class Catalogue:
    """The images and classes that the ground truth lists, in ascending order of id."""

    image_ids: tuple[Id, ...]
    image_names: tuple[str | None, ...]
    image_sizes: F64Grid  # height and width, or NaN
    class_ids: tuple[Id, ...]
    class_names: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Instances:
    images: I32
    classes: I32
    boxes: F64Grid  # x, y, width, height; with masks, the box around each
    masks: Masks | None
    areas: F64  # what decides between small, medium and large
    findings: tuple[Finding, ...]

    def __post_init__(self) -> None:
        freeze(*vars(self).values(), *(self.masks or ()))


@dataclass(frozen=True, eq=False, repr=False)
class GroundTruth(Instances):
    catalogue: Catalogue
    crowd: Bools
    ignore: Bools


@dataclass(frozen=True, eq=False, repr=False)
class Detections(Instances):
    scores: F64
