"""Object keypoint similarity, OKS."""

from collections.abc import Sequence

import numpy as np

from detmetrics.geometry.pose_kernels import Exponents, Poses, list_exponents
from detmetrics.native import F64, I32


def paired_oks(
    poses: Poses,
    rows: I32,
    objects: Poses,
    object_rows: I32,
    sigmas: Sequence[float],
    lowest: float,
) -> F64:
    """The OKS of each pose in `rows` with its partner, or -1 where it is plainly below `lowest`."""
    variances = (np.array(sigmas) * 2) ** 2
    pairs, counts = np.empty((2, len(rows)), np.int64)
    exponents = Exponents(pairs, counts, np.empty((len(rows), len(variances))))
    kept = list_exponents(poses, rows, objects, object_rows, variances, lowest, exponents)
    similarities = np.full(len(rows), -1.0)
    # numpy's own exp and sum, over rows of equal length, give pycocotools' last bit.
    for count in np.flatnonzero(np.bincount(counts[:kept])):
        chosen = np.flatnonzero(counts[:kept] == count)
        similarities[pairs[chosen]] = np.exp(exponents.values[chosen, :count]).sum(axis=1) / count
    return similarities
