"""Walking a JSON document whose bulk is an array of records, a chunk at a time.

Threads scan each chunk ahead of the walk, guessing that it starts with a record. The walk takes a
guess only if it arrives at that very spot between two records, and otherwise scans for itself.
"""

import codecs
import contextlib
import json
from collections.abc import Callable, Iterator
from typing import Any, Generic, Protocol, TypeVar

from detmetrics.findings import InputError, excerpt, input_error
from detmetrics.formats.json import chunks
from detmetrics.formats.json import failure_kernels as failures
from detmetrics.formats.json.chunks import Chunk, padded, read_chunks
from detmetrics.formats.json.failure_kernels import failure, place_and_reason
from detmetrics.formats.json.syntax_kernels import MAX_DEPTH, end_of_items, end_of_value, skip_space
from detmetrics.formats.source.streams import Source
from detmetrics.native import U8
from detmetrics.util import progress, threads
from detmetrics.util.memory import collector_paused

MAX_VALUE_BYTES = 1 << 30

PROBLEMS = {
    failures.EXPECTED_END: "expected the end of the file (join JSON Lines into one list)",
    failures.EXPECTED_VALUE: "expected a value",
    failures.EXPECTED_KEY: "expected a key in double quotes",
    failures.EXPECTED_COLON: "expected a colon",
    failures.EXPECTED_COMMA: "expected a comma or a closing bracket",
    failures.EXPECTED_RECORD: "expected a record, which is an object in { }",
    failures.BAD_NUMBER: "a number is malformed",
    failures.BAD_ESCAPE: "a string has an unknown escape (a backslash must be doubled)",
    failures.CONTROL_CHARACTER: "a string has a line break or control character",
    failures.BAD_UTF8: "the text is not UTF-8 (save it with that encoding)",
    failures.TOO_DEEP: f"brackets are nested deeper than the limit of {MAX_DEPTH}",
}


class Scan(Protocol):
    """Whole records read from a position of a text."""

    @property
    def count(self) -> int: ...

    @property
    def stop(self) -> int:
        """Where the first unread record starts."""

    @property
    def outcome(self) -> int:
        """The position after the array's closing bracket, or the failure that came first."""


AnyScan = TypeVar("AnyScan", bound=Scan)


class Document(Generic[AnyScan]):
    def __init__(self, source: Source, scan: Callable[[U8, int], AnyScan]) -> None:
        self._source = source
        self._scan = scan
        # A pipe has size 0 and so gets no helpers, which Ctrl-C could not wake from a read.
        about = source.size // chunks.CHUNK_BYTES + 1
        self._ahead = threads.stream(lambda c: (c, scan(c.text, 0)), read_chunks(source), about)
        self._chunk, self._at = Chunk(padded(), 0), 0
        self._guess: AnyScan | None = None
        self.has_byte_order_mark = False

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Surrounds the reading of the document's one value."""
        with contextlib.closing(self._ahead):
            while self._chunk.length < len(codecs.BOM_UTF8) and self._extend():
                pass
            start = self._chunk.text[:3].tobytes()
            self.has_byte_order_mark = start == codecs.BOM_UTF8
            self._at = len(start) * self.has_byte_order_mark
            if not self.peek():
                raise input_error("broken-json", f"{self._source.name}: the file is empty")
            yield
            if self.peek():
                raise self._broken(failure(self._at, failures.EXPECTED_END))

    def peek(self) -> bytes:
        """The next character that is not white space, or nothing at the end."""
        while True:
            self._at = skip_space(self._chunk.text, self._at)
            if self._at < self._chunk.length or not self._extend():
                return self._chunk.content(self._at)[:1].tobytes()

    def skip(self) -> U8:
        """Check the next value and step over it. Returns its text."""
        self.peek()
        while True:
            end = end_of_value(self._chunk.text, self._at)
            if not (self._ran_out(end) and self._extend()):
                break
        if end < 0:
            raise self._broken(end)
        start, self._at = self._at, end
        return self._chunk.text[start:end]

    def value(self) -> Any:
        return decode(self.skip(), self._source.name)

    def items(self) -> Iterator[list[Any]]:
        """The items of the array that comes next, about a chunk of them at a time."""
        self._take(b"[")
        more = not self._take(b"]")
        while more:
            self.peek()
            start, self._at = self._at, end_of_items(self._chunk.text, self._at)
            text = self._chunk.text[start : self._at] if self._at > start else self.skip()
            yield decode_list(text, self._source.name)
            more = self._goes_on(b"]")

    def keys(self) -> Iterator[str]:
        """The keys of the object that comes next. The caller reads or skips each one's value."""
        self._take(b"{")
        more = not self._take(b"}")
        while more:
            if self.peek() != b'"':
                raise self._broken(failure(self._at, failures.EXPECTED_KEY))
            key = self.value()
            if not self._take(b":"):
                raise self._broken(failure(self._at, failures.EXPECTED_COLON))
            yield key
            more = self._goes_on(b"}")

    def records(self, noun: str) -> Iterator[AnyScan]:
        """The records of the array that comes next."""
        self._take(b"[")
        if self._take(b"]"):
            return
        count = 0
        while True:
            guess = self._guess if self._at == 0 else None
            scan = guess or self._scan(self._chunk.text, self._at)
            yield scan
            count += scan.count
            if scan.outcome >= 0:
                self._at = scan.outcome
                return
            self._at = scan.stop
            if not (self._ran_out(scan.outcome) and self._extend()):
                raise self._broken(scan.outcome, within=f" in {noun} {count + 1}")

    def _goes_on(self, closer: bytes) -> bool:
        more = self._take(b",")
        if not more and not self._take(closer):
            raise self._broken(failure(self._at, failures.EXPECTED_COMMA))
        return more

    def _take(self, character: bytes) -> bool:
        found = self.peek() == character
        self._at += found
        return found

    def _ran_out(self, outcome: int) -> bool:
        place = outcome if outcome >= 0 else place_and_reason(outcome)[0]
        return place >= self._chunk.length

    def _extend(self) -> bool:
        """Move on to the next chunk, keeping what is unread. False at the end of the document."""
        unread, offset = self._chunk.content(self._at), self._chunk.offset + self._at
        if len(unread) > MAX_VALUE_BYTES:
            where = f"{self._source.name}: the value at {self._source.locate(offset)}"
            problem = f"is longer than the limit of {MAX_VALUE_BYTES >> 20} MiB"
            raise input_error("too-large", f"{where} {problem}")
        pieces, length = [unread], len(unread)
        for chunk, guess in self._ahead:
            if self._source.size:
                progress.report(f"reading {self._source.name}", chunk.offset / self._source.size)
            if length == 0:
                self._chunk, self._at, self._guess = chunk, 0, guess
                return True
            pieces.append(chunk.content())
            length += chunk.length
            if length > min(2 * len(unread), MAX_VALUE_BYTES):  # doubling keeps retries linear
                break
        if length > len(unread):
            self._chunk, self._at, self._guess = Chunk(padded(*pieces), offset), 0, None
        return length > len(unread)

    def _broken(self, failed: int, within: str = "") -> InputError:
        place, reason = place_and_reason(failed)
        found = self._chunk.content(place)[:20].tobytes().decode(errors="replace")
        before = self._chunk.text[:place][-200:].tobytes()
        problem = f"{PROBLEMS[reason]}, but found {excerpt(found)}"
        if found.startswith(("]", "}")) and before.rstrip().endswith(b","):
            problem = "JSON allows no comma before a closing bracket"
        elif not found:
            problem = "the file ends early, so the JSON is incomplete; write or copy it again"
        self._ahead.close()
        where = self._source.locate(self._chunk.offset + place)
        return input_error("broken-json", f"{self._source.name}: at {where}{within}: {problem}")


def decode_list(items: U8, source: str) -> list[Any]:
    """Of values with commas between them."""
    return decode(b"".join([b"[", items.data, b"]"]), source)


def decode(text: U8 | bytes, source: str) -> Any:
    """The value of text whose syntax has been checked."""
    try:
        with collector_paused():
            return json.loads(bytes(text))
    except ValueError:  # Python bounds the length of an integer
        problem = "it has an integer of thousands of digits"
        raise input_error("too-large", f"{source}: {problem}") from None
