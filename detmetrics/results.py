"""What every evaluation, analysis and check returns, and its one way to JSON and CSV."""

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, cast

from detmetrics.findings import Finding
from detmetrics.util import reads
from detmetrics.util.export import Row, distinct_names, plain, to_csv
from detmetrics.util.input_records import InputRecord
from detmetrics.util.options import FilePath, Function, check_choice, checked_options
from detmetrics.util.threads import limited_to, thread_count

if TYPE_CHECKING:
    from detmetrics.stats.bootstrap import Bootstrap

MOST_CLASSES_IN_JSON = 1024  # of a confusion matrix
Interval = tuple[float, float]


@dataclass(eq=False, repr=False)
class Result:
    """The base of every result. Undefined numbers are NaN.

    Attributes:
        metrics: The numbers by name.
        per_class: A row for each class, with its `name`, `id`, counts and scores.
        findings: What there is to say about the input.
        inputs: How each side was read, and what was left out of it.
        intervals: A (low, high) for each metric, if they were asked for.
        bootstrap: The `samples`, `confidence` and `seed` of those.
        all_classes: A row like those of `per_class` for all of them, where that makes sense.
        class_column: The column of `per_class` that stands for a class.
        similarity: What its overlaps are measured by, such as "IoU" or "OKS".
        threads: How many it was worked out on. Its analyses keep to that.
        files_read: The paths of its inputs, which nothing that it saves may replace.

    >>> result = detmetrics.evaluate_semantic("data/masks/gt", "data/masks/pred_b")
    >>> list(result.tables), round(result.flat("val/")["val/mIoU"], 3)
    (['classes', 'most_confused', 'worst_images'], 0.794)
    """

    metrics: dict[str, float]
    per_class: list[Row]
    findings: list[Finding]
    _: KW_ONLY
    inputs: dict[str, InputRecord] = field(default_factory=dict)
    intervals: dict[str, Interval] = field(default_factory=dict)
    bootstrap: "Bootstrap | None" = None
    all_classes: Row | None = None
    class_column: str = "AP"
    similarity: str = "IoU"
    threads: int = field(default_factory=thread_count)
    files_read: set[str] = field(default_factory=reads.files_read)
    in_json: ClassVar[tuple[str, ...]] = ()  # the members that a kind of result adds to its JSON

    @property
    def tables(self) -> dict[str, list[Row]]:
        """Its tables by name, the main one first. "classes" starts with any rows of totals."""
        return {
            "classes": [self.all_classes, *self.per_class] if self.all_classes else self.per_class
        }

    def details(self) -> dict[str, Any]:
        """What its JSON has besides the numbers, the findings and the tables."""
        return {name: getattr(self, name) for name in self.in_json}

    def to_dict(self) -> dict[str, Any]:
        """What the command prints for --json. Undefined numbers are None."""
        data = {
            name: getattr(self, name) for name in ("metrics", "per_class", "findings", "inputs")
        }
        if self.bootstrap:
            data |= {"intervals": self.intervals, "bootstrap": self.bootstrap}
        tables = {name: rows for name, rows in self.tables.items() if name != "classes"}
        return plain(data | self.details() | tables)

    @checked_options()
    def to_csv(self, path: FilePath | None = None, table: str | None = None) -> str:
        """The main `table`, or a named one, as CSV. Given a `path`, it is also saved there."""
        tables = self.tables
        check_choice("table", table := next(iter(tables)) if table is None else table, tables)
        with reads.noting_reads(self.files_read):
            return to_csv(tables[table], path)

    @checked_options()
    def flat(self, prefix: str = "", *, per_class: bool = False) -> dict[str, float]:
        """The defined numbers for a logger, after a `prefix`; with `per_class` also "AP/cat"."""
        values, key = dict(self.metrics), self.class_column
        if per_class:
            named = zip(distinct_names(self.per_class), self.per_class, strict=True)
            values |= {f"{key}/{name}": row[key] for name, row in named}
        return {prefix + name: value for name, value in values.items() if math.isfinite(value)}

    def __repr__(self) -> str:
        numbers = (f"{name}={round(value, 3)}" for name, value in self.metrics.items())
        return f"<{type(self).__name__}: {' '.join(list(numbers)[:4])}>"

    def _evaluation_repr(self, kind: str, names: Iterable[str], **counts: int) -> str:
        title = f"{type(self).__name__} {kind}".strip()
        numbers = " ".join(f"{name}={self.metrics[name]:.3f}" for name in list(names)[:3])
        sizes = " ".join(f"{name}={count}" for name, count in counts.items())
        return f"<{title}: {numbers}, {sizes} findings={len(self.findings)}>"


def totals_row(per_class: Sequence[Row], counts: Iterable[str], scores: Row) -> Row:
    """For `all_classes`: the sums of some columns, and these scores."""
    sums = {key: sum(row[key] for row in per_class) for key in counts}
    return {"name": "(all)", "id": None, **sums, **scores}


def analysis(function: Function) -> Function:
    """Let a function of a result carry on from it: on its threads, and with its inputs."""

    @checked_options()
    @functools.wraps(function)
    def carried_on(*arguments: Any, **options: Any) -> Any:
        given = [each for each in (*arguments, *options.values()) if isinstance(each, Result)]
        threads = min((result.threads for result in given), default=None)
        with limited_to(threads), reads.noting_reads(*(result.files_read for result in given)):
            outcome = function(*arguments, **options)
        if isinstance(outcome, Result) and len(given) == 1:
            outcome.inputs, outcome.similarity = given[0].inputs, given[0].similarity
        return outcome

    return cast(Function, carried_on)


def findings_of(results: Iterable[Result]) -> list[Finding]:
    """The findings of several results, each of them once."""
    return list(dict.fromkeys(each for result in results for each in result.findings))
