"""The COCO scanner against `json.loads`."""

import codecs
import functools
import json
import random
import re
from unittest import mock

from detmetrics import InputError
from detmetrics.formats.coco.batches import scan
from detmetrics.formats.coco.record_kernels import FIELDS, Needs
from detmetrics.formats.json import chunks
from detmetrics.formats.json.document import Document
from detmetrics.formats.source.streams import open_json
from detmetrics.util import threads
from detmetrics.util.memory import Recycler
from tests.fuzz.tools import must_accept, mutated
from tests.support import documents

PIECES = [
    *(bytes([byte]) for byte in b'{}[],:"\\.eE+-019 \t\n\0\x7f\x80\xff'),
    *(b"null", b"true", b"NaN", b"-Infinity", b"1e999", b"\\u0041", b"\\ud800", b"\\\\", b"},{"),
    *("é".encode(), "🐈".encode(), b"\xed\xa0\x80", b"\xf4\x90", codecs.BOM_UTF8, b'"score":1,'),
]
TOKEN = re.compile(rb'"(?:[^"\\]|\\.)*"|[-+.\w]+')
BOX_FIELDS = ("image_id", "category_id", "bbox", "score")  # then the scanner skips the others
STATED_LIMIT = re.compile("limit of 64|thousands of digits")


@functools.cache
def seed_document(number):
    writer = documents.Writer(random.Random(number))
    if number % 4 == 0:
        return writer.document()
    return writer.joined("[", [writer.record() for _ in range(number % 3 + 1)], "]").encode()


def with_other_token(rng, text):
    """Most edits of bytes break the syntax. This one keeps it, unless it hits a key."""
    writer, token = documents.Writer(rng), TOKEN.search(text, rng.randint(0, len(text)))
    other = rng.choice([writer.number, writer.junk, lambda: writer.string(rng.choice(FIELDS))])()
    return text[: token.start()] + other.encode() + text[token.end() :] if token else text + b" "


def check_items(text, path):
    """The lists of images and categories are read piece by piece, and may hold anything."""
    try:
        expected = repr(
            json.loads(text.removeprefix(codecs.BOM_UTF8).decode(errors="surrogatepass"))
        )
    except ValueError:
        expected = None
    with open_json(path) as source:
        document = Document(source, functools.partial(scan, Needs(0, 0), Recycler()))
        try:
            with document.reading():
                items = [item for piece in document.items() for item in piece]
        except InputError as error:
            if expected is None or STATED_LIMIT.search(str(error)):
                return
            raise AssertionError(text) from error
    assert repr(items) == expected, text


def trial(rng, path):
    text = seed_document(rng.randrange(5000))
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        text = with_other_token(rng, text) if rng.random() < 0.5 else mutated(rng, text, PIECES)
    path.write_bytes(text)
    chunk_bytes = len(text) // rng.randint(2, 6) + 3 if rng.random() < 0.2 else chunks.CHUNK_BYTES
    with (
        mock.patch.object(documents, "FIELDS", rng.choice([FIELDS, FIELDS, BOX_FIELDS])),
        mock.patch.object(chunks, "CHUNK_BYTES", chunk_bytes),
        threads.limited_to(2 if rng.random() < 0.1 else 1),
    ):
        if text.startswith(b"["):
            check_items(text, path)
        try:
            expected = documents.expected(text.removeprefix(codecs.BOM_UTF8))
        except ValueError as error:
            expected = error
        try:
            assert documents.scanned(path) == expected, text
        except InputError as error:
            with must_accept(
                not (isinstance(expected, ValueError) or STATED_LIMIT.search(str(error)))
            ):
                raise
