"""Joining records to the listed images or classes by their ids."""

from collections.abc import Sequence

from detmetrics.findings import excerpt
from detmetrics.native import I32
from detmetrics.util.arrays import gather
from detmetrics.util.audit import Audit
from detmetrics.util.ids import Id, locate


def join_by_id(
    ids: Sequence[Id | None], codes: I32, listed: Sequence[Id], name: str, audit: Audit
) -> I32:
    """Each record's index among the listed images or classes, or UNLISTED."""
    indices, requoted = locate(ids, listed)
    if requoted.any():
        audit.flag(
            "quoted-id",
            requoted[codes],
            lambda row: (
                f"has {name} {excerpt(ids[codes[row]])} where the ground truth lists "
                f"{excerpt(listed[indices[codes[row]]])}: one is a string and the other an "
                "integer. They are taken as the same, which pycocotools does not do"
            ),
        )
    return gather(indices, codes)
