"""The names of splits."""

import re
from collections.abc import Collection

from detmetrics.findings import bad_option, excerpt, listing

USUAL_SPLIT = "val"
SPLIT = re.compile(r"(trainval|train(ing)?|val(id|idation)?|test(ing|-dev)?)[-_]?\d*", re.I)
_VALIDATION = re.compile(r"^valid(ation)?$")


def named_split(split: str, names: Collection[str], source: str) -> str:
    """As the data set spells it."""
    if not (alike := [name for name in names if name and _plain(name) == _plain(split)]):
        known = listing([name for name in names if name]) or "no splits"
        raise bad_option(f"split is {excerpt(split)}, but {source} has labels for {known}")
    return split if split in alike else alike[0]


def in_usual_order(names: Collection[str]) -> list[str]:
    """The likeliest to be scored come first."""
    starts = (USUAL_SPLIT, "test", "")
    return sorted(names, key=lambda name: [*map(_plain(name).startswith, starts)].index(True))


def _plain(name: str) -> str:
    return _VALIDATION.sub(USUAL_SPLIT, name.strip().lower())
