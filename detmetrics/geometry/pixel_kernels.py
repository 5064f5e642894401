"""Between a mask's pixels, taken down each column, and its string."""

from detmetrics.geometry.rle_kernels import RleColumns, read_edges, write_edges
from detmetrics.native import I64, U8, I64Grid, helper, kernel
from detmetrics.native.bits import trailing_zeros
from detmetrics.util.word_kernels import BLOCK, differences


@kernel
def encode_pixels(pixels: U8, edges: I64, out: U8) -> int:
    """Any value but 0 is foreground. Returns the length of the string."""
    count, at = 0, 0
    while at < len(pixels):
        if (pixels[at] != 0) != (count % 2 == 1):
            edges[count], count = at, count + 1
        at += 1
        while at + BLOCK <= len(pixels):
            alike = trailing_zeros(differences(pixels, at, pixels, at - 1))
            at += alike
            if alike < BLOCK:
                break
    edges[count] = len(pixels)
    return write_edges(edges, count + 1, out, 0)


@kernel
def merge_masks(masks: RleColumns, intersect: int, edges: I64Grid, out: U8) -> int:
    """Of sound masks of one size, with three rows of scratch. Returns the length of the string."""
    count = read_edges(masks, 0, edges[0])
    for row in range(1, len(masks.sizes)):
        read_edges(masks, row, edges[2])
        count = _combine(edges[1 - row % 2], count, edges[2], intersect, edges[row % 2])
    return write_edges(edges[1 - len(masks.sizes) % 2], count, out, 0)


@helper
def _combine(edges: I64, count: int, others: I64, intersect: int, out: I64) -> int:
    """After an odd number of edges a mask is in its foreground."""
    passed, others_passed, written, end = 0, 0, 0, edges[count - 1]
    at = min(edges[0], others[0])
    while at < end:
        while edges[passed] == at:
            passed += 1
        while others[others_passed] == at:
            others_passed += 1
        inside = passed & others_passed if intersect else passed | others_passed
        if inside % 2 != written % 2:
            out[written], written = at, written + 1
        at = min(edges[passed], others[others_passed])
    out[written] = end
    return written + 1


@kernel
def paint(masks: RleColumns, edges: I64, pixels: U8) -> None:
    """Set the foreground of sound masks of one size, one mask after the other."""
    for row in range(len(masks.sizes)):
        count = read_edges(masks, row, edges)
        first = row * masks.sizes[row, 0] * masks.sizes[row, 1]
        for run in range(1, count, 2):
            for at in range(first + edges[run - 1], first + edges[run]):
                pixels[at] = 1
