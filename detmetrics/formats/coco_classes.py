"""COCO's 80 classes, as detectors count them and by the data set's own ids."""

from detmetrics.util.ids import Id

COCO_GAPS = (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)
COCO_IDS = tuple(id_ for id_ in range(1, 91) if id_ not in COCO_GAPS)
_NAMES = """person, bicycle, car, motorcycle, airplane, bus, train, truck, boat, traffic light,
    fire hydrant, stop sign, parking meter, bench, bird, cat, dog, horse, sheep, cow, elephant,
    bear, zebra, giraffe, backpack, umbrella, handbag, tie, suitcase, frisbee, skis, snowboard,
    sports ball, kite, baseball bat, baseball glove, skateboard, surfboard, tennis racket, bottle,
    wine glass, cup, fork, knife, spoon, bowl, banana, apple, sandwich, orange, broccoli, carrot,
    hot dog, pizza, donut, cake, chair, couch, potted plant, bed, dining table, toilet, tv, laptop,
    mouse, remote, keyboard, cell phone, microwave, oven, toaster, sink, refrigerator, book, clock,
    vase, scissors, teddy bear, hair drier, toothbrush"""
COCO_NAMES = tuple(name.strip() for name in _NAMES.split(","))
BUILT_IN: dict[str, dict[Id, str]] = {
    "coco80": dict(enumerate(COCO_NAMES)),
    "coco91": dict(zip(COCO_IDS, COCO_NAMES, strict=True)),
}
