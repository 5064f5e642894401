"""`pycocotools.coco`. Records stay columns until somebody asks for the dicts."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from detmetrics.compat import mask
from detmetrics.findings import listing
from detmetrics.formats.coco import inputs
from detmetrics.formats.coco.record_kernels import Needs
from detmetrics.formats.coco.records import EVERY_FIELD, Records, bits
from detmetrics.geometry.terms import DILATION_RATIO
from detmetrics.util.ids import as_ids
from detmetrics.util.memory import keep_freed_arrays

ON_DEMAND = ("dataset", "anns", "imgToAnns", "catToImgs")
_RESULT_FIELDS = bits("image_id", "category_id", "score", "bbox", "segmentation", "keypoints")


class Unopened(NamedTuple):
    records: Records
    lists: dict[str, Any]
    text: Callable[[], bytes]  # the JSON as it was when it was read
    are_results: bool


class COCO:
    """pycocotools' `COCO`, of an `annotation_file`: a path, a dict, or None for an empty one.

    It may be edited, subclassed, copied and pickled. As in boundary-iou-api, `get_boundary` fixes
    the `dilation_ratio` of its boundaries and of its results' boundaries.

    >>> len(COCO("data/gt.json").getImgIds())
    24
    """

    dataset: dict[str, Any]
    anns: dict[Any, Any]
    imgToAnns: dict[Any, list[Any]]
    catToImgs: dict[Any, list[Any]]
    get_boundary, dilation_ratio = False, DILATION_RATIO  # for a subclass that skips __init__

    def __init__(
        self,
        annotation_file: Any = None,
        get_boundary: bool = False,
        dilation_ratio: float = DILATION_RATIO,
    ) -> None:
        self.get_boundary, self.dilation_ratio = get_boundary, dilation_ratio
        self.imgs: dict[Any, Any] = {}
        self.cats: dict[Any, Any] = {}
        if annotation_file is None:
            self.dataset, self.anns = {}, {}
            self.imgToAnns, self.catToImgs = defaultdict(list), defaultdict(list)
            return
        if isinstance(annotation_file, Mapping):
            self.dataset = dict(annotation_file)
        else:
            keep_freed_arrays()
            contents, text = inputs.read_and_keep(annotation_file, "annotation", EVERY_FIELD)
            lists = contents.lists or {}
            if contents.records and type(self).createIndex is COCO.createIndex:
                self._defer(Unopened(contents.records, lists, text, are_results=False))
                return
            self.dataset = json.loads(text())
        self.createIndex()

    def createIndex(self) -> None:
        dataset = self.dataset
        self.anns, self.imgToAnns, self.catToImgs = {}, defaultdict(list), defaultdict(list)
        for annotation in dataset.get("annotations", ()):
            self.anns[annotation["id"]] = annotation
            self.imgToAnns[annotation["image_id"]].append(annotation)
            if "categories" in dataset:
                self.catToImgs[annotation["category_id"]].append(annotation["image_id"])
        self._index_lists(dataset)

    def info(self) -> None:
        for key, value in self.dataset["info"].items():
            print(f"{key}: {value}")

    def getAnnIds(
        self, imgIds: Any = (), catIds: Any = (), areaRng: Any = (), iscrowd: Any = None
    ) -> list[Any]:
        images, classes = _listed(imgIds), set(_listed(catIds))
        of_images = [each for id_ in images for each in self.imgToAnns.get(id_, ())]
        found = of_images if images else self.dataset["annotations"]
        return [
            annotation["id"]
            for annotation in found
            if (not classes or annotation["category_id"] in classes)
            and (len(areaRng) == 0 or areaRng[0] < annotation["area"] < areaRng[1])
            and (iscrowd is None or annotation["iscrowd"] == iscrowd)
        ]

    def getCatIds(self, catNms: Any = (), supNms: Any = (), catIds: Any = ()) -> list[Any]:
        wanted = {"name": _listed(catNms), "supercategory": _listed(supNms), "id": _listed(catIds)}
        return [
            category["id"]
            for category in self._list("categories")
            if all(not values or category[key] in values for key, values in wanted.items())
        ]

    def getImgIds(self, imgIds: Any = (), catIds: Any = ()) -> list[Any]:
        """With categories, the images that have all of them."""
        images, classes = _listed(imgIds), _listed(catIds)
        if not images and not classes:
            return list(self.imgs)
        ids = set(images or self.catToImgs[classes.pop(0)])
        for id_ in classes:
            ids &= set(self.catToImgs[id_])
        return list(ids)

    def loadAnns(self, ids: Any = ()) -> list[Any]:
        return [self.anns[id_] for id_ in _listed(ids)]

    def loadCats(self, ids: Any = ()) -> list[Any]:
        return [self.cats[id_] for id_ in _listed(ids)]

    def loadImgs(self, ids: Any = ()) -> list[Any]:
        return [self.imgs[id_] for id_ in _listed(ids)]

    def loadRes(self, resFile: Any) -> "COCO":
        """From a path, a list of dicts, which stay as they are, or an N x 7 array."""
        keep_freed_arrays()
        results = COCO(None, self.get_boundary, self.dilation_ratio)
        needs = Needs(_RESULT_FIELDS, 0, visibility=False)
        lists = {
            "images": list(self._list("images")),
            "categories": [dict(c) for c in self._list("categories")],
        }
        if isinstance(resFile, np.ndarray):
            records = inputs.read(resFile, "results", "result", needs).records
            text: Callable[[], bytes] | None = partial(_array_as_json, resFile.copy())
        elif isinstance(resFile, str | os.PathLike):
            contents, text = inputs.read_and_keep(resFile, "result", needs)
            records = contents.records if contents.lists is None else None
        else:
            records, text = inputs.snapshot(resFile, "results", "result", needs)
        if text and records and _are_alike(records):
            image_ids: Iterable[Any] = as_ids(records.ids["image_id"])
            results._defer(Unopened(records, lists, text, are_results=True))
        else:
            annotations = json.loads(text()) if text else resFile
            assert isinstance(annotations, list), "results must be a list of records"
            image_ids = (annotation["image_id"] for annotation in annotations)
            results.dataset = lists | {"annotations": _completed(annotations)}
            results.createIndex()
        unknown = set(image_ids) - set(self.imgs)
        if unknown:
            strays = listing(list(unknown))
            raise AssertionError(f"results for images that the ground truth lacks: {strays}")
        return results

    def loadNumpyAnnotations(self, data: Any) -> list[dict[str, Any]]:
        return inputs.array_as_dicts(data)

    def annToRLE(self, ann: Mapping[str, Any]) -> Any:
        image = self.imgs[ann["image_id"]]
        return mask.segmToRle(ann["segmentation"], image.get("width"), image.get("height"))

    def annToMask(self, ann: Mapping[str, Any]) -> Any:
        return mask.decode(self.annToRLE(ann))

    def showAnns(self, *_: Any, **__: Any) -> None:
        raise NotImplementedError("detmetrics.compat does not draw annotations")

    def download(self, *_: Any, **__: Any) -> None:
        raise NotImplementedError("detmetrics.compat does not download images")

    def unopened(self) -> Unopened | None:
        """The columns, until somebody sees or assigns a dict that could then differ from them."""
        state = vars(self)
        return state.get("_unopened") if state.keys().isdisjoint(ON_DEMAND) else None

    def __getattr__(self, name: str) -> Any:
        if name not in ON_DEMAND or "_unopened" not in vars(self):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        self._open()
        return vars(self)[name]

    def __copy__(self) -> "COCO":
        """A shallow copy shares the dicts, so they must exist."""
        if "_unopened" in vars(self):
            self._open()
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def _defer(self, unopened: Unopened) -> None:
        for name in ON_DEMAND:
            vars(self).pop(name, None)
        self._unopened = unopened
        self._index_lists(unopened.lists)

    def _open(self) -> None:
        _, lists, text, are_results = vars(self).pop("_unopened")
        opened, content = COCO(), json.loads(text())
        opened.dataset = ({"annotations": _completed(content)} if are_results else content) | lists
        opened.createIndex()
        for name in ON_DEMAND:
            vars(self).setdefault(name, getattr(opened, name))

    def _index_lists(self, lists: Mapping[str, Any]) -> None:
        self.imgs = {image["id"]: image for image in lists.get("images", ())}
        self.cats = {category["id"]: category for category in lists.get("categories", ())}

    def _list(self, key: str) -> list[Any]:
        is_open = "dataset" in vars(self)
        return (self.dataset if is_open else self._unopened.lists).get(key, [])


def _listed(ids: Any) -> list[Any]:
    is_many = isinstance(ids, Iterable) and not isinstance(ids, str) and getattr(ids, "ndim", 1) > 0
    return list(ids) if is_many else [ids]


def _array_as_json(array: Any) -> bytes:
    return json.dumps(inputs.array_as_dicts(array)).encode()


def _are_alike(records: Records) -> bool:
    """Whether every record has the first one's fields, as it decides for all."""
    given = records.columns["given"]
    has_region = given[0] & bits("bbox", "segmentation", "keypoints")
    return bool(has_region and (given == given[0]).all() and not records.columns["mistyped"].any())


def _completed(results: list[Any]) -> list[dict[str, Any]]:
    """Copies with an id and an area. The first record decides what the area is taken from."""
    if not results:
        raise IndexError("the results are empty")  # the type that clients catch
    first, copies = results[0], [dict(result) for result in results]
    if len(first.get("bbox", ())):
        for result in copies:
            result.setdefault("segmentation", [mask.rectangle(result["bbox"])])
            result.update(area=result["bbox"][2] * result["bbox"][3], iscrowd=0)
    elif "segmentation" in first:
        rles = [result["segmentation"] for result in copies]
        for result, area, box in zip(copies, mask.area(rles), mask.toBbox(rles), strict=True):
            result.update(area=area, iscrowd=0, bbox=result.get("bbox", box))
    elif "keypoints" in first:
        for result in copies:
            xs, ys = result["keypoints"][0::3], result["keypoints"][1::3]
            width, height = max(xs) - min(xs), max(ys) - min(ys)
            result.update(area=width * height, bbox=[min(xs), min(ys), width, height])
    for number, result in enumerate(copies, 1):
        result["id"] = number
    return copies
