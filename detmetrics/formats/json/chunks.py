"""Cutting a stream into chunks that probably start with a record."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from detmetrics.formats.json.syntax_kernels import PADDING
from detmetrics.formats.source.streams import Source
from detmetrics.native import U8
from detmetrics.util.memory import Recycler

CHUNK_BYTES = 1_000_000

# Only a guess: it may also match inside a record or a string. The document checks each cut.
_UP_TO_LAST_RECORD = re.compile(rb".*\}\s*,\s*(?=\{)", re.DOTALL)


class Chunk(NamedTuple):
    text: U8  # with its padding
    offset: int  # in the stream

    @property
    def length(self) -> int:
        return len(self.text) - PADDING

    def content(self, start: int = 0) -> U8:
        return self.text[start : self.length]


def padded(*pieces: U8) -> U8:
    return np.concatenate([*pieces, np.zeros(PADDING, np.uint8)])


def read_chunks(source: Source) -> Iterator[Chunk]:
    offset, left_over = 0, np.empty(0, np.uint8)
    memory = Recycler()
    while True:
        text = memory.empty((len(left_over) + CHUNK_BYTES + PADDING,), np.uint8)
        text[: len(left_over)] = left_over
        count = source.read_into(text[len(left_over) : -PADDING].data)
        length = cut = len(left_over) + count
        if count == CHUNK_BYTES and (found := _UP_TO_LAST_RECORD.match(text.data, 0, length)):
            cut = found.end()
        left_over = text[cut:length].copy()
        text[cut : cut + PADDING] = 0
        yield Chunk(text[: cut + PADDING], offset)
        if count < CHUNK_BYTES:
            return
        offset += cut
