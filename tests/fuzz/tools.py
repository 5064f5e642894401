"""What the fuzzer's trials share."""

import contextlib

from detmetrics import InputError


def mutated(rng, content, pieces):
    """After one edit of its bytes. `pieces` are bytes that mean something to the parser."""
    at = rng.randint(0, len(content))
    before, after, length = content[:at], content[at:], rng.choice([1, 1, 1, 2, 4, 8, 30])
    piece, elsewhere = rng.choice(pieces), rng.randint(0, len(content))
    flipped = bytes(byte ^ 1 << rng.randrange(8) for byte in after[:1])
    return before + rng.choice(
        [
            b"",
            after[length:],
            piece + after,
            piece + after[len(piece) :],
            piece * rng.choice([2, 7, 8, 9, 63, 64, 65]) + after,
            flipped + after[1:],
            rng.randbytes(1) + after[1:],
            content[elsewhere : elsewhere + length] + after,
        ]
    )


@contextlib.contextmanager
def must_accept(is_sound):
    """Otherwise a parser that refused everything would pass."""
    try:
        yield
    except InputError as error:
        if is_sound:
            raise AssertionError("a sound input was refused") from error
        raise
