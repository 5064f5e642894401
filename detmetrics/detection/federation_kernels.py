"""Looking up what the annotators of each detection's image said about its class."""

from detmetrics.native import I32, I64, Bools, kernel


@kernel
def find_in_lists(
    rows: I32,
    starts: I64,
    classes: I32,
    listed: I32,
    list_starts: I64,
    is_listed: Bools,
    found: Bools,
) -> None:
    """Mark the rows whose class is in their image's list. Rows and lists both go by image.

    `is_listed` holds a false for each class, after one for the class -1.
    """
    for image in range(len(starts) - 1):
        own_list = listed[list_starts[image] : list_starts[image + 1]]
        for class_index in own_list:
            is_listed[class_index + 1] = True
        for row in rows[starts[image] : starts[image + 1]]:
            found[row] = is_listed[classes[row] + 1]
        for class_index in own_list:
            is_listed[class_index + 1] = False
