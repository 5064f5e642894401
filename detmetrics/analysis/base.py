"""What all analyses share."""

import dataclasses
import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from detmetrics import export
from detmetrics.findings import Finding
from detmetrics.threads import limited_to

Function = TypeVar("Function", bound=Callable[..., Any])

NOT_IN_JSON = {"json": False}


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    metrics: dict[str, float]
    per_class: list[dict[str, Any]]
    findings: list[Finding]  # the evaluation's, and then its own

    def details(self) -> dict[str, Any]:
        """The members that a subclass adds, as plain JSON values."""
        own = dataclasses.fields(self)[len(dataclasses.fields(Analysis)) :]
        names = [field.name for field in own if field.metadata != NOT_IN_JSON]
        return export.plain({name: getattr(self, name) for name in names})

    def to_dict(self) -> dict[str, Any]:
        """What the command prints for --json. Undefined numbers are None."""
        return export.report(self.metrics, self.per_class, self.findings) | self.details()

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str:
        """The table of classes. Given a path, also saves it."""
        return export.to_csv(self.per_class, path)

    def __repr__(self) -> str:
        numbers = (f"{name}={round(value, 3)}" for name, value in self.metrics.items())
        return f"<{type(self).__name__}: {' '.join(list(numbers)[:4])}>"


def on_its_threads(function: Function) -> Function:
    """Let a function of a result use as many threads as the evaluation did."""

    @functools.wraps(function)
    def limited(*arguments: Any, **options: Any) -> Any:
        with limited_to(getattr(arguments[0], "_threads", None) if arguments else None):
            return function(*arguments, **options)

    return cast(Function, limited)
