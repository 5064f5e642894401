"""How the scanner fails. A step returns the position after it, or a negative failure."""

from detmetrics.native import helper

EXPECTED_VALUE, EXPECTED_KEY, EXPECTED_COLON, EXPECTED_COMMA, EXPECTED_END = range(1, 6)
BAD_NUMBER, BAD_ESCAPE, CONTROL_CHARACTER, BAD_UTF8, TOO_DEEP = range(6, 11)
EXPECTED_RECORD, OUT_OF_ROOM = range(11, 13)
REASON_BITS = 4


@helper
def failure(at: int, reason: int) -> int:
    return -(at << REASON_BITS | reason)


def place_and_reason(failed: int) -> tuple[int, int]:
    return divmod(-failed, 1 << REASON_BITS)
