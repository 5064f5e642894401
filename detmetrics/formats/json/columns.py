"""Finishing in Python what the kernels leave in their columns: tokens and deferred numbers."""

import re
from typing import Any

import numpy as np

from detmetrics.formats.json.chunks import padded
from detmetrics.formats.json.document import decode_list
from detmetrics.formats.json.number_kernels import DEFERRED
from detmetrics.formats.json.syntax_kernels import PADDING
from detmetrics.formats.json.token_kernels import NO_TOKEN, TokenTable, encode_tokens
from detmetrics.native import F64, I32, U8, I64Grid

_NUMBER = re.compile(rb"[-+.0-9eE]+")


def convert_deferred(numbers: F64, text: U8) -> None:
    """Replace each deferred number by its value."""
    bits = numbers.view(np.int64)
    if len(bits) and bits.max() >= DEFERRED:
        for index in np.flatnonzero(bits >= DEFERRED):
            token = _NUMBER.match(text.data, bits[index] - DEFERRED)
            numbers[index] = float(token[0]) if token else np.nan


class Tokens:
    """The distinct values of a column, numbered in order of appearance."""

    def __init__(self) -> None:
        self._table = TokenTable(np.empty(0, np.int32), np.zeros(1, np.int64), padded())
        self._count = 0

    def encode(self, text: U8, spans: I64Grid) -> I32:
        """The code of the value in each span of the text; NO_TOKEN for an empty span."""
        most_tokens = self._count + len(spans)
        new_bytes = len(text) + len(spans)  # at most, with their commas
        most_bytes = self._table.starts[self._count] + new_bytes + PADDING
        if most_tokens >= len(self._table.starts) or most_bytes > len(self._table.pool):
            self._grow(2 * most_tokens, 2 * most_bytes)
        codes = np.empty(len(spans), np.int32)
        self._count = encode_tokens(text, spans, self._table, self._count, codes)
        return codes

    def values(self, source: str) -> list[Any]:
        return decode_list(self._table.pool[: self._table.starts[self._count]][:-1], source)

    def _grow(self, tokens: int, pool_bytes: int) -> None:
        old, starts = self._table, self._table.starts[: self._count + 1]
        slots = np.full(2 << tokens.bit_length(), NO_TOKEN, np.int32)
        pool = np.empty(pool_bytes, np.uint8)
        self._table = TokenTable(slots, np.zeros(tokens + 1, np.int64), pool)
        spans = np.column_stack([starts[:-1], starts[1:] - 1])
        encode_tokens(old.pool, spans, self._table, 0, np.empty(self._count, np.int32))
