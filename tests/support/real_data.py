"""The runs on real data that several tests go through."""

import json

import numpy as np

RUNS = [
    ("coco-2017-merged", "bbox"),
    ("coco-2017-merged", "segm"),
    ("coco-bbox-voc2007test", "bbox"),
    ("coco-roboflow-blood-cells", "bbox_annotation_ids_plus_1"),
    ("coco-roboflow-blood-cells", "segm_annotation_ids_plus_1"),
    ("coco-roboflow-medical-waste", "bbox_annotation_ids_plus_1"),
    *(
        (name, run)
        for name in ("coco-segm-pennfudan", "coco-segm-signs")
        for run in ("bbox", "segm", "segm_bbox_key_removed")
    ),
    ("coco-val2014-100", "bbox"),
    ("coco-val2014-100", "segm"),
    ("coco-val2014-100", "bbox_yolov5s"),
]


# Older numpy adds up long arrays in another order than it did for the recorded figures. That moves
# pycocotools' last bit just as it does ours, so the live comparison is exact with any version.
LAST_BITS = 0 if np.lib.NumpyVersion(np.__version__) >= "2.3.0" else 1e-15


def load(path):
    return json.loads(path.read_text())
