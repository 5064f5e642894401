"""What the user may say about the inputs, where the files cannot tell."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Literal, TypedDict, get_args

from detmetrics.findings import bad_option, excerpt
from detmetrics.geometry.boxes import BoxFormat
from detmetrics.util.options import FilePath, check_choice

ClassNames = FilePath | Sequence[str] | Mapping[int, str]
GtFormat = Literal[
    "coco", "voc", "yolo", "cvat", "cvatvideo", "labelme", "labelstudio", "labelstudiomin",
    "createml", "supervisely", "via", "bdd100k", "crowdhuman", "csv", "retinanet", "keras", "kitti",
    "visdrone", "dota", "xywhr", "txt",
]  # fmt: skip
PredFormat = Literal[
    "coco", "ultralytics", "yolo", "darknet", "createml", "supervisely", "bdd100k", "crowdhuman",
    "mmdetection", "csv", "retinanet", "kitti", "visdrone", "devkit", "xywhr", "txt",
]  # fmt: skip
ScorePlace = Literal["first", "last"]
SizeBy = Literal["box", "mask"]


@dataclass(frozen=True)
class ReadOptions:
    """The two sets of options below, checked and with their defaults. `evaluate` describes each."""

    size_by: SizeBy = "box"
    ignore_unknown: bool = False
    classes: ClassNames | None = None
    gt_classes: ClassNames | None = None
    first_class_id: int | None = None
    images: FilePath | None = None
    split: str | None = None
    gt_format: GtFormat | None = None
    pred_format: PredFormat | None = None
    gt_box_format: BoxFormat | None = None
    pred_box_format: BoxFormat | None = None
    score_place: ScorePlace | None = None
    executor: Executor | None = None
    image_set: FilePath | None = None  # which takes the place of a data set's own
    hierarchy: FilePath | None = None
    image_labels: FilePath | None = None
    drops_inverted_boxes: bool = False  # as Open Images' evaluator does
    needs_labels: bool = True  # which a test set's list of images has not

    def __post_init__(self) -> None:
        check_choice("size_by", self.size_by, get_args(SizeBy))
        formats = {"gt_format": GtFormat, "pred_format": PredFormat, "score_place": ScorePlace}
        formats |= dict.fromkeys(("gt_box_format", "pred_box_format"), BoxFormat)
        for option, choices in formats.items():
            if (value := getattr(self, option)) is not None:
                check_choice(option, value, get_args(choices))
        if not isinstance(self.split, str | None):
            raise bad_option(f"split is {excerpt(self.split)}; give a name such as 'val'")
        if self.first_class_id not in (None, 0, 1):
            raise bad_option(f"first_class_id is {excerpt(self.first_class_id)}; use 0 or 1")


class GroundTruthOptions(TypedDict, total=False):
    split: str | None
    images: FilePath | None
    gt_classes: ClassNames | None
    gt_format: GtFormat | None
    gt_box_format: BoxFormat | None


class PredictionOptions(TypedDict, total=False):
    size_by: SizeBy
    ignore_unknown: bool
    classes: ClassNames | None
    first_class_id: int | None
    pred_format: PredFormat | None
    pred_box_format: BoxFormat | None
    score_place: ScorePlace | None
    executor: Executor | None
