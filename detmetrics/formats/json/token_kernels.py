"""Numbering the distinct tokens of a column, so that Python decodes each of them only once."""

from typing import NamedTuple

import numpy as np

from detmetrics.formats.json.syntax_kernels import COMMA
from detmetrics.native import I32, I64, U8, I64Grid, helper, kernel
from detmetrics.native.bits import prefetch
from detmetrics.util.word_kernels import GOLDEN_RATIO, WORD, load_prefix

NO_TOKEN = -1
ROWS_AHEAD = 16  # the text may lie in the cache of the core that scanned it


class TokenTable(NamedTuple):
    slots: I32  # a hash table of codes, less than half full; its size is a power of two
    starts: I64  # where each code's token starts in `pool`
    pool: U8  # the tokens, each followed by a comma


@kernel
def encode_tokens(text: U8, spans: I64Grid, table: TokenTable, count: int, codes: I32) -> int:
    """Give each span of the text its code, adding to the `count` known. Returns the new count."""
    for row in range(len(codes)):
        start, length = spans[row, 0], spans[row, 1] - spans[row, 0]
        prefetch(
            np.uint64(text.ctypes.data + np.uint64(spans[min(row + ROWS_AHEAD, len(codes) - 1), 0]))
        )
        if length == 0:
            codes[row] = NO_TOKEN
            continue
        slot = _find_slot(table, text, start, length)
        if table.slots[slot] == NO_TOKEN:
            table.slots[slot] = count
            _append(table, count, text, start, length)
            count += 1
        codes[row] = table.slots[slot]
    return count


@helper
def _find_slot(table: TokenTable, text: U8, start: int, length: int) -> int:
    """The slot that holds this token's code, or the free one where it belongs."""
    mixed = np.uint64(0)
    for offset in range(0, length, WORD):
        mixed = (mixed ^ load_prefix(text, start + offset, length - offset)) * GOLDEN_RATIO
        mixed ^= mixed >> np.uint64(32)
    last_slot = len(table.slots) - 1
    slot = int(np.int64(mixed * GOLDEN_RATIO >> np.uint64(32))) & last_slot
    while table.slots[slot] != NO_TOKEN:
        if _is_token(table, table.slots[slot], text, start, length):
            break
        slot = (slot + 1) & last_slot
    return slot


@helper
def _is_token(table: TokenTable, code: int, text: U8, start: int, length: int) -> bool:
    known = table.starts[code]
    if table.starts[code + 1] - known != length + 1:
        return False
    for offset in range(0, length, WORD):
        left = length - offset
        if load_prefix(table.pool, known + offset, left) != load_prefix(text, start + offset, left):
            return False
    return True


@helper
def _append(table: TokenTable, code: int, text: U8, start: int, length: int) -> None:
    end = table.starts[code]
    for offset in range(length):
        table.pool[end + offset] = text[start + offset]
    table.pool[end + length] = COMMA
    table.starts[code + 1] = end + length + 1
