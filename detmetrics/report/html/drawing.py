"""A close-up of one error, with its object and its detection outlined."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from detmetrics.detection.at_iou import MatchesAtIou
from detmetrics.geometry.masks import Masks
from detmetrics.geometry.poses import Poses
from detmetrics.geometry.quads import Quads
from detmetrics.geometry.rle import pixels_of
from detmetrics.native import F64, F64Grid
from detmetrics.tables import Instances

OBJECT, DETECTION, OTHER = "#00e0ff", "#ff8c00", "#a0a8b0"
SIZE = np.array([400, 300])
CONTEXT = 1.7  # how much wider the view is than what it shows
FEWEST_PIXELS_ACROSS = 96
MOST_OTHERS = 30


class _Window(NamedTuple):
    """A window on an image, in the units of its labels."""

    corner: F64
    extent: F64
    whole: F64  # the image's width and height
    size: F64  # of the picture

    def place(self, points: F64Grid) -> list[tuple[float, ...]]:
        """Far away counts as just outside, as Pillow would walk along the whole line."""
        placed = np.clip((points - self.corner) / self.extent, -8, 8) * self.size
        return list(map(tuple, placed.tolist()))

    def cut_from(self, image: Image.Image) -> Image.Image:
        ends = np.clip([self.corner, self.corner + self.extent] / self.whole, 0, 1) * image.size
        (left, top), (right, bottom) = ends.tolist()
        width, height = map(int, self.size)
        return image.resize((width, height), Image.Resampling.BILINEAR, (left, top, right, bottom))


def close_up(
    photograph: Image.Image,
    matches: MatchesAtIou,
    image: int,
    detection: int,
    object_: int,
) -> Image.Image:
    """Either row may be -1."""
    truth, detections = matches.truth, matches.detections
    whole = truth.catalogue.image_sizes[image, ::-1] if truth.in_pixels else np.ones(2)
    whole = whole if (whole > 0).all() else np.array(photograph.size, float)
    sides = [(truth, object_, OBJECT), (detections, detection, DETECTION)]
    shown = [(table, row, colour) for table, row, colour in sides if row >= 0]
    boxes = np.array([table.boxes[row] for table, row, _ in shown])
    window = _window_on(boxes, whole, np.array(photograph.size))
    picture = window.cut_from(photograph)
    others = np.flatnonzero(truth.images == image)
    distances = np.abs(truth.boxes[others, :2] - boxes[0, :2]).sum(axis=1)
    for row in others[distances.argsort()[:MOST_OTHERS]].tolist():
        _outline(picture, window, truth, row, OTHER, 1)
    for table, row, colour in shown:
        _outline(picture, window, table, row, colour, 3)
    return picture


def _window_on(boxes: F64Grid, whole: F64, pixels: F64) -> _Window:
    corners = np.clip(np.vstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]) / whole, 0, 1) * pixels
    low, high = corners.min(axis=0), corners.max(axis=0)
    zoom = max(*(CONTEXT * (high - low) / SIZE), FEWEST_PIXELS_ACROSS / SIZE[0])
    extent = np.minimum(zoom * SIZE, pixels)
    corner = np.clip((low + high - extent) / 2, 0, pixels - extent)
    size = np.ceil(extent / max(extent / SIZE))
    return _Window(corner * whole / pixels, extent * whole / pixels, whole, size)


def _outline(
    picture: Image.Image, window: _Window, table: Instances, row: int, colour: str, width: int
) -> None:
    pen, (x, y, across, down) = ImageDraw.Draw(picture), table.boxes[row]
    corners = np.array([[x, y], [x + across, y], [x + across, y + down], [x, y + down]])
    match table.geometry:
        case Masks() as masks:
            mask = window.cut_from(Image.fromarray(pixels_of(masks, row) * np.uint8(255)))
            edge = mask.point(lambda value: 255 * (value > 127)).filter(ImageFilter.FIND_EDGES)
            edge = edge.filter(ImageFilter.MaxFilter(width)) if width > 1 else edge
            picture.paste(colour, mask=edge)
            return
        case Quads() as quads:
            corners = quads.corners[row]
        case Poses() as poses:
            points = poses.points[row]
            for point in window.place(points[(points[:, 2:] > 0).all(axis=1), :2]):
                pen.circle(point, width + 1, colour)
            width = 1
    pen.line(window.place(corners[[0, 1, 2, 3, 0, 1]]), colour, width, joint="curve")
