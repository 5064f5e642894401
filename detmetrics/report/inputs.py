"""How each input was read, in a line or two."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from detmetrics.findings import listing
from detmetrics.report.text import printable
from detmetrics.util.input_records import InputRecord

PHRASES = {
    "format": "{}",
    "split": "split {}",
    "labels": "in {}",
    "layout": "{}",
    "paired_by": "paired by {}",
    "class_numbers": "classes {}",
    "class_names": "names from {}",
    "hierarchy": "hierarchy from {}",
    "image_labels": "image labels from {}",
}


def input_lines(inputs: Mapping[str, InputRecord]) -> Iterator[str]:
    shown: set[str] = set()
    for side, record in inputs.items():
        facts = {key: value for key, value in record.items() if isinstance(value, str)}
        shown.add(facts.get("source", ""))
        names = facts.get("class_names", "")
        if names and names in shown:  # its whole path is there already
            facts["class_names"] = Path(names).name
        shown.add(names)
        how = "; ".join(
            phrase.format(facts[key]) for key, phrase in PHRASES.items() if key in facts
        )
        source = f" {record['source']}" if "source" in record else ""
        yield printable(f"{side.replace('_', ' ').capitalize()}{source}: {how}")
        if details := "; ".join(_details(record)):
            yield printable(f"  {details}")


def _details(record: InputRecord) -> Iterator[str]:
    if columns := record.get("columns"):
        yield "columns: " + ", ".join(
            heading if heading.casefold() == role else f"{heading} ({role})"
            for role, heading in columns.items()
        )
    if unused := record.get("unused_columns"):
        yield f"unused: {listing(unused)}"
    for title, counts in ("ignored", record.get("ignored")), ("left out", record.get("left_out")):
        if counts:
            shown = (f"{what.replace('_', ' ')} {count:,}" for what, count in counts.items())
            yield f"{title}: {', '.join(shown)}"
