"""A list of images, such as VOC's test.txt or YOLO's val.txt."""

import os
import re
from functools import partial

from detmetrics.findings import Finding, excerpt
from detmetrics.formats.files import read_text
from detmetrics.native import Bools
from detmetrics.tables import Catalogue
from detmetrics.util.arrays import occurs
from detmetrics.util.audit import Audit, name_line
from detmetrics.util.names import find_images
from detmetrics.util.options import FilePath

_PRESENCE_FLAG = re.compile(r"\s+(-1|0|1)$")  # in the VOC devkit's sets for single classes


def read_image_set(path: FilePath, catalogue: Catalogue) -> tuple[Bools, list[Finding]]:
    """Which of the images a file lists, one name or path on each line."""
    lines = enumerate(map(str.strip, read_text(path).splitlines()), 1)
    named = [(number, line) for number, line in lines if line]
    names = [line for _, line in named]
    if all(map(_PRESENCE_FLAG.search, names)):
        names = [_PRESENCE_FLAG.sub("", name) for name in names]
    found = find_images(names, catalogue.image_labels)
    audit = Audit(os.fspath(path), partial(name_line, [number for number, _ in named]))
    if not names:
        audit.add("unknown-format", "the image set is empty")
    audit.flag(
        "unknown-image",
        found < 0,
        lambda row: f"names {excerpt(names[row])}, which is no single image of the ground truth",
        "warning" if (found >= 0).any() else "error",
    )
    audit.stop_on_errors()
    return occurs(found[found >= 0], len(catalogue.image_ids)), audit.findings
