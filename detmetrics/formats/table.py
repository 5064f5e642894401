"""The table of detection formats, and what the start of a file says about which it is in."""

import re
from typing import NamedTuple

from detmetrics.formats.source.files import HEAD_BYTES, read_head, suffix_of
from detmetrics.formats.source.places import files_under, in_archive, is_folder
from detmetrics.util.options import FilePath

GT, PREDICTIONS = "gt_format", "pred_format"  # the options that force a format
EITHER = (GT, PREDICTIONS)
JSON, XML, TEXT, TABLE = ".json", ".xml", ".txt", ".csv"
KINDS = {JSON: JSON, ".odgt": JSON, XML: XML, TEXT: TEXT, TABLE: TABLE, ".tsv": TABLE}  # by suffix
WHAT_IS_READ = "These are read as"
COCO_KEYS = {
    "images", "annotations", "categories", "image_id", "category_id", "bbox", "score",
    "segmentation", "keypoints",
}  # fmt: skip
_KEY = re.compile(r'"(\w+)"\s*:')


class Format(NamedTuple):
    title: str
    module: str  # of `readers`, imported when it is met
    kinds: tuple[str, ...]
    sides: tuple[str, ...] = (GT,)
    keys: str = ""  # that tell its JSON from others'; "|" stands between sets that each suffice
    protocol: str = ""  # what its benchmark does, and ours do not


# They are tried in this order.
FORMATS = {
    "cvatvideo": Format("CVAT for video", "cvat_video", (XML,)),
    "cvat": Format("CVAT for images", "cvat", (XML,)),
    "voc": Format("VOC", "voc", (XML,)),
    "labelme": Format("LabelMe", "labelme", (JSON,), keys="shapes|imageData"),
    "labelstudio": Format(
        "Label Studio", "label_studio", (JSON,), keys="annotations data|annotations result"
    ),
    "labelstudiomin": Format(
        "JSON-MIN", "label_studio_min", (JSON,), keys="annotation_id|original_width x y"
    ),
    "createml": Format(
        "Create ML", "create_ml", (JSON,), EITHER,
        "label coordinates|image annotations|imagefilename annotation",
    ),
    "supervisely": Format(
        "Supervisely", "supervisely", (JSON,), EITHER, "classTitle|objects size tags"
    ),
    "via": Format(
        "VIA", "via", (JSON, TABLE), keys="_via_settings|shape_attributes|regions file_attributes"
    ),
    "bdd100k": Format(
        "BDD100K", "bdd100k", (JSON,), EITHER, "box2d|name timestamp category bbox|name labels"
    ),
    "darknet": Format("darknet", "darknet", (JSON,), (PREDICTIONS,), "frame_id objects"),
    "mmdetection": Format("mmdetection", "mmdetection", (JSON,), (PREDICTIONS,), "labels scores"),
    "crowdhuman": Format(
        "CrowdHuman", "crowdhuman", (JSON,), EITHER, "gtboxes|dtboxes",
        "clips boxes to the image, and reports AP at IoU 0.5 and the miss rate",
    ),
    "csv": Format("tables", "csv_boxes", (TABLE, TEXT), EITHER),
    "keras": Format("Keras text", "keras", (TEXT,)),
    "retinanet": Format("tables without a header", "headless", (TABLE, TEXT), EITHER),
    "kitti": Format(
        "KITTI", "kitti", (TEXT,), EITHER,
        protocol="has three levels of difficulty, an IoU for each class, and excuses vans",
    ),
    "visdrone": Format(
        "VisDrone", "visdrone", (TEXT,), EITHER,
        protocol="drops objects in ignored regions, allows 500 detections and weights the classes",
    ),
    "dota": Format("DOTA", "dota", (TEXT,)),
    "devkit": Format("the VOC devkit", "devkit", (TEXT,), (PREDICTIONS,)),
    "xywhr": Format("centre, size and angle", "xywhr", (TEXT,), EITHER),
    "yolo": Format("YOLO", "yolo", (TEXT,), EITHER),
    "txt": Format("lines of a class and a box", "text", (TEXT,), EITHER),
}  # fmt: skip


def kind_of(name: str) -> str | None:
    """Of a file that may hold labels."""
    return KINDS.get(suffix_of(name))


def what_is_read(side: str) -> str:
    titles = ["COCO", *(each.title for each in FORMATS.values() if side in each.sides)]
    return f"{WHAT_IS_READ} {'ground truth' if side == GT else 'predictions'}: {'; '.join(titles)}"


def keys_in(head: str) -> list[str]:
    return list(dict.fromkeys(_KEY.findall(head)))


def json_format(head: str) -> str | None:
    """By the keys at the start of a JSON file: a name in FORMATS, "coco" or None."""
    keys = set(keys_in(head))
    are_tasks = head.startswith("[") and "annotations" in keys
    if are_tasks or not (keys >= {"image_id", "category_id"} or keys >= {"images", "file_name"}):
        for name, each in FORMATS.items():
            if each.keys and any(keys >= set(own.split()) for own in each.keys.split("|")):
                return name
    may_come_later = head.startswith("{") and len(head) > HEAD_BYTES // 4
    return "coco" if keys & COCO_KEYS or may_come_later or not keys else None


def looks_like_coco(path: FilePath) -> bool:
    """Of a file, or of an archive with one JSON file."""
    if is_folder(path):
        inside = in_archive(path)
        names = files_under(path) if inside and not inside[1] else []
        if [suffix_of(name) for name in names if kind_of(name) == JSON] != [JSON]:
            return False
        if any(name.endswith("notes.json") for name in names):  # Label Studio's, of YOLO labels
            return False
    head = read_head(path)
    if head.startswith(("[", "{")):
        return json_format(head) == "coco"
    return suffix_of(str(path)) in (JSON, ".zip")
