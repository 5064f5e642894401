"""The JSON scanner against `json.loads`."""

import json
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detmetrics import InputError
from detmetrics.formats.coco import inputs
from detmetrics.formats.coco.results import NEEDS
from detmetrics.formats.json import chunks, document
from detmetrics.geometry.boxes import Boxes
from tests.support import documents

pytestmark = pytest.mark.bounds


def read(data):
    return inputs.read(data, "results", "result", NEEDS[Boxes]).records


@pytest.fixture(params=[3, 40, 700, chunks.CHUNK_BYTES])
def chunk_bytes(request, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", request.param)
    return request.param


def test_generated_documents(write, chunk_bytes):
    for seed in range(20 if chunk_bytes < 10 else 150):
        text = documents.Writer(random.Random(seed + chunk_bytes)).document()
        assert documents.scanned(write(text)) == documents.expected(text), text


def test_damaged_documents(write, chunk_bytes):
    refused = 0
    for seed in range(20 if chunk_bytes < 10 else 600):
        rng = random.Random(seed + chunk_bytes)
        text = documents.damaged(rng, documents.Writer(rng).document())
        try:
            expected = documents.expected(text)
        except ValueError:
            refused += 1
            with pytest.raises(InputError, match=r"line \d+, column \d+|is empty"):
                documents.scanned(write(text))
        else:
            assert documents.scanned(write(text)) == expected, text
    assert refused > 5


def test_numbers_are_rounded_as_python_rounds_them(write):
    rng = random.Random(0)
    texts = [documents.number_text(rng) for _ in range(100_000)]
    texts += ["9007199254740993", "1e23", "4.9e-324", "2.2250738585072011e-308", "1.8e308", "0e999"]
    texts += ["0." + "0" * 400 + "1e401", "1" + "0" * 400 + "e-400", "0.99999999999999999999"]
    records = read(write(("[" + ",".join(f'{{"score":{t}}}' for t in texts) + "]").encode()))
    np.testing.assert_array_equal(records.columns["score"], [float(text) for text in texts])


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False)))
def test_every_double_survives(values):
    assert read([{"score": value} for value in values]).columns["score"].tolist() == values


def test_many_distinct_ids(write, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 5000)
    ids = [f"a long prefix that they share {n % 9001}" if n % 3 else n for n in range(20_000)]
    records = read(write([{"image_id": id_} for id_ in ids]))
    assert [records.id_at("image_id", row) for row in range(len(ids))] == ids
    assert len(records.ids["image_id"]) == len(set(ids))


@pytest.mark.parametrize(
    "value",
    [
        *(b"01", b"1.", b".5", b"-", b"+1", b"1e", b"1e+", b"1.e3", b"1.5.2", b"0x10", b"-NaN"),
        *(b"tru", b"True", b"nan", b"None", b"'a'", b"[1,]", b"[,1]", b"[1 2]", b"[1}", b"{1:2}"),
        *(b'{"a"}', b'{"a":1,}', b'"\\x"', b'"\\u12g4"', b'"a\nb"', b"/**/1", b"", b"\x0c1"),
        *(b'"\xe9"', b'"\xc0\x80"', b'"\xe0\x80\x80"', b'"\xf4\x90\x80\x80"', b'"\x80"'),
    ],
)
@pytest.mark.parametrize("key", [b"score", b"bbox", b"segmentation", b"image_id", b"other"])
def test_broken_values(write, key, value):
    text = b'[{}, {"%s": %s}]' % (key, value)
    with pytest.raises(ValueError):  # noqa: PT011
        json.loads(text)
    with pytest.raises(InputError, match="in record 2"):
        documents.scanned(write(text))


def test_line_and_column_are_those_of_the_json_module(write, chunk_bytes):
    text = json.dumps(
        [{"name": "猫é", "score": n} for n in range(50)], indent=1, ensure_ascii=False
    )
    text = text.replace('é",\n  "score": 37', 'é" "score": 37')
    with pytest.raises(json.JSONDecodeError) as theirs:
        json.loads(text)
    place = (
        f"line {theirs.value.lineno}, column {theirs.value.colno} in result 38: expected a comma"
    )
    with pytest.raises(InputError, match=place):
        read(write(text.encode()))


def test_limit_on_nesting(write):
    assert len(read(write(b'[{"a": %s}]' % (b"[" * 64 + b"]" * 64)))) == 1
    for text in (b'[{"a": %s}]' % (b"[" * 65 + b"]" * 65), b'{"images": ' + b'{"a":' * 10**6):
        with pytest.raises(InputError, match="nested deeper than the limit of 64"):
            read(write(text))


def test_limit_on_one_value(write, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1000)
    monkeypatch.setattr(document, "MAX_VALUE_BYTES", 50_000)
    assert len(read(write([{"a": "x" * 45_000}] * 3))) == 3
    with pytest.raises(InputError, match="line 1, column 6 is longer than the limit"):
        read(write([{}, {"a": "x" * 60_000}]))
