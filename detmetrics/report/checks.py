"""The outcome of a check as plain text. Its findings go to stderr."""

from detmetrics.checks.check import CheckResult
from detmetrics.report.text import counted, finding_text, printable


def check_text(result: CheckResult, copy: str | None, strict: bool) -> str:
    lines = [_summary(result)]
    if result.repaired is not None:
        lines.append(printable(f"Wrote {copy}" + (":" if result.changes else ", with no change.")))
        lines += [f"  {change}" for change in result.changes]
        lines.append(f"In the copy: {_summary(result.repaired)}")
        lines += [f"  {finding_text(each)}" for each in result.repaired if each.severity != "note"]
    elif copy:
        lines.append("Nothing was written.")
    return "\n".join([*lines, _verdict(result, strict)])


def _verdict(result: CheckResult, strict: bool) -> str:
    if not result.passed(strict):
        return "Failed."
    doubts = {each.code for each in result.repaired or () if each.severity == "warning"}
    return "Repaired, but not confirmed." if "not-checked" in doubts else "Passed."


def _summary(result: CheckResult) -> str:
    counts = [counted(sum(f.severity == s for f in result), s) for s in ("error", "warning")]
    scores = [f"{name.replace('/', ' ')} {value:.3f}" for name, value in result.metrics.items()]
    return ", ".join(counts + scores)
