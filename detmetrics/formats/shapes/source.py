"""What the reader of a format is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from detmetrics.formats.shapes.folders import LabelFiles
from detmetrics.formats.shapes.lines import Lines
from detmetrics.util.ids import Id


@dataclass(frozen=True)
class LabelSource:
    files: LabelFiles
    forced: bool  # the user named the format, so it need not be recognised
    scored: bool  # predictions, and not ground truth
    known_images: Sequence[Id] = ()  # the ground truth's, for predictions

    @cached_property
    def lines(self) -> Lines:
        """Read once, however many of the text formats look at them."""
        return Lines(self.files)
