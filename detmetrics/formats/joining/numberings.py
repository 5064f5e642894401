"""The ways in which detectors number classes, and choosing among them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from detmetrics.formats.class_lists import ClassList
from detmetrics.formats.coco_classes import COCO_IDS
from detmetrics.formats.joining.evidence import JoinEvidence
from detmetrics.native import I32
from detmetrics.stats.judge import judge
from detmetrics.tables import Catalogue
from detmetrics.util.ids import UNLISTED, Id, locate

AS_WRITTEN, AS_COCO = "the ground truth's ids", "COCO's ids 1..90"
BY_ID, BY_COCO_ID = "by id", f"by {AS_COCO}"


class ClassNumbering(NamedTuple):
    name: str
    indices: I32  # in the catalogue or UNLISTED, for each of the keys in use
    first_class_id: int | None = None  # the value of that option which gives it, if any
    keys: Sequence[Id] = ()  # as numbers of the class list
    class_list: ClassList | None = None

    @property
    def is_complete(self) -> bool:
        """Whether every key stands for something."""
        if self.class_list:
            return all(key in self.class_list.names for key in self.keys)
        return (
            all(int(key) >= 0 for key in self.keys) if self.keys else UNLISTED not in self.indices
        )


def numberings_of_catalogue(used: Sequence[Id], catalogue: Catalogue) -> list[ClassNumbering]:
    """First the ground truth's ids, and then the other ways of counting its classes."""
    count, ids = len(catalogue.class_ids), catalogue.class_ids
    ways: list[tuple[str, Sequence[Id], int | None]] = [
        (AS_WRITTEN, ids, None),
        (f"class indices 0..{count - 1}", range(count), 0),
        (f"class indices 1..{count}", range(1, count + 1), 1),
    ]
    for name, shift in ("plus 1", 1), ("minus 1", -1):
        shifted = [id_ + shift if isinstance(id_, int) else id_ for id_ in ids]
        ways.append((f"{AS_WRITTEN} {name}", shifted, None))
    if count == len(COCO_IDS):
        ways.append((AS_COCO, COCO_IDS, None))
    ways.append(("class names", catalogue.class_names, None))
    return distinct_numberings(
        [ClassNumbering(name, locate(used, own).indices, first) for name, own, first in ways]
    )


def numberings_of_list(
    numbers: list[int], class_list: ClassList | None, are_ids: bool, first: int | None
) -> Iterator[tuple[str, int | None, list[Id], ClassList | None]]:
    """Each way's name and first id, and the numbers that it gives the keys in which list.

    Text files count from 0. A `category_id` has also counted from 1, or been one of COCO's own.
    """
    if class_list and class_list.names_by_id and are_ids and first is None:
        by_id = ClassList(class_list.source, class_list.names_by_id)
        yield BY_ID, None, list(numbers), by_id
        if class_list.names == class_list.names_by_id:  # it has no other way of counting
            return
    for start in [first] if first is not None else [0, 1] if are_ids else [0]:
        yield f"counted from {start}", start, [number - start for number in numbers], class_list
    may_be_coco = not class_list or len(class_list.names) == len(COCO_IDS)
    if are_ids and first is None and may_be_coco and set(numbers) <= set(COCO_IDS):
        yield BY_COCO_ID, None, [COCO_IDS.index(number) for number in numbers], class_list


def distinct_numberings(numberings: Sequence[ClassNumbering]) -> list[ClassNumbering]:
    """Of those that come to the same, the first."""
    outcomes = {(each.indices.tobytes(), each.is_complete): each for each in reversed(numberings)}
    return [
        each for each in numberings if outcomes[each.indices.tobytes(), each.is_complete] is each
    ]


def standing_numberings(
    numberings: Sequence[ClassNumbering], likely: Sequence[ClassNumbering], evidence: JoinEvidence
) -> list[ClassNumbering]:
    if len(numberings) == 1:
        return list(numberings)
    fits = dict(enumerate(evidence([each.indices for each in numberings])))
    presumed = [at for at, each in enumerate(numberings) if any(each is own for own in likely)]
    return [numberings[at] for at in judge(fits, presumed)]
