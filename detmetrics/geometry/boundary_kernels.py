"""The band along a mask's outline, found on its edges as `rle_kernels` has them.

The *core* is the mask eroded by a square that reaches `depth` pixels each way, with background all
around the image. The *band* is the rest of the mask. A square erodes as a vertical line and then a
horizontal one do.
"""

from typing import NamedTuple

from detmetrics.geometry.box_kernels import iou
from detmetrics.geometry.rle_kernels import RleColumns, read_edges, shared_pixels
from detmetrics.native import F64, I64, I64Grid, helper, kernel, subroutine


class Bands(NamedTuple):
    edges: I64
    starts: I64  # into the edges
    areas: F64


@kernel
def find_bands(masks: RleColumns, depths: I64, edges: I64, cores: I64Grid, bands: Bands) -> None:
    """Each of the two rows of `cores` must hold the edges of any step of any mask's erosion."""
    bands.starts[0] = 0
    for row in range(len(depths)):
        count = read_edges(masks, row, edges)
        core = _eroded(edges[:count], masks.sizes[row, 0], depths[row], cores)
        start = bands.starts[row]
        bands.starts[row + 1] = start + _subtract(edges[:count], core, bands.edges[start:])
        bands.areas[row] = masks.areas[row] - _area(core)


@helper
def _eroded(edges: I64, height: int, depth: int, cores: I64Grid) -> I64:
    """Intersecting a mask with itself, moved sideways, doubles the columns that a pixel needs."""
    core, spare = cores[0], cores[1]
    count = _shrink_columns(edges, height, depth, core)
    window, whole_window = 1, 2 * depth + 1
    while count and window < whole_window:
        step = min(window, whole_window - window)
        count = _intersect_moved(core[:count], step * height, spare)
        core, spare, window = spare, core, window + step
    for index in range(count):  # from the first column of each window to its middle
        core[index] += depth * height
    return core[:count]


@subroutine
def _shrink_columns(edges: I64, height: int, depth: int, out: I64) -> int:
    """Take `depth` pixels off both ends of each run within a column. Returns the edges written."""
    count = column_stop = 0
    index = 1
    while index < len(edges):
        start = edges[index - 1]
        while index + 2 < len(edges) and edges[index + 1] == edges[index]:
            index += 2  # background of no length does not end a run
        stop, index = edges[index], index + 2
        while stop - start > 2 * depth:
            if start >= column_stop:
                column_stop += height  # the usual step, which spares a division
            if start >= column_stop:
                column_stop = start - start % height + height
            end = min(stop, column_stop)
            if end - start > 2 * depth:
                out[count], out[count + 1] = start + depth, end - depth
                count += 2
            start = end
    return count


@subroutine
def _intersect_moved(edges: I64, distance: int, out: I64) -> int:
    """Keep the pixels that have another `distance` further on. Returns the edges written."""
    count, here, there = 0, 1, 1
    while here < len(edges) and there < len(edges):
        stop, moved_stop = edges[here], edges[there] - distance
        start = max(edges[here - 1], edges[there - 1] - distance)
        if start < min(stop, moved_stop):
            out[count], out[count + 1] = start, min(stop, moved_stop)
            count += 2
        here += 2 * (stop <= moved_stop)
        there += 2 * (moved_stop <= stop)
    return count


@subroutine
def _subtract(edges: I64, core: I64, out: I64) -> int:
    """The core lies within the mask, so the rest has the edges of both, in order."""
    taken = 0
    for index in range(len(edges)):
        while taken < len(core) and core[taken] < edges[index]:
            out[index + taken] = core[taken]
            taken += 1
        out[index + taken] = edges[index]
    return len(edges) + taken


@helper
def _area(edges: I64) -> int:
    area = 0
    for index in range(1, len(edges), 2):
        area += edges[index] - edges[index - 1]
    return area


@kernel
def paired_band_ious(bands: Bands, rows: I64, others: Bands, other_rows: I64, out: F64) -> None:
    for pair in range(len(out)):
        row, other_row = rows[pair], other_rows[pair]
        band, other = _band_at(bands, row), _band_at(others, other_row)
        shared = shared_pixels(band, len(band), other, len(other))
        out[pair] = iou(float(shared), bands.areas[row], others.areas[other_row], False)


@helper
def _band_at(bands: Bands, row: int) -> I64:
    return bands.edges[bands.starts[row] : bands.starts[row + 1]]
