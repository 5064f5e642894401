"""The boundary bands of all classes of a label map, in one pass over its pixels."""

from detmetrics.native import I32, U16, kernel


@kernel
def clear_interiors(labels: U16, height: int, reach: int, heights: I32, out: U16) -> None:
    """Set `out` to 0 where the square within `reach` lies in the image and holds a single label.

    `heights` has a 0 for each column. It counts the rows on end in which that column closes a run
    of one label as wide as the square, so the square's size costs nothing.
    """
    width, side = len(heights), 2 * reach + 1
    for row in range(height):
        run = 0
        for column in range(width):
            at = row * width + column
            run = run + 1 if run and labels[at] == labels[at - 1] else 1
            if run < side:
                heights[column] = 0
            elif heights[column] and labels[at] == labels[at - width]:
                heights[column] += 1
                if heights[column] >= side:
                    out[at - reach * width - reach] = 0
            else:
                heights[column] = 1
