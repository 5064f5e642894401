"""A data set, with the labels of each split that may be meant."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from detmetrics.findings import excerpt, input_error, listing
from detmetrics.formats.shapes.folders import LabelFiles
from detmetrics.util.input_records import InputRecord
from detmetrics.util.options import option_name

Labels = Path | Callable[[], LabelFiles]  # the second are gathered only if they are needed


class DataSet(NamedTuple):
    source: Path
    splits: Mapping[str, Labels]  # the name is empty where there are no splits
    usual: str  # the one to try first, which may be declared and yet absent
    declaration: Path | None = None  # a data YAML, or darknet's .data file
    class_list: Path | None = None
    # The images of the splits that are parts of the usual one.
    image_sets: Mapping[str, list[str]] = {}
    absent: Mapping[str, Any] = {}  # what is declared for the splits whose labels are not found
    is_one_file: bool = False  # from which the reader takes each split

    def labels_of(self, split: str) -> Path | LabelFiles:
        if split not in self.splits:
            written, advice = excerpt(self.absent.get(split)), "give that folder itself"
            if self.splits:
                advice += (
                    f", or choose among {listing(list(self.splits))} with {option_name('split')}"
                )
            problem = f'no folder of labels is found for its "{split}" images, {written}; {advice}'
            raise input_error("unknown-format", f"{self.declaration}: {problem}")
        labels = self.splits[split]
        return labels if isinstance(labels, Path) else labels()

    def record(self, split: str, labels: str) -> InputRecord:
        """`labels` is where that split's were found."""
        record: InputRecord = {"split": split} if split else {}
        return (
            record | {"source": str(self.source), "labels": labels} if self.declaration else record
        )
