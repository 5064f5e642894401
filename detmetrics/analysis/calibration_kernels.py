"""Sorting detections into bins of score."""

from detmetrics.native import F64, I32, F64Cube, kernel

DETECTIONS, SCORES, TRUE_POSITIVES = range(3)


@kernel
def fill_bins(rows: I32, scores: F64, labels: I32, are_tp: bool, sums: F64Cube) -> int:
    """Add to the sums by quantity, label and bin. Returns how many scores lie outside 0 to 1."""
    bins, outside = sums.shape[2], 0
    for row in rows:
        score = scores[row]
        if 0 <= score <= 1:
            bin_ = min(int(score * bins), bins - 1)
            sums[DETECTIONS, labels[row], bin_] += 1
            sums[SCORES, labels[row], bin_] += score
            sums[TRUE_POSITIVES, labels[row], bin_] += are_tp
        else:
            outside += 1
    return outside
