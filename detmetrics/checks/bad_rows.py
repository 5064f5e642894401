"""Running the readers' own rules so that one fault does not hide the next."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import TypeVar

import numpy as np

from detmetrics.findings import Finding, InputError
from detmetrics.formats.coco.records import Records
from detmetrics.native import I64
from detmetrics.util.audit import Audit

Value = TypeVar("Value")


def skip_bad_rows(
    records: Records, rule: Callable[[Records, Audit, I64], Value], findings: list[Finding]
) -> tuple[I64, Value]:
    """The rows that pass a rule, and its value for them. It runs again without those it refuses."""
    rows = np.arange(len(records))
    while True:
        audit = Audit(records.source, records.name)
        try:
            value = rule(records, audit, rows)
            audit.stop_on_errors()
        except InputError as error:
            findings += error.findings
            sound = np.ones(len(records), bool)
            sound[np.concatenate(audit.refused)] = False
            records, rows = records.take(sound), rows[sound]
        else:
            findings += audit.findings
            return rows, value


def as_errors(findings: list[Finding], codes: Collection[str]) -> list[Finding]:
    """What an evaluation only warns of can be fatal on the server."""
    return [replace(each, severity="error") if each.code in codes else each for each in findings]
