"""What a command hands back to be printed."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from detmetrics.findings import Finding


class Output(NamedTuple):
    data: Callable[[], dict[str, Any]]  # for --json
    text: Callable[[], str] | None
    findings: Sequence[Finding]  # for stderr
    passed: bool = True
