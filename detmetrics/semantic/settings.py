"""What the user says about the labels, checked and with every file read."""

from dataclasses import dataclass

from detmetrics.semantic.presets import Numbering

MAX_CLASSES = 4096
TRUE_CUT = 0.5  # the threshold is for the predictions; soft ground truth is cut in the middle


@dataclass(frozen=True)
class LabelSettings:
    num_classes: int | None
    names: dict[int, str]
    ignore: frozenset[int] | None  # None to let the data decide
    colours: dict[int, int]  # labels by packed colour
    palettes_are_colours: bool
    numberings: tuple[tuple[Numbering, Numbering], ...]
    gt_remap: dict[int, int]
    pred_remap: dict[int, int]
    reduce_zero_label: bool
    pred_offset: int
    threshold: float | None
    resize: bool

    def reading(self, side: int) -> tuple[float | None, bool]:
        """For the ground truth (0) or the predictions: where to cut floats, and if RGB may come."""
        return self.threshold if side or self.threshold is None else TRUE_CUT, bool(self.colours)

    @property
    def renumbers(self) -> bool:
        return bool(self.gt_remap or self.pred_remap or self.reduce_zero_label or self.pred_offset)
