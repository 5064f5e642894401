"""Putting each class's detections in order of score, and applying max_dets."""

from detmetrics.native import F64, I32, I64, kernel
from detmetrics.util.sorting_kernels import SortSpace, falling_key, sort_by_key


@kernel
def sort_by_score(scores: F64, class_starts: I64, space: SortSpace, rows: I32) -> None:
    """Sort each class's rows by falling score. Equal scores keep their order."""
    for label in range(len(class_starts) - 1):
        class_rows = rows[class_starts[label] : class_starts[label + 1]]
        for index, row in enumerate(class_rows):
            space.keys[index], space.values[index] = falling_key(scores[row]), row
        sort_by_key(space, 0, len(class_rows))
        for index in range(len(class_rows)):
            class_rows[index] = space.values[index]


@kernel
def rank_in_images(
    max_dets: int, seen: I32, class_starts: I64, rows: I32, images: I32, ranks_in_image: I32
) -> int:
    """Rank the detections within their image and class, and drop those past max_dets.

    `rows`, `images` and `class_starts` are compacted in place. Returns how many are left.
    `seen` holds a zero for each image.
    """
    kept = start = 0
    for label in range(len(class_starts) - 1):
        stop = class_starts[label + 1]
        for rank in range(start, stop):
            image = images[rank]
            if seen[image] < max_dets:
                rows[kept], images[kept], ranks_in_image[kept] = rows[rank], image, seen[image]
                seen[image] += 1
                kept += 1
        for rank in range(class_starts[label], kept):
            seen[images[rank]] = 0
        start, class_starts[label + 1] = stop, kept
    return kept
