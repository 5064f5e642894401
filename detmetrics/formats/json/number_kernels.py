"""JSON numbers, rounded to the nearest double exactly as Python's `float` rounds them.

A short number takes one division. A long one is multiplied by a 64-bit power of ten, in the manner
of Eisel and Lemire. In the rare case that this cannot decide the rounding, the value is *deferred*:
a NaN that carries the number's position in the text, for Python to convert.
"""

import numpy as np

from detmetrics.formats.json.failure_kernels import BAD_NUMBER, failure
from detmetrics.native import U8, helper, subroutine
from detmetrics.native.bits import leading_zeros, multiply_high
from detmetrics.util.word_kernels import (
    HIGH_BITS,
    LOW_BYTES,
    ONE,
    WORD,
    first_marked,
    load_word,
    peek,
    repeated,
)

ZERO, NINE, MINUS, PLUS, POINT, LETTER_E = b"09-+.e"
LOWER_CASE = 0x20
EXACT_DIGITS = 19  # as many as always fit in 64 bits
TOO_MANY_DIGITS = np.uint64(2**64 - 1)
DIGITS_IN_A_DOUBLE = 15
LARGEST_POWER = 100  # far from overflow and from subnormal numbers
HUGE_EXPONENT = 1 << 40
FRACTION_BITS = 52
EXPONENT_BIAS = 1023
DEFERRED = 0x7FFC << 48  # a quiet NaN with room for a position


def _power_of_ten(power: int) -> tuple[int, int]:
    """The leading 64 bits of 10**power, rounded down, and the place value of the first."""
    scale = 4 * LARGEST_POWER + 64
    scaled = 10**power << scale if power >= 0 else (1 << scale) // 10**-power
    return scaled >> (scaled.bit_length() - 64), scaled.bit_length() - 1 - scale


_POWERS = [_power_of_ten(power) for power in range(-LARGEST_POWER, LARGEST_POWER + 1)]
POWER_BITS = np.array([bits for bits, _ in _POWERS], np.uint64)
POWER_EXPONENTS = np.array([exponent for _, exponent in _POWERS], np.int64)
EXACT_POWERS = np.array([10**power for power in range(DIGITS_IN_A_DOUBLE)], np.float64)
WHOLE_POWERS = np.array([10**power for power in range(EXACT_DIGITS + 1)], np.uint64)


@helper
def is_digit(byte: int) -> bool:
    return ZERO <= byte <= NINE


@helper
def read_number(text: U8, start: int) -> tuple[float, int]:
    """The number that starts here, and the position after it."""
    if peek(text, start) == MINUS:
        return _read_negative(text, start)
    return _read_magnitude(text, start, start)


@subroutine
def _read_negative(text: U8, start: int) -> tuple[float, int]:
    value, end = _read_magnitude(text, start, start + 1)
    return -value if value >= 0 else value, end  # a deferred value is read with its sign


@helper
def _read_magnitude(text: U8, start: int, first: int) -> tuple[float, int]:
    digits, point, last = _read_decimal(text, first)
    if point == first or last == point + 1:
        return 0.0, failure(last if point > first else first, BAD_NUMBER)
    if peek(text, first) == ZERO and point > first + 1:
        return 0.0, failure(first + 1, BAD_NUMBER)
    decimals = max(last - point - 1, 0)
    power, end = 0, last
    if peek(text, last) | LOWER_CASE == LETTER_E:
        power, end = _read_exponent(text, last + 1)
    elif last - first <= DIGITS_IN_A_DOUBLE:  # both operands are exact, so one rounding is all
        return np.int64(digits) / EXACT_POWERS[decimals], end
    dropped = 0
    if digits == TOO_MANY_DIGITS:
        digits, dropped = _leading_digits(text, first, last)
    value = _nearest_double(digits, power - decimals + dropped, dropped > 0)
    return np.int64(DEFERRED | start).view(np.float64) if value < 0 else value, end


@helper
def _read_decimal(text: U8, at: int) -> tuple[np.uint64, int, int]:
    """Digits around an optional point as one integer, where the whole part ends, and the end."""
    values = load_word(text, at) ^ repeated(ZERO)
    marks = _non_digits(values)
    whole = first_marked(marks)
    if whole < WORD and peek(text, at + whole) == POINT:  # squeeze it out of the first word
        length, before = first_marked(marks & (marks - ONE)), LOW_BYTES[whole]
        digits = _join_digits(values & before | values >> np.uint64(8) & ~before, length - 1)
        last = at + length
        if length == WORD:
            digits, last = read_digits(text, last, digits)
        return digits, at + whole, last
    digits, point = read_digits(text, at, np.uint64(0))
    if peek(text, point) != POINT:
        return digits, point, point
    digits, last = read_digits(text, point + 1, digits)
    return digits, point, last


@helper
def read_digits(text: U8, at: int, digits: np.uint64) -> tuple[np.uint64, int]:
    """Append a run of digits to `digits`, which becomes TOO_MANY_DIGITS if they do not fit."""
    while True:
        values = load_word(text, at) ^ repeated(ZERO)
        count = first_marked(_non_digits(values))
        if count < WORD:
            return _append_digits(digits, values, count), at + count
        digits, at = _append_digits(digits, values, WORD), at + WORD


@helper
def _append_digits(digits: np.uint64, values: np.uint64, count: int) -> np.uint64:
    longer = digits * WHOLE_POWERS[count] + _join_digits(values, count)
    return longer if digits < WHOLE_POWERS[EXACT_DIGITS - count] else TOO_MANY_DIGITS


@helper
def _non_digits(values: np.uint64) -> np.uint64:
    """Marks the bytes above 9. Marks after a byte that is not ASCII mean nothing."""
    return ((values + repeated(0x80 - 10)) | values) & HIGH_BITS


@helper
def _join_digits(values: np.uint64, count: int) -> np.uint64:
    """The number that the first bytes spell, joined in pairs, then fours, then all eight."""
    half_shift = np.uint64(4 * (WORD - count))  # a single shift by 64 would be undefined
    values = values << half_shift << half_shift
    pairs = values * np.uint64(10 << 8 | 1) >> np.uint64(8) & np.uint64(0x00FF00FF00FF00FF)
    fours = pairs * np.uint64(100 << 16 | 1) >> np.uint64(16) & np.uint64(0x0000FFFF0000FFFF)
    return fours * np.uint64(10_000 << 32 | 1) >> np.uint64(32)


@subroutine
def _read_exponent(text: U8, at: int) -> tuple[int, int]:
    negative = peek(text, at) == MINUS
    if negative or peek(text, at) == PLUS:
        at += 1
    if not is_digit(peek(text, at)):
        return 0, failure(at, BAD_NUMBER)
    power = 0
    while is_digit(peek(text, at)):
        power = min(10 * power + peek(text, at) - ZERO, HUGE_EXPONENT)
        at += 1
    return -power if negative else power, at


@subroutine
def _leading_digits(text: U8, first: int, last: int) -> tuple[np.uint64, int]:
    """The first 19 significant digits of a long number, and how many follow them."""
    digits, dropped = np.uint64(0), 0
    for at in range(first, last):
        if peek(text, at) == POINT:
            continue
        if digits < WHOLE_POWERS[EXACT_DIGITS - 1]:
            digits = digits * np.uint64(10) + np.uint64(peek(text, at) - ZERO)
        else:
            dropped += 1
    return digits, dropped


@helper
def _nearest_double(digits: np.uint64, power: int, truncated: bool) -> float:
    """digits * 10**power, or -1 if it is too close to halfway between two doubles to tell."""
    if digits == np.uint64(0):
        return 0.0
    if abs(power) > LARGEST_POWER:
        return -1.0
    entry = power + LARGEST_POWER
    zeros = leading_zeros(digits)
    product = multiply_high(digits << np.uint64(zeros), POWER_BITS[entry])
    carry = product >> np.uint64(63)
    spare_bits = np.uint64(62 - FRACTION_BITS) + carry
    half = ONE << (spare_bits - ONE)
    rest = product & (half + half - ONE)
    # The product falls short by less than 2; dropped digits add at most 16, as 10**18 > 2**59.
    shortfall = np.uint64(18 if truncated else 2)
    if half - rest < shortfall:  # unsigned, so false when `rest` is past halfway
        return -1.0
    significand = (product >> spare_bits) + np.uint64(rest > half)
    # The significand's leading bit lands in the exponent field, hence the 1 less.
    exponent = np.uint64(POWER_EXPONENTS[entry] + 63 - zeros + EXPONENT_BIAS - 1) + carry
    return np.uint64((exponent << np.uint64(FRACTION_BITS)) + significand).view(np.float64)
