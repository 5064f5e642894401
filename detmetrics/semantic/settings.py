"""What the user says about the labels, checked and with every file read."""

from dataclasses import dataclass

from detmetrics.semantic.presets import Category, Numbering
from detmetrics.util.ids import Id

MAX_CLASSES = 4096
TRUE_CUT = 0.5  # the threshold is for the predictions; soft ground truth is cut in the middle


@dataclass(frozen=True)
class LabelSettings:
    num_classes: int | None
    names: dict[int, str]
    names_source: str
    ignore: (
        frozenset[int] | None
    )  # values, as they are after remapping; None to let the data decide
    ignored_by_name: frozenset[int]  # classes
    colours: dict[int, int]  # labels by packed colour
    numberings: tuple[Numbering, ...]  # that either side may have, the likeliest first
    gt_remap: dict[int, int]
    pred_remap: dict[int, int]
    reduce_zero_label: bool
    pred_offset: int
    threshold: float | None
    resize: bool
    only_classes: frozenset[Id] | None  # ids or names; what they name may depend on the data
    categories: tuple[Category, ...]
    boundary: bool

    def reading(self, side: int) -> tuple[float | None, bool, int | None]:
        """For the truth (0) or the predictions: where to cut floats, if RGB may come, and K."""
        cut = self.threshold if side or self.threshold is None else TRUE_CUT
        return cut, bool(self.colours), self.num_classes

    @property
    def renumbers(self) -> bool:
        return bool(self.gt_remap or self.pred_remap or self.reduce_zero_label or self.pred_offset)
