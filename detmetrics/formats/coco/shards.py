"""Results that are spread over several files, as workers write them."""

import itertools
import os
from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from detmetrics.findings import Finding, InputError, about_names, excerpt, input_error
from detmetrics.formats.coco import inputs
from detmetrics.formats.coco.record_kernels import Needs
from detmetrics.formats.coco.records import Records
from detmetrics.formats.coco.regions import outer_boxes
from detmetrics.formats.json.token_kernels import NO_TOKEN
from detmetrics.formats.repeats import ImageRows, same_but_for_rounding
from detmetrics.native import I32, I64, Bools
from detmetrics.util.arrays import distinct, group_rows
from detmetrics.util.options import FilePath
from detmetrics.util.reads import note_read


def are_shards(data: Any) -> bool:
    return isinstance(data, list | tuple) and bool(data) and isinstance(data[0], str | os.PathLike)


def read_shards(
    paths: Sequence[FilePath], needs: Needs, executor: Executor | None
) -> tuple[Records, list[Finding], int]:
    """The records of all files, and how many were left out because their image came again."""
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise input_error("ambiguous-image", "the same file of results is given twice")
    for path in paths:  # an executor's workers cannot
        note_read(path)
    shards = list((executor.map if executor else map)(partial(_read_shard, needs), paths))
    joined = _joined(shards)
    files = np.arange(len(shards)).repeat(list(map(len, shards)))
    repeats = _repeated_rows(joined, files)
    if not repeats.any():
        return joined, [], 0
    names = [joined.ids["image_id"][code] for code in distinct(joined.columns["image_id"][repeats])]
    message = "several files have the same results for these images, which count once"
    kept = [shard.take(~repeats[files == index]) for index, shard in enumerate(shards)]
    return _joined(kept), [about_names("repeated-images", message, names)], int(repeats.sum())


def _repeated_rows(records: Records, files: I64) -> Bools:
    """Workers divide the images or the classes. Where both overlap, results must agree."""
    images, classes = records.columns["image_id"], records.columns["category_id"]
    rows, starts = group_rows(images, len(records.ids["image_id"]))
    firsts, lasts = (rows[ends[np.diff(starts) > 0]] for ends in (starts[:-1], starts[1:] - 1))
    repeats = np.zeros(len(records), bool)
    shared = images[firsts[files[firsts] != files[lasts]]]
    if len(shared) == 0:
        return repeats
    contested = np.flatnonzero(np.isin(images, shared))
    boxes = outer_boxes(records, contested, np.full((len(contested), 2), np.nan))

    def part(rows: I32) -> ImageRows:
        own, scores = boxes[contested.searchsorted(rows)], records.columns["score"][rows]
        return ImageRows(classes[rows].astype(np.int64), own, own[:, 2] * own[:, 3], scores)

    for image in shared.tolist():
        own = rows[starts[image] : starts[image + 1]]
        # One long list may have been cut into files in the middle of an image.
        may_be_cut = own[-1] - own[0] + 1 == len(own) < len(records)
        parts = np.split(own, np.flatnonzero(np.diff(files[own])) + 1)
        for earlier, later in itertools.combinations(parts, 2):
            if set(classes[earlier].tolist()).isdisjoint(classes[later].tolist()):
                continue
            if same_but_for_rounding(part(earlier), part(later)):
                repeats[later] = True
            elif not may_be_cut:
                raise _several_models(records, files[earlier[0]], files[later[0]], later[0])
    return repeats


def _several_models(records: Records, first: int, second: int, row: int) -> InputError:
    names = " and ".join(records.shards[file][1] for file in (first, second))
    problem = (
        f"{names} have different results for the same images and classes, such as image "
        f"{excerpt(records.id_at('image_id', row))}, as two models or checkpoints do"
    )
    advice = "score each alone, or use `detmetrics compare`; to pool them, join them in one file"
    return input_error("several-models", f"{problem}; {advice}")


def _read_shard(needs: Needs, path: FilePath) -> Records:
    contents = inputs.read(path, "predictions", "result", needs)
    if contents.records is None or contents.lists is not None:
        problem = "each of several files must be a plain list of COCO results"
        raise input_error("not-coco", f"{path}: {problem}")
    return contents.records


def _joined(shards: list[Records]) -> Records:
    columns = [dict(shard.columns) for shard in shards]
    ids: dict[str, list[Any]] = {}
    file_names: dict[int, Any] = {}
    for name in ("image_id", "category_id"):
        known = {repr(id_): id_ for shard in shards for id_ in shard.ids[name]}
        code_of, ids[name] = dict(zip(known, itertools.count())), list(known.values())
        for shard, own in zip(shards, columns, strict=True):
            codes = [code_of[repr(id_)] for id_ in shard.ids[name]]
            own[name] = np.array([*codes, NO_TOKEN], np.int32)[own[name]]
            if name == "image_id":
                file_names |= {codes[code]: n for code, n in shard.file_names.items() if code >= 0}
    return Records(
        source=shards[0].source
        if len(shards) == 1
        else f"{shards[0].source} and the files after it",
        noun=shards[0].noun,
        columns={name: np.concatenate([own[name] for own in columns]) for name in columns[0]},
        ids=ids,
        first_mistyped={
            k: v for shard in reversed(shards) for k, v in shard.first_mistyped.items()
        },
        file_names=file_names,
        shards=tuple((len(shard), shard.source, shard.origins) for shard in shards),
    )
