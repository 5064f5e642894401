"""Results that are spread over several files, as workers write them."""

import itertools
import os
from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from detmetrics.findings import Finding, about_names, input_error
from detmetrics.formats.coco import inputs
from detmetrics.formats.coco.record_kernels import Needs
from detmetrics.formats.coco.records import Records
from detmetrics.formats.json.token_kernels import NO_TOKEN
from detmetrics.util.options import FilePath


def are_shards(data: Any) -> bool:
    return isinstance(data, list | tuple) and bool(data) and isinstance(data[0], str | os.PathLike)


def read_shards(
    paths: Sequence[FilePath], needs: Needs, executor: Executor | None
) -> tuple[Records, list[Finding]]:
    """The records of all files. A few images that come again, as samplers pad, count once."""
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise input_error("ambiguous-image", "the same file of results is given twice")
    shards = list((executor.map if executor else map)(partial(_read_shard, needs), paths))
    seen: set[Any] = set()
    repeated: list[Any] = []
    for index, shard in enumerate(shards):
        again = [repr(id_) in seen for id_ in shard.ids["image_id"]]
        seen.update(map(repr, shard.ids["image_id"]))
        if 0 < 2 * sum(again) <= len(again):  # otherwise the files are not split by image
            repeated += itertools.compress(shard.ids["image_id"], again)
            shards[index] = shard.take(~np.append(again, False)[shard.columns["image_id"]])
    message = "several files have results for these images, and those of the first count"
    findings = [about_names("repeated-images", message, repeated)] if repeated else []
    return _joined(shards), findings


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
