"""JSON strings: checking them, escapes and UTF-8 included, and copying them out."""

import numpy as np

from detmetrics.formats.json.failure_kernels import BAD_ESCAPE, BAD_UTF8, CONTROL_CHARACTER, failure
from detmetrics.native import U8, helper, subroutine
from detmetrics.util.word_kernels import (
    HIGH_BITS,
    WORD,
    bytes_below,
    bytes_equal,
    first_marked,
    load_word,
    peek,
    store_word,
)

QUOTE, BACKSLASH, SPACE, LETTER_U = b'"\\ u'
NOT_ASCII = 0x80  # stands for any character outside ASCII
INVALID = 0xFF


def _lookup_table(keys: bytes, values: bytes) -> U8:
    table = np.full(256, INVALID, np.uint8)
    table[list(keys)] = list(values)
    return table


ESCAPES = _lookup_table(b'"\\/bfnrt', b'"\\/\b\f\n\r\t')
HEX_DIGITS = _lookup_table(b"0123456789abcdefABCDEF", bytes([*range(16), *range(10, 16)]))


@helper
def skip_string(text: U8, at: int) -> int:
    """From an opening quote to the position after the closing one."""
    at += 1
    while at >= 0:
        plain = _plain_bytes(load_word(text, at))
        if plain == WORD:
            at += WORD
        elif peek(text, at + plain) == QUOTE:
            return at + plain + 1
        else:
            _, at = read_character(text, at + plain)
    return at


@helper
def copy_string(text: U8, at: int, out: U8, start: int) -> tuple[int, int]:
    """Like `skip_string`, and writes the content to `out`. Returns its length first."""
    at, stop = at + 1, start
    while at >= 0:
        word = load_word(text, at)
        store_word(out, stop, word)
        plain = _plain_bytes(word)
        if plain == WORD:
            at, stop = at + WORD, stop + WORD
        elif peek(text, at + plain) == QUOTE:
            return stop + plain - start, at + plain + 1
        else:
            out[stop + plain], at = read_character(text, at + plain)
            stop += plain + 1
    return 0, at


@subroutine
def read_character(text: U8, at: int) -> tuple[int, int]:
    """One character of a string with its escape undone, and the position after it."""
    byte = peek(text, at)
    if byte < SPACE:
        return 0, failure(at, CONTROL_CHARACTER)
    if byte >= NOT_ASCII:
        return NOT_ASCII, _skip_utf8(text, at)
    if byte != BACKSLASH:
        return byte, at + 1
    if peek(text, at + 1) != LETTER_U:
        meant = peek(ESCAPES, peek(text, at + 1))
        return meant, failure(at + 1, BAD_ESCAPE) if meant == INVALID else at + 2
    code = 0
    for place in range(at + 2, at + 6):
        digit = peek(HEX_DIGITS, peek(text, place))
        if digit == INVALID:
            return 0, failure(place, BAD_ESCAPE)
        code = 16 * code + digit
    return min(code, NOT_ASCII), at + 6


@helper
def _plain_bytes(word: np.uint64) -> int:
    """How many leading bytes stand for themselves."""
    special = bytes_equal(word, QUOTE) | bytes_equal(word, BACKSLASH) | bytes_below(word, SPACE)
    return first_marked(special | (word & HIGH_BITS))


@helper
def _skip_utf8(text: U8, at: int) -> int:
    lead = peek(text, at)
    if not 0xC2 <= lead <= 0xF4:
        return failure(at, BAD_UTF8)
    length = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    # The second byte's range rules out overlong forms and code points past U+10FFFF.
    lowest = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
    highest = 0x8F if lead == 0xF4 else 0xBF
    for place in range(at + 1, at + length):
        if not lowest <= peek(text, place) <= highest:
            return failure(place, BAD_UTF8)
        lowest, highest = 0x80, 0xBF
    return at + length
