"""The polygons of records, and painted masks as polygons."""

import io
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detmetrics.formats.images import png
from detmetrics.formats.images.pillow import any_image_size
from detmetrics.native import I64, F64Cube, F64Grid
from detmetrics.util.arrays import ranges, starts_of

MAX_PAINTED_PIXELS = 1 << 28

Bitmap = Callable[[], NDArray[Any]]  # decodes a painted mask, which only the IoU type segm needs


class Outlines(NamedTuple):
    """Polygons. Each record's parts follow those of the record before."""

    part_counts: I64  # by record; 0 for a plain box
    point_counts: I64 = np.empty(0, np.int64)  # by part
    points: F64Grid = np.empty((0, 2))
    bitmaps: NDArray[Any] | None = None  # by part: None, or what is painted in that rectangle

    @classmethod
    def of_polygons(cls, corners: F64Cube) -> "Outlines":
        """One for each record, all with equally many points."""
        count, points, _ = corners.shape
        return cls(np.ones(count, np.int64), np.full(count, points), corners.reshape(-1, 2))

    @property
    def point_starts(self) -> I64:
        """By record."""
        return starts_of(self.point_counts)[starts_of(self.part_counts)]

    @property
    def owners(self) -> I64:
        """The record of each part."""
        return np.arange(len(self.part_counts)).repeat(self.part_counts)

    @property
    def painted_parts(self) -> I64:
        return np.flatnonzero(() if self.bitmaps is None else self.bitmaps.astype(bool))

    def take(self, rows: I64) -> "Outlines":
        parts = ranges(starts_of(self.part_counts)[rows], self.part_counts[rows])
        points = ranges(starts_of(self.point_counts)[parts], self.point_counts[parts])
        bitmaps = None if self.bitmaps is None else self.bitmaps[parts]
        return Outlines(
            self.part_counts[rows], self.point_counts[parts], self.points[points], bitmaps
        )

    def traced(self, refuse: Callable[[int, Exception], Exception]) -> "Outlines":
        """With a rectangle for each run of painted pixels, which draws the very same pixels."""
        if self.bitmaps is None or len(self.painted_parts) == 0:
            return self
        rings = np.split(self.points, starts_of(self.point_counts)[1:-1])
        copies, owners = np.ones(len(rings), np.int64), self.owners
        for part in self.painted_parts.tolist():
            try:
                rectangles = _run_rectangles(self.bitmaps[part]())
            except Exception as error:  # each decoder fails in its own way
                raise refuse(int(owners[part]), error) from None
            copies[part], rings[part] = len(rectangles), rectangles.reshape(-1, 2) + rings[part][0]
        part_counts = np.bincount(owners, copies, len(self.part_counts)).astype(np.int64)
        return Outlines(part_counts, self.point_counts.repeat(copies), np.concatenate(rings))


def _run_rectangles(pixels: NDArray[Any]) -> F64Cube:
    """Down the columns, in which masks are drawn. An empty mask gets an empty rectangle."""
    changes = np.diff(pixels.T.astype(bool), prepend=False, append=False)
    columns, rows = np.nonzero(changes)
    x, top, bottom = columns[::2], rows[::2], rows[1::2]
    corners = np.column_stack([x, top, x + 1, top, x + 1, bottom, x, bottom]).reshape(-1, 4, 2)
    return corners.astype(np.float64) if len(corners) else np.zeros((1, 4, 2))


def require_paintable(height: int, width: int) -> None:
    if height * width > MAX_PAINTED_PIXELS:
        raise ValueError(f"it has more pixels than the limit of {MAX_PAINTED_PIXELS:,}")


def png_bitmap(content: bytes) -> NDArray[Any]:
    """Painted is what is opaque or, without an alpha channel, what is not 0."""
    from PIL import Image

    if not content.startswith(png.SIGNATURE):
        raise ValueError("it is no PNG image")
    with any_image_size(), Image.open(io.BytesIO(content), formats=["PNG"]) as image:
        require_paintable(image.height, image.width)
        pixels = np.atleast_3d(np.asarray(image))
    return pixels[..., -1] if pixels.shape[-1] % 2 == 0 else pixels.max(axis=-1)
