"""The ways in which detectors number the ground truth's classes, other than by their ids."""

from collections.abc import Iterator, Sequence

from detmetrics.native import I32
from detmetrics.tables import Catalogue
from detmetrics.util.ids import Id, locate

COCO_GAPS = (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)
COCO_IDS = tuple(id_ for id_ in range(1, 91) if id_ not in COCO_GAPS)


def other_numberings(used: Sequence[Id], catalogue: Catalogue) -> Iterator[tuple[str, I32]]:
    """Each one's name, and the index that it gives each of the ids in use, or UNLISTED."""
    count = len(catalogue.class_ids)
    numberings: dict[str, Sequence[Id]] = {
        f"class indices 0..{count - 1}": range(count),
        f"class indices 1..{count}": range(1, count + 1),
    }
    for name, shift in ("plus 1", 1), ("minus 1", -1):
        shifted = [id_ + shift if isinstance(id_, int) else id_ for id_ in catalogue.class_ids]
        numberings[f"the ground truth's ids {name}"] = shifted
    if count == len(COCO_IDS):
        numberings["COCO's ids 1..90"] = COCO_IDS
    numberings["class names"] = catalogue.class_names
    for name, ids in numberings.items():
        yield name, locate(used, ids).indices
