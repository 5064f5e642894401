"""The classes of well-known data sets, and the ways in which their files number them."""

from collections.abc import Mapping
from typing import NamedTuple

from detmetrics.util.colours import Rgb

VOID = -(1 << 62)  # the label of a pixel that belongs to no class
NOT_A_LABEL = VOID - 1


class Numbering(NamedTuple):
    name: str
    classes: tuple[int, ...] | None = None  # by the value in the file; None if they are the same


class Category(NamedTuple):
    name: str
    classes: range


class Preset(NamedTuple):
    names: tuple[str, ...]
    colours: Mapping[Rgb, int]
    numberings: tuple[Numbering, ...]  # that either side may have, the likeliest first
    categories: tuple[Category, ...] = ()


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(","))


def _voc_colour(label: int) -> Rgb:
    """The label's bits are dealt out to red, green and blue, from their highest bits down."""
    red, green, blue = (
        sum((label >> 3 * turn + channel & 1) << 7 - turn for turn in range(3))
        for channel in range(3)
    )
    return red, green, blue


_VOC = _names(
    """background, aeroplane, bicycle, bird, boat, bottle, bus, car, cat, chair, cow, diningtable,
    dog, horse, motorbike, person, pottedplant, sheep, sofa, train, tvmonitor"""
)
_CITYSCAPES = {  # by label id
    7: ("road", (128, 64, 128)),
    8: ("sidewalk", (244, 35, 232)),
    11: ("building", (70, 70, 70)),
    12: ("wall", (102, 102, 156)),
    13: ("fence", (190, 153, 153)),
    17: ("pole", (153, 153, 153)),
    19: ("traffic light", (250, 170, 30)),
    20: ("traffic sign", (220, 220, 0)),
    21: ("vegetation", (107, 142, 35)),
    22: ("terrain", (152, 251, 152)),
    23: ("sky", (70, 130, 180)),
    24: ("person", (220, 20, 60)),
    25: ("rider", (255, 0, 0)),
    26: ("car", (0, 0, 142)),
    27: ("truck", (0, 0, 70)),
    28: ("bus", (0, 60, 100)),
    31: ("train", (0, 80, 100)),
    32: ("motorcycle", (0, 0, 230)),
    33: ("bicycle", (119, 11, 32)),
}
_CITYSCAPES_CATEGORIES = (
    Category("flat", range(2)),
    Category("construction", range(2, 5)),
    Category("object", range(5, 8)),
    Category("nature", range(8, 10)),
    Category("sky", range(10, 11)),
    Category("human", range(11, 13)),
    Category("vehicle", range(13, 19)),
)
_CITYSCAPES_VOID: tuple[Rgb, ...] = (  # the colours of the classes that are not scored
    (0, 0, 0), (111, 74, 0), (81, 0, 81), (250, 170, 160), (230, 150, 140), (180, 165, 180),
    (150, 100, 100), (150, 120, 90), (0, 0, 90), (0, 0, 110),
)  # fmt: skip
_ADE20K = _names(
    """wall, building, sky, floor, tree, ceiling, road, bed, windowpane, grass, cabinet, sidewalk,
    person, earth, door, table, mountain, plant, curtain, chair, car, water, painting, sofa, shelf,
    house, sea, mirror, rug, field, armchair, seat, fence, desk, rock, wardrobe, lamp, bathtub,
    railing, cushion, base, box, column, signboard, chest of drawers, counter, sand, sink,
    skyscraper, fireplace, refrigerator, grandstand, path, stairs, runway, case, pool table, pillow,
    screen door, stairway, river, bridge, bookcase, blind, coffee table, toilet, flower, book, hill,
    bench, countertop, stove, palm, kitchen island, computer, swivel chair, boat, bar,
    arcade machine, hovel, bus, towel, light, truck, tower, chandelier, awning, streetlight, booth,
    television, airplane, dirt track, apparel, pole, land, bannister, escalator, ottoman, bottle,
    buffet, poster, stage, van, ship, fountain, conveyer belt, canopy, washer, plaything,
    swimming pool, stool, barrel, basket, waterfall, tent, bag, minibike, cradle, oven, ball, food,
    step, tank, trade name, microwave, pot, animal, bicycle, lake, dishwasher, screen, blanket,
    sculpture, hood, sconce, vase, traffic light, tray, ashcan, fan, pier, crt screen, plate,
    monitor, bulletin board, shower, radiator, glass, clock, flag"""
)

FROM_ZERO = Numbering("counted from 0")
FROM_ONE = Numbering("counted from 1", (VOID, *range(len(_ADE20K))))
TRAIN_IDS = Numbering("train ids")
LABEL_IDS = Numbering(
    "label ids",
    tuple(list(_CITYSCAPES).index(id_) if id_ in _CITYSCAPES else VOID for id_ in range(34)),
)


def _cityscapes(*numberings: Numbering) -> Preset:
    names, colours = zip(*_CITYSCAPES.values(), strict=True)
    labels = dict.fromkeys(_CITYSCAPES_VOID, VOID) | {rgb: i for i, rgb in enumerate(colours)}
    return Preset(names, labels, numberings, _CITYSCAPES_CATEGORIES)


PRESETS = {
    "voc": Preset(
        _VOC,
        {_voc_colour(label): label for label in (*range(len(_VOC)), 255)},
        (FROM_ZERO,),
    ),
    "cityscapes": _cityscapes(TRAIN_IDS, LABEL_IDS),
    "cityscapes_label_ids": _cityscapes(LABEL_IDS),
    "cityscapes_train_ids": _cityscapes(TRAIN_IDS),
    "ade20k": Preset(_ADE20K, {}, (FROM_ONE, FROM_ZERO)),
}
