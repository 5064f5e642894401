"""JSON structure. It accepts what `json.loads` accepts, NaN and Infinity included.

The text always ends in `PADDING` zero bytes. No JSON token holds a zero byte, so every loop stops
there without comparing positions, and words can be loaded from any position up to the end.
"""

import numpy as np

from detmetrics.formats.json.failure_kernels import (
    EXPECTED_COLON,
    EXPECTED_COMMA,
    EXPECTED_KEY,
    EXPECTED_VALUE,
    TOO_DEEP,
    failure,
)
from detmetrics.formats.json.number_kernels import MINUS, is_digit, read_number
from detmetrics.formats.json.string_kernels import QUOTE, SPACE, read_character, skip_string
from detmetrics.native import U8, U64Grid, helper, kernel, subroutine
from detmetrics.util.word_kernels import ONE, WORD, first_marked, load_word, peek, repeated

OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY, COMMA, COLON = b"{}[],:"
WHITE_SPACE = sum(1 << byte for byte in b" \t\n\r")
TRUE, FALSE, NULL, NAN, INFINITY = b"tfnNI"  # each literal's first letter
LITERALS = np.frombuffer(b"true false null NaN Infinity ", np.uint8)
PADDING = 32
MAX_DEPTH = 64  # one bit of a word for each open bracket
UNKNOWN_KEY = -1


def key_table(*keys: str) -> U64Grid:
    """For `read_key`: each key with its closing quote as two words, their masks, and its length."""

    def words(content: bytes) -> list[int]:
        return np.frombuffer(content.ljust(2 * WORD, b"\0"), "<u8").tolist()

    closed = [key.encode() + b'"' for key in keys]
    return np.array([[*words(k), *words(b"\xff" * len(k)), len(k)] for k in closed], np.uint64)


@kernel
def skip_space(text: U8, at: int) -> int:
    if peek(text, at) > SPACE:
        return at
    if peek(text, at + 1) > SPACE and peek(text, at) == SPACE:
        return at + 1
    while peek(text, at) <= SPACE and WHITE_SPACE >> peek(text, at) & 1:
        at += 1 + first_marked(load_word(text, at + 1) ^ repeated(SPACE))  # with any indentation
    return at


@helper
def enter(text: U8, at: int, closer: int) -> tuple[bool, int]:
    """Step into an array or object: whether it has an item, and where that or the rest starts."""
    at = skip_space(text, at + 1)
    return (False, at + 1) if peek(text, at) == closer else (True, at)


@helper
def advance(text: U8, at: int, closer: int) -> tuple[bool, int]:
    """Step from the end of an item as `enter` does from a bracket. A failure passes through."""
    if at < 0:
        return False, at
    at = skip_space(text, at)
    if peek(text, at) == COMMA:
        return True, skip_space(text, at + 1)
    return False, at + 1 if peek(text, at) == closer else failure(at, EXPECTED_COMMA)


@helper
def read_key(text: U8, at: int, keys: U64Grid) -> tuple[int, int]:
    """The key's index in `keys`, or UNKNOWN_KEY, and the position of its value."""
    if peek(text, at) != QUOTE:
        return UNKNOWN_KEY, failure(at, EXPECTED_KEY)
    index, length = _find_key(keys, load_word(text, at + 1), load_word(text, at + 1 + WORD))
    if index != UNKNOWN_KEY:
        return index, _skip_colon(text, at + 1 + length)
    end = skip_string(text, at)
    head, tail, unescaped_length = _unescape_key(text, at + 1, end)
    index, length = _find_key(keys, head, tail)
    return index if length == unescaped_length else UNKNOWN_KEY, _skip_colon(text, end)


@helper
def skip_number_or_value(text: U8, at: int) -> int:
    """As `skip_value`, but quicker where a number is likely."""
    return read_number(text, at)[1] if starts_number(text, at) else skip_value(text, at)


@helper
def starts_number(text: U8, at: int) -> bool:
    byte = peek(text, at)
    return is_digit(byte) or (byte == MINUS and peek(text, at + 1) != INFINITY)


@helper
def read_numeric(text: U8, at: int) -> tuple[bool, float, int]:
    """Read any value: whether it is numeric, its number, and its end. Null counts as NaN."""
    if starts_number(text, at):
        value, end = read_number(text, at)
        return True, value, end
    byte, end = peek(text, at), skip_value(text, at)
    if byte == INFINITY or byte == MINUS:
        return True, -np.inf if byte == MINUS else np.inf, end
    return byte == NULL or byte == NAN, np.nan, end


@kernel
def end_of_value(text: U8, at: int) -> int:
    return skip_value(text, at)


@kernel
def end_of_items(text: U8, at: int) -> int:
    """The end of the last of an array's next items that is known to be whole and sound, or `at`."""
    whole, more = at, True
    while more:
        end = skip_value(text, at)
        more, at = advance(text, end, CLOSE_ARRAY)
        whole = end if at >= 0 else whole
    return whole


@subroutine
def skip_value(text: U8, at: int) -> int:
    """Check one value of any kind and return the position after it."""
    depth, objects = 0, np.uint64(0)  # bit 0 of `objects`: the innermost bracket is an object's
    while True:
        byte, more = peek(text, at), False
        if byte == OPEN_ARRAY or byte == OPEN_OBJECT:
            if depth == MAX_DEPTH:
                return failure(at, TOO_DEEP)
            more, at = enter(text, at, CLOSE_OBJECT if byte == OPEN_OBJECT else CLOSE_ARRAY)
            if more:
                depth, objects = depth + 1, objects << ONE | np.uint64(byte == OPEN_OBJECT)
        else:
            at = _skip_scalar(text, at)
        while not more:
            if depth == 0 or at < 0:
                return at
            more, at = advance(text, at, CLOSE_OBJECT if objects & ONE else CLOSE_ARRAY)
            if not more:
                depth, objects = depth - 1, objects >> ONE
        if objects & ONE:
            if peek(text, at) != QUOTE:
                return failure(at, EXPECTED_KEY)
            at = _skip_colon(text, skip_string(text, at))
            if at < 0:
                return at


@helper
def _skip_scalar(text: U8, at: int) -> int:
    if starts_number(text, at):
        return read_number(text, at)[1]
    if peek(text, at) == QUOTE:
        return skip_string(text, at)
    return _skip_literal(text, at + 1 if peek(text, at) == MINUS else at)


@subroutine
def _skip_literal(text: U8, at: int) -> int:
    letter = 0
    while peek(LITERALS, letter) != peek(text, at):
        while peek(LITERALS, letter) != SPACE:
            letter += 1
        letter += 1
        if letter == len(LITERALS):
            return failure(at, EXPECTED_VALUE)
    while peek(LITERALS, letter) != SPACE:
        if peek(LITERALS, letter) != peek(text, at):
            return failure(at, EXPECTED_VALUE)
        letter, at = letter + 1, at + 1
    return at


@helper
def _skip_colon(text: U8, at: int) -> int:
    if at < 0:
        return at
    at = skip_space(text, at)
    return skip_space(text, at + 1) if peek(text, at) == COLON else failure(at, EXPECTED_COLON)


@helper
def _find_key(keys: U64Grid, head: np.uint64, tail: np.uint64) -> tuple[int, int]:
    """The index and length of the key that these two words start with."""
    for index in range(len(keys)):
        if head & keys[index, 2] == keys[index, 0] and tail & keys[index, 3] == keys[index, 1]:
            return index, int(np.int64(keys[index, 4]))
    return UNKNOWN_KEY, 0


@subroutine
def _unescape_key(text: U8, at: int, stop: int) -> tuple[np.uint64, np.uint64, int]:
    head, tail, length = np.uint64(0), np.uint64(0), 0
    while at < stop and length < 2 * WORD:
        character, at = read_character(text, at)
        placed = np.uint64(character) << np.uint64(8 * (length % WORD))
        head, tail = (head | placed, tail) if length < WORD else (head, tail | placed)
        length += 1
    return head, tail, length
