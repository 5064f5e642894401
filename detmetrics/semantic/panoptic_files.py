"""The JSON half of COCO's panoptic format: for each image, its PNG file and its segments."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from detmetrics.arrays import starts_of
from detmetrics.findings import Audit, excerpt, refusal
from detmetrics.formats.files import read_json
from detmetrics.formats.ids import as_ids, locate
from detmetrics.formats.options import FilePath, spelled
from detmetrics.native import F64, I32, I64, Bools
from detmetrics.tables import Id

ID_BITS = 24  # red, green and blue


class Segments(NamedTuple):
    """One side's segments, by image and then in the file's order."""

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


def read_document(path: FilePath, *keys: str) -> dict[str, Any]:
    document = read_json(path)
    for key in keys:
        if not isinstance(document, dict) or not isinstance(document.get(key), list):
            raise refusal(
                "not-coco", f'{path}: it has no "{key}" list, which COCO\'s panoptic format needs'
            )
    return document


def by_image(source: str, annotations: list[Any]) -> dict[Id, dict[str, Any]]:
    audit = Audit(source, lambda row: f"annotation {row + 1}")
    expected = {"image_id": object, "file_name": str, "segments_info": list}
    for key, kind in expected.items():
        sound = [isinstance(a, dict) and key in a and isinstance(a[key], kind) for a in annotations]
        audit.flag(
            "missing-field",
            "error",
            ~np.array(sound, bool),
            f'has no proper "{key}", which the panoptic format needs',
        )
    audit.stop_on_errors()
    ids: list[Any] = as_ids([annotation["image_id"] for annotation in annotations])
    last = {id_: row for row, id_ in enumerate(ids)}
    audit.flag(
        "bad-id",
        "error",
        np.array([id_ is None for id_ in ids], bool),
        "has an image_id that is no integer or string",
    )
    audit.flag(
        "ambiguous-image",
        "error",
        np.array([last[id_] != row for row, id_ in enumerate(ids)], bool),
        "has the image_id of a later one",
    )
    audit.stop_on_errors()
    return dict(zip(ids, annotations, strict=True))


def read_segments(
    path: FilePath,
    folder: FilePath | None,
    option: str,
    annotations: dict[Id, dict[str, Any]],
    class_ids: Sequence[Id],
) -> Segments:
    """By default the PNG files are in the folder that is named like the JSON file."""
    folder = Path(path).with_suffix("") if folder is None else Path(folder)
    if annotations and not folder.is_dir():
        raise refusal(
            "unreadable", f"{folder}: no such folder of PNG files; give it with {spelled(option)}"
        )
    infos = [info for annotation in annotations.values() for info in annotation["segments_info"]]
    starts = starts_of(np.array([len(a["segments_info"]) for a in annotations.values()], np.int64))
    image_ids = list(annotations)

    def name(row: int) -> str:
        image = int(starts.searchsorted(row, "right")) - 1
        return f"segment {row - starts[image] + 1} of image {excerpt(image_ids[image])}"

    audit = Audit(os.fspath(path), name)

    def column(key: str) -> list[Any]:
        return [info.get(key) if isinstance(info, dict) else None for info in infos]

    written = as_ids(column("id"))
    ids = np.array(
        [i if isinstance(i, int) and 0 < i < 1 << ID_BITS else 0 for i in written], np.int64
    )
    audit.flag("bad-id", "error", ids == 0, f'needs an "id" from 1 to {(1 << ID_BITS) - 1:,}')
    audit.stop_on_errors()
    keys = np.arange(len(image_ids)).repeat(np.diff(starts)) << ID_BITS | ids
    repeated = np.ones(len(ids), bool)
    repeated[np.unique(keys, return_index=True)[1]] = False
    audit.flag("bad-id", "error", repeated, "has the id of an earlier segment")
    categories = column("category_id")
    classes = locate(as_ids(categories), class_ids).indices
    audit.flag(
        "unknown-category",
        "error",
        classes < 0,
        lambda row: f"has category_id {excerpt(categories[row])}, which is not in the ground truth",
    )
    crowd = column("iscrowd")
    audit.flag(
        "wrong-type",
        "error",
        np.array([value not in (None, 0, 1) for value in crowd], bool),
        'has an "iscrowd" other than 0 or 1',
    )
    audit.stop_on_errors()
    return Segments(
        source=audit.source,
        image_ids=image_ids,
        paths=[f"{folder}{os.sep}{annotation['file_name']}" for annotation in annotations.values()],
        starts=starts,
        ids=ids,
        classes=classes,
        crowd=np.array(crowd, bool),
        stated_areas=np.array(
            [a if isinstance(a, int | float) else np.nan for a in column("area")], np.float64
        ),
    )
