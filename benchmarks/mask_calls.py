"""Time each function of `compat.mask` against pycocotools', on 640 x 480 masks."""

import timeit
from functools import partial

import numpy as np
from pycocotools import mask as theirs

from detmetrics.compat import mask as ours

HEIGHT, WIDTH, CORNERS = 480, 640, 24


def blobs(count):
    rng, turns = np.random.default_rng(0), np.linspace(0, 2 * np.pi, CORNERS, endpoint=False)
    radii = rng.uniform(30, 150, (count, 1)) * rng.uniform(0.7, 1, (count, CORNERS))
    centres = rng.uniform(150, 330, (count, 1, 2))
    outlines = centres + radii[..., None] * np.column_stack([np.cos(turns), np.sin(turns)])
    return outlines.reshape(count, -1).tolist()


def calls(count):
    polygons = blobs(count)
    rles = theirs.frPyObjects(polygons, HEIGHT, WIDTH)
    return {
        "encode": (theirs.decode(rles),),
        "decode": (rles,),
        "area": (rles,),
        "toBbox": (rles,),
        "merge": (rles,),
        "iou": (rles, rles, [0] * count),
        "frPyObjects": (polygons, HEIGHT, WIDTH),
    }


def microseconds(module, name, arguments):
    return min(timeit.repeat(partial(getattr(module, name), *arguments), number=20)) / 20 * 1e6


if __name__ == "__main__":
    columns = [calls(1), calls(100)]
    print("| Function | 1 mask | 100 masks |\n| --- | --- | --- |")
    for name in columns[0]:
        times = ([microseconds(m, name, own[name]) for m in (ours, theirs)] for own in columns)
        cells = (f"{a:,.0f} / {b:,.0f} µs, **{b / a:.1f}x**" for a, b in times)
        print(f"| `{name}` |", " | ".join(cells), "|")
