"""What is known about each image, such as its camera: from a COCO file or from a table."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from detmetrics.findings import excerpt, input_error, listing
from detmetrics.formats.coco.catalogue import entries_by_id
from detmetrics.formats.coco.ground_truth import NEEDS
from detmetrics.formats.coco.inputs import read
from detmetrics.formats.csv_tables import IMAGE_HEADINGS, plain_heading, read_table
from detmetrics.formats.source.places import is_folder
from detmetrics.formats.table import looks_like_coco
from detmetrics.geometry.boxes import Boxes
from detmetrics.util.ids import Id
from detmetrics.util.names import find_images, find_names
from detmetrics.util.options import FilePath

_NO_VALUE = re.compile(r"nan|null|n/a|#n/a|#.*[!?]", re.I)  # the last are a spreadsheet's errors
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)?", re.I)


class Field(NamedTuple):
    source: str
    images: Sequence[Any]
    values: Sequence[Any]
    by_id: bool  # whether the images are more likely ids than file names

    def of_images(self, ids: Sequence[Id], names: Sequence[Id]) -> list[Any]:
        """The value of each of these images, or None."""
        ways = [find_images(self.images, names), find_names(self.images, ids, [str])]
        found = max(ways[::-1] if self.by_id else ways, key=lambda way: np.count_nonzero(way >= 0))
        values: list[Any] = [None] * len(ids)
        for image, value in zip(found.tolist(), self.values, strict=True):
            if image >= 0 and value is not None and value == value and value != "":
                if values[image] not in (None, value):
                    problem = f"has both {excerpt(values[image])} and {excerpt(value)}"
                    raise input_error(
                        "bad-record", f"{self.source}: {excerpt(names[image])} {problem}"
                    )
                values[image] = value
        if all(value is None for value in values):
            problem = f"it has no value for any image that was scored, such as {excerpt(names[0])}"
            raise input_error("no-metadata", f"{self.source}: {problem}")
        return values


def read_field(path: FilePath, name: str) -> Field:
    source = os.fspath(path)
    if is_folder(path) and not looks_like_coco(path):
        raise input_error("no-metadata", f"{source}: give the metadata as a table or a COCO file")
    return _from_coco(source, name) if looks_like_coco(path) else _from_table(source, name)


def _from_coco(source: str, name: str) -> Field:
    lists = read(source, "ground truth", "annotation", NEEDS[Boxes]).lists or {}
    images = list(entries_by_id(lists.get("images")).values())
    if name not in (fields := sorted({key for image in images for key in image})):
        problem = f"its images have no field {excerpt(name)}; they have {listing(fields)}"
        raise input_error("no-metadata", f"{source}: {problem}")
    key = "file_name" if all("file_name" in image for image in images) else "id"
    keys, values = ([image.get(each) for image in images] for each in (key, name))
    return Field(source, keys, values, key == "id")


def _from_table(source: str, name: str) -> Field:
    aliases = {"image": (*IMAGE_HEADINGS, "name", "id"), "value": [plain_heading(name)]}
    if not (table := read_table(Path(source), aliases, lambda roles: len(roles) == 2)):
        problem = f"expected a table with the columns image and {excerpt(name)}"
        raise input_error("no-metadata", f"{source}: {problem}")
    by_id = plain_heading(table.headings["image"]).endswith("id")
    cells = ["" if _NO_VALUE.fullmatch(cell) else cell for cell in table.cells["value"]]
    if not all(map(_NUMBER.fullmatch, filter(None, cells))):
        return Field(source, table.cells["image"], cells, by_id)
    numbers = replace(table, cells={"value": cells}).numbers("value", empty=np.nan)
    return Field(source, table.cells["image"], numbers.tolist(), by_id)
