"""Regions in which nothing was labelled, and which so excuse detections of any class."""

from dataclasses import replace

import numpy as np

from detmetrics.findings import input_error
from detmetrics.formats.annotations import IdColumn
from detmetrics.formats.shapes.parsed import ParsedShapes
from detmetrics.util.arrays import ranges
from detmetrics.util.names import loose_class

IGNORE_REGION = "__ignore__"  # LabelMe's name for one; KITTI's and VisDrone's follow
NAMES = (IGNORE_REGION, "dontcare", "ignoredregion", "ignoredregions")
MAX_COPIES = 1 << 26


def with_ignore_regions(shapes: ParsedShapes) -> ParsedShapes:
    """Each becomes a crowd of every class."""
    keys = shapes.classes.keys
    is_region = np.array([key in NAMES or loose_class(str(key)) in NAMES for key in keys], bool)
    if not is_region.any():
        return shapes
    names = [key for key, region in zip(keys, is_region, strict=True) if not region]
    regions = is_region[shapes.classes.codes]
    if (count := int(regions.sum())) * len(names) > MAX_COPIES:
        problem = f"its regions to ignore times its classes exceed the limit of {MAX_COPIES:,}"
        raise input_error("too-large", f"{shapes.source}: {problem}")
    copies = np.where(regions, len(names), 1)
    firsts = np.where(regions, 0, (np.cumsum(~is_region) - 1)[shapes.classes.codes])
    crowd = regions if shapes.crowd is None else regions | shapes.crowd
    return replace(
        replace(shapes, crowd=crowd).take(np.arange(len(copies)).repeat(copies)),
        classes=IdColumn(names, ranges(firsts, copies).astype(np.int32)),
        record=shapes.record | ({"ignored": {"regions": count}} if count else {}),
    )
