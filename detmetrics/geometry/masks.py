"""Masks: from segmentations as written to validated strings, and their IoU."""

import contextlib
from collections.abc import Iterable
from functools import partial

import numpy as np

from detmetrics.findings import Code, excerpt
from detmetrics.geometry import rle_kernels, shape_kernels
from detmetrics.geometry.boxes import boxes_at
from detmetrics.geometry.polygon_kernels import MAX_POLYGON_COORDINATE
from detmetrics.geometry.rle_kernels import MAX_MASK_PIXELS, MOST_GROUPS, RleColumns
from detmetrics.geometry.shape_kernels import MAX_CROSSINGS, POLYGONS, STRING, Canvas, Shapes
from detmetrics.geometry.terms import Bounds, Terms
from detmetrics.native import F64, I32, I64, U8, Bools, F64Grid, I64Grid
from detmetrics.util import progress, threads
from detmetrics.util.arrays import gather, lengths_of, pair_keys, starts_of
from detmetrics.util.audit import Audit
from detmetrics.util.memory import GrowingArray
from detmetrics.util.sorting_kernels import sort_space

NUMBERS_PER_TASK = 1 << 18
EDGES_PER_TASK = 1 << 17
CHARACTERS_PER_TASK = 1 << 21
# Drawing takes a step for each pixel column that a side crosses, however few bytes describe it.
CROSSINGS_ALWAYS_ALLOWED, MAX_CROSSINGS_PER_POINT = 1 << 25, 1 << 12
STAGE = "decoding masks"


class Masks(RleColumns):
    """Every mask is kept as a COCO string, and decoded only for a pair that could match."""

    @classmethod
    def build(cls, shapes: Shapes, sizes: F64Grid, audit: Audit) -> "Masks":
        """Of these shapes, on images of these heights and widths."""
        count, is_string = len(sizes), shapes.kinds == STRING
        whole_sizes, faults = _checked_sizes(sizes, audit), np.zeros(count, np.uint8)
        masks = cls.unmeasured(shapes.text, shapes.text_spans, whole_sizes)
        _check_strings(masks, np.flatnonzero(is_string), faults)
        if is_string.all():
            _refuse_faults(faults, shapes, whole_sizes, audit)
            return masks
        _check_rings(shapes, audit)
        most_edges = _check_shapes(shapes, whole_sizes, faults, audit)
        _refuse_faults(faults, shapes, whole_sizes, audit)
        return _with_encoded(masks, shapes, np.flatnonzero(~is_string), most_edges)

    @classmethod
    def unmeasured(cls, text: U8, spans: I64Grid, sizes: I64Grid) -> "Masks":
        """With room for the areas and boxes, which checking the strings fills in."""
        return cls(text, spans, sizes, np.empty(len(spans)), np.empty((len(spans), 4)))

    def bounds(self, rows: I32, terms: Terms, are_objects: bool) -> Bounds:
        return Bounds(boxes_at(self.boxes, rows), gather(self.areas, rows))

    def take(self, rows: I32) -> "Masks":
        return Masks._make([self.text, *(column.take(rows, axis=0) for column in self[1:])])

    def string(self, row: int) -> bytes:
        return self.text[slice(*self.spans[row])].tobytes()


def mask_ious(
    masks: Masks, rows: I32, objects: Masks, object_rows: I32, terms: Terms, lowest: float = 0
) -> F64:
    """The IoU of each mask in `rows` with its partner, which has the same size."""
    order = order_of_pairs(object_rows, terms)
    rows, object_rows, ious = rows.take(order), object_rows.take(order), np.empty(len(rows))
    spans = masks.spans.take(rows, axis=0), objects.spans.take(object_rows, axis=0)
    lengths = np.maximum(*map(lengths_of, spans))
    edges = np.empty((2, lengths.max(initial=0)), np.int64)
    for part in threads.split(starts_of(lengths), CHARACTERS_PER_TASK):
        threads.stop_if_abandoned()
        own, other = masks.take(rows[part]), objects.take(object_rows[part])
        crowd = terms.crowd.take(object_rows[part])
        rle_kernels.paired_mask_ious(own, other, crowd, edges, ious[part])
    ious[order] = ious.copy()
    return ious


def order_of_pairs(object_rows: I32, terms: Terms) -> I64:
    """In this order each object is decoded once, and an image's masks stay in the cache."""
    return np.argsort(pair_keys(terms.images.take(object_rows), object_rows))


def reread_sideways(masks: Masks, rows: I64) -> Masks:
    """These masks' strings, taken to be those of masks of width x height."""
    count, sizes = len(rows), masks.sizes[rows][:, ::-1].copy()
    turned = Masks.unmeasured(masks.text, masks.spans[rows], sizes)
    _check_strings(turned, np.arange(count), np.zeros(count, np.uint8))
    return turned


def size_text(size: Iterable[float]) -> str:
    return "{:.15g}x{:.15g}".format(*size)


def _checked_sizes(sizes: F64Grid, audit: Audit) -> I64Grid:
    def flag(code: Code, affected: Bools, problem: str) -> None:
        audit.flag(code, affected, lambda n: f"has a mask of size {size_text(sizes[n])}, {problem}")

    sides = (sizes >= 1) & (sizes == np.floor(sizes))
    whole = sides[:, 0] & sides[:, 1]
    with np.errstate(over="ignore", invalid="ignore"):
        too_large = whole & (sizes[:, 0] * sizes[:, 1] > MAX_MASK_PIXELS)
    flag("bad-mask-size", ~whole, "not positive whole numbers")
    flag("mask-too-large", too_large, f"beyond the limit of {MAX_MASK_PIXELS:,} pixels")
    audit.stop_on_errors()
    return sizes.astype(np.int64)


def _check_rings(shapes: Shapes, audit: Audit) -> None:
    def flag(code: Code, parts: Bools, problem: str) -> None:
        affected = lengths_of(starts_of(parts)[shapes.part_spans]) > 0
        audit.flag(code, affected & (shapes.kinds == POLYGONS), f"has a polygon with {problem}")

    lengths = np.diff(shapes.number_starts)
    flag("short-polygon", lengths < 6, "fewer than 3 points; it covers no pixels")
    flag("odd-polygon", lengths & 1 == 1, "an odd number of coordinates; the last is left out")


def _check_shapes(shapes: Shapes, sizes: I64Grid, faults: U8, audit: Audit) -> I64:
    """Returns the most edges that each one's mask can have."""
    most_edges = np.zeros(len(sizes), np.int64)

    def check(rows: slice) -> None:
        shape_kernels.check_shapes(shapes, sizes, rows.start, rows.stop, most_edges, faults)

    number_counts = lengths_of(shapes.number_starts[shapes.part_spans])
    threads.run(STAGE, check, threads.split(starts_of(number_counts), NUMBERS_PER_TASK))
    allowed = number_counts * (MAX_CROSSINGS_PER_POINT // 2)
    if most_edges.sum() > max(CROSSINGS_ALWAYS_ALLOWED, allowed.sum()):
        problem = (
            f"has a polygon of very long sides. Together the polygons cross pixel columns over "
            f"{CROSSINGS_ALWAYS_ALLOWED:,} times and over {MAX_CROSSINGS_PER_POINT:,} times for "
            "each point, which is the limit"
        )
        audit.flag("bad-polygon", most_edges > allowed, problem)
    return most_edges


def _check_strings(masks: Masks, rows: I64, faults: U8) -> None:
    lengths = lengths_of(masks.spans).take(rows)

    def check(part: slice) -> None:
        edges = np.empty(lengths[part].max(), np.int64)
        rle_kernels.check_strings(masks, rows[part], edges, faults)

    threads.run(STAGE, check, threads.split(starts_of(lengths), CHARACTERS_PER_TASK))


def encoded(shapes: Shapes, masks: Masks, most_edges: I64, rows: I64) -> U8:
    """The strings of some sound shapes. This also fills in their rows of `masks`."""
    room = int(most_edges[rows].max())
    columns = min(masks.sizes[rows, 1].max(), int(MAX_POLYGON_COORDINATE))
    canvas = Canvas(np.zeros(columns + 1, np.int32), sort_space(room), np.empty(room, np.int64))
    out = np.empty(MOST_GROUPS * most_edges[rows].sum(), np.uint8)
    return out[: shape_kernels.encode_shapes(shapes, masks, rows, canvas, out)].copy()


def _with_encoded(masks: Masks, shapes: Shapes, rows: I64, most_edges: I64) -> Masks:
    """The masks with these rows encoded, their strings following those that were given."""
    masks = masks._replace(spans=masks.spans.copy())

    parts = [rows[part] for part in threads.split(starts_of(most_edges[rows]), EDGES_PER_TASK)]
    text = GrowingArray(masks.text)
    text.append(masks.text, 1)
    encode = partial(encoded, shapes, masks, most_edges)
    with contextlib.closing(threads.stream(encode, parts, len(parts))) as strings:
        for done, (part, own) in enumerate(zip(parts, strings, strict=True), 1):
            masks.spans[part] += len(text.values())
            text.append(own, len(parts))
            progress.report(STAGE, done / len(parts))
    return masks._replace(text=text.values())


def _refuse_faults(faults: U8, shapes: Shapes, sizes: I64Grid, audit: Audit) -> None:
    def bad_character(row: int) -> str:
        string = shapes.text[slice(*shapes.text_spans[row])].tobytes().decode("latin-1")
        if string.startswith(("b'", 'b"')):
            return "has RLE counts wrapped in b'...'; write counts.decode(), not str(counts)"
        return f"has RLE counts with a character that COCO's RLE never uses: {excerpt(string)}"

    def wrong_total(row: int) -> str:
        return (
            f"has RLE runs that do not add up to height times width ({size_text(sizes[row])}); "
            "the counts were cut short or belong to another size"
        )

    audit.flag("bad-rle", faults == rle_kernels.BAD_CHARACTER, bad_character)
    audit.flag("bad-rle", faults == rle_kernels.WRONG_TOTAL, wrong_total)
    problem = "has an RLE run that is negative, overlong or not a whole number"
    audit.flag("bad-rle", faults == rle_kernels.BAD_RUN, problem)
    problem = f"has a polygon coordinate that is NaN or beyond ±{MAX_POLYGON_COORDINATE:,.0f}"
    audit.flag("bad-polygon", faults == shape_kernels.BAD_COORDINATE, problem)
    problem = f"has an outline that crosses pixel columns more than {MAX_CROSSINGS:,} times"
    audit.flag("bad-polygon", faults == shape_kernels.TOO_INTRICATE, problem)
    audit.stop_on_errors()
