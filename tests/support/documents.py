"""Seeded JSON documents in every legal spelling, and what `json.loads` finds in their records."""

import json
import math
import struct
from decimal import Decimal

from detmetrics.formats.coco import inputs
from detmetrics.formats.coco.record_kernels import FIELDS, NO_ID, Needs
from detmetrics.formats.coco.records import bits
from detmetrics.geometry.shape_kernels import POLYGONS, RUN_LIST, STRING

SCALARS = ("score", "area", "iscrowd", "ignore", "difficult", "num_keypoints")
FLAGS = ("iscrowd", "ignore", "difficult")
LISTS = ("keypoints", "poly")


def number_text(rng):
    def digits(most):
        return "".join(rng.choices("0123456789", k=rng.randint(1, most)))

    value = rng.random() * 10 ** rng.randint(-8, 8)
    kind = rng.randrange(7)
    if kind == 0:
        return repr(struct.unpack("f", struct.pack("f", value))[0])
    if kind == 1:
        return repr(round(value, rng.randint(0, 6)))
    if kind == 2:  # exactly halfway between two doubles, or a hair off
        halfway = (Decimal(value) + Decimal(math.nextafter(value, math.inf))) / 2
        return f"{halfway:.{rng.randint(16, 27)}e}"
    if kind == 3:
        return str(2 ** rng.randint(52, 66) + rng.randint(-3, 3) * 2 ** rng.randint(0, 12))
    text = rng.choice(["", "-"]) + str(int(digits(rng.choice([1, 3, 9, 25]))))
    if rng.random() < 0.7:
        text += "." + "0" * rng.choice([0, 0, 3, 20]) + digits(rng.choice([2, 8, 17, 40]))
    if rng.random() < 0.3:
        text += rng.choice("eE") + rng.choice(["", "+", "-"]) + digits(rng.choice([1, 2, 3, 25]))
    return text


class Writer:
    def __init__(self, rng):
        self.rng = rng
        self.spaces = rng.choice([[""], [" "], ["", " ", "\t", "\r\n", "\n" + " " * 19]])

    def joined(self, opener, items, closer):
        spaced = (self.space() + item + self.space() for item in items)
        return opener + (",".join(spaced) or self.space()) + closer

    def space(self):
        return self.rng.choice(self.spaces)

    def array(self, item, most):
        return self.joined("[", [item() for _ in range(self.rng.randint(0, most))], "]")

    def object(self, members):
        self.rng.shuffle(members)
        items = [f"{self.string(key)}{self.space()}:{self.space()}{text}" for key, text in members]
        return self.joined("{", items, "}")

    def string(self, text):
        def spelled(char):
            if self.rng.random() < 0.03 and ord(char) < 0x10000:
                return "\\u" + self.rng.choice([str.upper, str.lower])(f"{ord(char):04x}")
            return json.dumps(char, ensure_ascii=self.rng.random() < 0.5)[1:-1]

        return '"' + "".join(map(spelled, text)) + '"'

    def text(self):
        pieces = ["a", "id", "score", "}, {", '"', "\\", "/", "\n", "\0", "é", "猫", "🐈", "]", "0"]
        return "".join(self.rng.choices(pieces, k=self.rng.randint(0, 7)))

    def number(self):
        return number_text(self.rng)

    def junk(self, depth=3):
        kind = self.rng.randrange(5 if depth else 3)
        if kind == 0:
            return self.rng.choice(["true", "false", "null", "NaN", "Infinity", "-Infinity"])
        if kind < 3:
            return self.number() if kind == 1 else self.string(self.text())
        if kind == 3:
            return self.array(lambda: self.junk(depth - 1), 3)
        keys = self.rng.choices([self.text(), *FIELDS], k=self.rng.randint(0, 3))
        return self.object([(key, self.junk(depth - 1)) for key in keys])

    def segmentation(self):
        if self.rng.random() < 0.4:
            return self.array(lambda: self.array(self.number, 8), 3)
        string = "".join(self.rng.choices("0Oo\\\\]1é", k=self.rng.randint(0, 30)))
        counts = self.rng.choice([self.string(string), self.array(self.number, 6)])
        size = self.joined("[", [self.number(), self.number()], "]")
        return self.object([("counts", counts), ("size", size), (self.text(), self.junk())])

    def field(self, name):
        if self.rng.random() < 0.1:
            return self.junk()
        if name == "bbox":
            return self.joined("[", [self.number() for _ in range(4)], "]")
        if name in LISTS:
            return self.array(self.number, 9)
        if name.endswith(("id", "name")):
            forms = [self.rng.randrange(10 ** self.rng.randint(1, 21)), self.string(self.text())]
            return str(self.rng.choice(forms))
        return self.segmentation() if name == "segmentation" else self.number()

    def record(self):
        names = self.rng.choices(FIELDS, k=self.rng.randint(0, 12))  # so some come twice
        extra = [(self.text(), self.junk()) for _ in range(self.rng.randint(0, 2))]
        return self.object([(name, self.field(name)) for name in names] + extra)

    def document(self):
        text = self.array(self.record, 6)
        if self.rng.random() < 0.5:
            others = [(key, self.junk()) for key in ("images", "info", "categories")]
            text = self.object([("annotations", text), *others])
        return (self.space() + text + self.space()).encode()


def damaged(rng, text):
    at = rng.randrange(len(text))
    insert = bytes([rng.choice([rng.randrange(256), *b'{}[],:"\\.e-0 \0'])])
    edits = [b"", text[at + 1 :], insert + text[at:], insert + text[at + 1 :]]
    return text[:at] + rng.choice(edits)


def scanned(path):
    """The records as the scanner saw them, in the form of `expected`."""
    contents = inputs.read(path, "", "record", Needs(bits(*FIELDS), 0))
    records = contents.records
    if records is None:
        return None
    shapes, found = records.shapes(records.has("segmentation")), []
    for row in range(len(records)):
        record = {name: "mistyped" for name in FIELDS if records.mistyped(name)[row]}
        for name in (name for name in FIELDS if records.has(name)[row]):
            if name == "segmentation":
                record[name] = _shape(shapes, records.has(name)[:row].sum())
            elif name in LISTS:
                lengths = records.list_lengths(name)
                record[name] = records.columns[name][lengths[:row].sum() :][: lengths[row]].tolist()
            elif name == "file_name":  # only one is kept for each image
                record[name] = "given"
            elif name.endswith("_id"):
                record[name] = records.id_at(name, row)
            else:
                record[name] = records.columns[name][row].tolist()
        found.append(record)
    return _comparable(found)


def _shape(shapes, index):
    starts = shapes.number_starts
    parts = [
        shapes.numbers[starts[p] : starts[p + 1]].tolist() for p in range(*shapes.part_spans[index])
    ]
    if shapes.kinds[index] == POLYGONS:
        return parts
    string = shapes.text[slice(*shapes.text_spans[index])].tobytes().decode("latin-1")
    counts = {STRING: [string], RUN_LIST: parts}[shapes.kinds[index]][0]
    return {"size": shapes.sizes[index].tolist(), "counts": counts}


def expected(text):
    """Raises ValueError if the text is no JSON, or its list holds anything but records."""
    value = json.loads(text.decode(errors="surrogatepass"))
    records = value.get("annotations") if isinstance(value, dict) else value
    if not isinstance(records, list):
        return None
    if not all(isinstance(record, dict) for record in records):
        raise ValueError("not a record")
    read = [{k: _field(k, record[k]) for k in FIELDS if k in record} for record in records]
    return _comparable([{k: v for k, v in record.items() if v is not ...} for record in read])


def _field(name, value):
    """The value as a column holds it, "mistyped", or ... for one that counts as absent."""
    try:
        if name.endswith("_id"):
            return value
        if name == "file_name":
            return "given"
        if name == "id":
            return value if type(value) is int and 0 <= value < 2**63 else NO_ID
        if name in SCALARS:
            number = _float(int(value) if name in FLAGS and isinstance(value, bool) else value)
            return ... if math.isnan(number) and name != "score" else number
        if value is None or value == []:
            return ...
        if name == "bbox":
            return _floats(value, 4)
        if name in LISTS:
            return _floats(value)
        if isinstance(value, list):
            return [_floats(part) for part in value]
        counts = value["counts"]
        counts = _ascii(counts) if isinstance(counts, str) else _floats(counts)
        return {"size": _floats(value["size"], 2), "counts": counts}
    except (TypeError, KeyError):
        return "mistyped"


def _ascii(string):
    return "".join(min(char, "\x80") for char in string)


def _float(value):
    if type(value) not in (int, float, type(None)):
        raise TypeError
    return math.nan if value is None else float(str(value))


def _floats(values, count=None):
    if not isinstance(values, list) or count not in (None, len(values)):
        raise TypeError
    return [_float(value) for value in values]


def _comparable(records):
    """As text, where NaN equals NaN. JSON's "-0" is an integer, which has no sign."""
    return json.dumps(records, sort_keys=True).replace("-0.0", "0.0")
