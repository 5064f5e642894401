"""From segmentations as written to validated `Masks`, and what can be done with those."""

import contextlib
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from detmetrics import progress, threads
from detmetrics.arrays import lengths_of, spans_of, starts_of
from detmetrics.findings import Audit, excerpt
from detmetrics.geometry import pixel_kernels, rle_kernels, shape_kernels
from detmetrics.geometry.polygon_kernels import MAX_POLYGON_COORDINATE
from detmetrics.geometry.rle_kernels import MAX_MASK_PIXELS, MOST_GROUPS, Masks
from detmetrics.geometry.shape_kernels import (
    MAX_CROSSINGS,
    POLYGONS,
    RUN_LIST,
    STRING,
    Canvas,
    Shapes,
)
from detmetrics.memory import Column
from detmetrics.native import F64, I32, I64, U8, BoolGrid, Bools, F64Grid, I64Grid
from detmetrics.sorting_kernels import sort_space

NUMBERS_PER_TASK = 1 << 18
EDGES_PER_TASK = 1 << 17
CHARACTERS_PER_TASK = 1 << 21
STAGE = "decoding masks"


def build_masks(shapes: Shapes, sizes: F64Grid, audit: Audit) -> Masks:
    """The masks of these shapes on images of these heights and widths, unless any is unsound."""
    count, is_string = len(sizes), shapes.kinds == STRING
    whole_sizes, faults = _checked_sizes(sizes, audit), np.zeros(count, np.uint8)
    masks = Masks(
        shapes.text, shapes.text_spans, whole_sizes, np.empty(count), np.empty((count, 4))
    )
    _check_strings(masks, np.flatnonzero(is_string), faults)
    if is_string.all():
        _refuse_faults(faults, shapes, whole_sizes, audit)
        return masks
    _check_rings(shapes, audit)
    most_edges = _survey(shapes, whole_sizes, faults)
    _refuse_faults(faults, shapes, whole_sizes, audit)
    return _with_encoded(masks, shapes, np.flatnonzero(~is_string), most_edges)


def paired_ious(masks: Masks, rows: I32, others: Masks, other_rows: I32, crowd: Bools) -> F64:
    """The IoU of each mask in `rows` with its partner in `other_rows`. Sizes must agree.

    Consecutive pairs with the same other mask decode it only once.
    """
    ious = np.empty(len(rows))
    lengths = np.maximum(
        lengths_of(masks.spans.take(rows, axis=0)),
        lengths_of(others.spans.take(other_rows, axis=0)),
    )
    edges = np.empty((2, lengths.max(initial=0)), np.int64)
    for part in threads.split(starts_of(lengths), CHARACTERS_PER_TASK):
        threads.stop_if_abandoned()
        own, other = masks.take(rows[part]), others.take(other_rows[part])
        rle_kernels.paired_mask_ious(own, other, crowd.take(other_rows[part]), edges, ious[part])
    return ious


def reread_sideways(masks: Masks, rows: I64) -> Masks:
    """These masks' strings, taken to be those of masks of width x height."""
    count, sizes = len(rows), masks.sizes[rows][:, ::-1].copy()
    turned = Masks(masks.text, masks.spans[rows], sizes, np.empty(count), np.empty((count, 4)))
    _check_strings(turned, np.arange(count), np.zeros(count, np.uint8))
    return turned


def transposed(masks: Masks, keep_size: bool) -> Masks:
    """Rows for columns. With `keep_size`, the size is right and the runs go along the rows."""
    count = len(masks.sizes)
    masks = reread_sideways(masks, np.arange(count)) if keep_size else masks

    def turn(row: int) -> I64:
        threads.stop_if_abandoned()
        (height, width), (x, y, across, down) = masks.sizes[row], masks.boxes[row].astype(int)
        columns = pixels_of(masks, row)[y : y + down, x : x + across]
        return runs_in(columns.T, (x, y), (width, height))

    runs = threads.run("transposing masks", turn, range(count))
    sizes, nothing = masks.sizes[:, ::-1].astype(np.float64), np.zeros((count, 2), np.int64)
    shapes = Shapes(
        np.full(count, RUN_LIST, np.uint8),
        sizes,
        nothing,
        spans_of(np.ones(count, np.int64)),
        np.empty(0, np.uint8),
        starts_of(np.array(list(map(len, runs)), np.int64)),
        np.concatenate([np.empty(0), *runs]),
    )
    return build_masks(shapes, sizes, Audit("", str))


def painted(masks: Masks) -> U8:
    """One or more masks of the same size, as height x width x N in Fortran's order."""
    height, width = masks.sizes[0].tolist()
    pixels = np.zeros(height * width * len(masks.sizes), np.uint8)
    pixel_kernels.paint(masks, np.empty(len(masks.text), np.int64), pixels)
    return pixels.reshape((height, width, -1), order="F")


def pixels_of(masks: Masks, row: int) -> BoolGrid:
    return painted(masks.take(np.array([row], np.int32)))[..., 0].view(bool)


def runs_in(window: BoolGrid, corner: Sequence[int], size: Sequence[int]) -> I64:
    """The runs of a mask of this size that is empty outside a window with this top and left."""
    padded = np.zeros((window.shape[1], window.shape[0] + 2), bool)
    padded[:, 1:-1] = window.T
    columns, rows = np.nonzero(padded[:, 1:] != padded[:, :-1])
    edges = (columns + corner[1]) * size[0] + rows + corner[0]
    joined = np.flatnonzero(edges[1:] == edges[:-1])  # a run that goes on in the next column
    edges = np.delete(edges, np.append(joined, joined + 1))
    return np.diff(edges[edges < size[0] * size[1]], prepend=0, append=size[0] * size[1])


def string_of(masks: Masks, row: int) -> str:
    return masks.text[slice(*masks.spans[row])].tobytes().decode()


def size_text(size: Iterable[float]) -> str:
    return "{:.15g}x{:.15g}".format(*size)


def _checked_sizes(sizes: F64Grid, audit: Audit) -> I64Grid:
    sides = (sizes >= 1) & (sizes == np.floor(sizes))
    whole = sides[:, 0] & sides[:, 1]
    audit.flag(
        "bad-mask-size",
        "error",
        ~whole,
        lambda row: f"has a mask of size {size_text(sizes[row])}, not positive whole numbers",
    )
    with np.errstate(over="ignore", invalid="ignore"):
        pixels = sizes[:, 0] * sizes[:, 1]
    audit.flag(
        "mask-too-large",
        "error",
        whole & (pixels > MAX_MASK_PIXELS),
        lambda row: (
            f"has a mask of size {size_text(sizes[row])}, "
            f"beyond the limit of {MAX_MASK_PIXELS:,} pixels"
        ),
    )
    audit.stop_on_errors()
    return sizes.astype(np.int64)


def _check_rings(shapes: Shapes, audit: Audit) -> None:
    lengths = np.diff(shapes.number_starts)
    for code, parts, problem in (
        ("short-polygon", lengths < 6, "fewer than 3 points; it covers no pixels"),
        ("odd-polygon", lengths & 1 == 1, "an odd number of coordinates; the last is left out"),
    ):
        affected = lengths_of(starts_of(parts)[shapes.part_spans]) > 0
        polygons = shapes.kinds == POLYGONS
        audit.flag(code, "warning", affected & polygons, f"has a polygon with {problem}")


def _survey(shapes: Shapes, sizes: I64Grid, faults: U8) -> I64:
    most_edges = np.zeros(len(sizes), np.int64)

    def survey(rows: slice) -> None:
        shape_kernels.survey_shapes(shapes, sizes, rows.start, rows.stop, most_edges, faults)

    number_counts = lengths_of(shapes.number_starts[shapes.part_spans])
    threads.run(STAGE, survey, threads.split(starts_of(number_counts), NUMBERS_PER_TASK))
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
    text = Column(masks.text)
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

    flag = partial(audit.flag, severity="error")
    flag("bad-rle", affected=faults == rle_kernels.BAD_CHARACTER, problem=bad_character)
    flag("bad-rle", affected=faults == rle_kernels.WRONG_TOTAL, problem=wrong_total)
    flag(
        "bad-rle",
        affected=faults == rle_kernels.BAD_RUN,
        problem="has an RLE run that is negative, overlong or not a whole number",
    )
    flag(
        "bad-polygon",
        affected=faults == shape_kernels.BAD_COORDINATE,
        problem=f"has a polygon coordinate that is NaN or beyond ±{MAX_POLYGON_COORDINATE:,.0f}",
    )
    flag(
        "bad-polygon",
        affected=faults == shape_kernels.TOO_INTRICATE,
        problem=f"has an outline that crosses pixel columns more than {MAX_CROSSINGS:,} times",
    )
    audit.stop_on_errors()
