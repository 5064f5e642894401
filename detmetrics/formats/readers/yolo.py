"""YOLO's text files: a class number, a box, outline or pose in fractions, and perhaps a score."""

from dataclasses import replace

import numpy as np

from detmetrics.findings import InputError, finding
from detmetrics.formats.annotations import NO_SCORES, IdColumn
from detmetrics.formats.shapes.line_records import BOX, images_by_file, split_scores
from detmetrics.formats.shapes.lines import LINES_SAMPLED, LabelSource, Lines, is_number
from detmetrics.formats.shapes.outlines import Outlines
from detmetrics.formats.shapes.parsed import ParsedShapes, ShapeLayout
from detmetrics.geometry.box_formats import LARGEST_FRACTION, sample_of
from detmetrics.geometry.poses import Poses
from detmetrics.native import F64, I64, F64Grid
from detmetrics.util.arrays import starts_of
from detmetrics.util.options import option_name

EXPECTED = (
    "a class number and then centre x, centre y, width, height, or the x, y of 3 or more points"
)
TRACKED_BOX = 7  # words: the class, the box, the score and the track
MAX_CLASS_NUMBER = 2**31 - 1
KEYPOINT_REACH = 0.6  # from the centre of a pose's box, in its sides
MOST_KEYPOINTS = 0.8  # lie within that
UNSEEN = 0.05  # a visibility or confidence below which a keypoint may lie anywhere
FEW_CROSSED, MOST_CROSSED = 0.1, 0.5
ENOUGH_LINES = 3  # a traced outline may touch itself, but hardly this many of one length


def _looks_like_yolo(sample: list[list[str]]) -> bool:
    """Whether most lines are a class number and fractions."""

    def fits(words: list[str]) -> bool:
        are_numbers = len(words) > BOX and all(map(is_number, words))
        return are_numbers and all(abs(float(n)) <= LARGEST_FRACTION for n in words[1 : 1 + BOX])

    return 2 * sum(map(fits, sample)) >= len(sample)


def read(source: LabelSource) -> list[ParsedShapes]:
    """Unless the format is forced, files may stray from it in the box and the score's place."""
    lines, scored = source.lines, source.scored
    if not (source.forced or _looks_like_yolo(lines.sample())):
        return []
    word_counts = lines.word_counts()
    if scored and len(word_counts) and _end_in_ids(lines) and _are_tracked(source, word_counts):
        lines.texts[:] = [text.rsplit(None, 1)[0] for text in lines.texts]
        word_counts -= 1
    coordinates = word_counts - 1 - scored
    if len(coordinates) and BOX < coordinates.min() == coordinates.max():
        return _outlines_or_poses(source, int(word_counts[0]))
    shapes = _boxes_and_outlines(source, word_counts)
    if scored and shapes.scores.max(initial=0) > 1 and _end_in_ids(lines):
        problem = "its lines end in whole numbers, which are taken as scores; if they are track ids"
        message = f"{shapes.source}: {problem}, save the scores too, with save_conf=True"
        shapes = replace(shapes, findings=[finding("unclear-scores", message)])
    if source.forced or shapes.outlines:
        return [shapes]
    readings = [shapes]
    if scored:
        scores, boxes = split_scores(np.column_stack([shapes.boxes, shapes.scores]), "first")
        layout = shapes.layout._replace(score="first")
        readings.append(replace(shapes, scores=scores, boxes=boxes, layout=layout, usual=False))
    return [each for one in readings for each in one.in_formats("cxcywh", "xywh", "xyxy")]


def _end_in_ids(lines: Lines) -> bool:
    return all(words[-1].isdecimal() and words[-1] != "0" for words in lines.sample())


def _are_tracked(source: LabelSource, word_counts: I64) -> bool:
    """Whether the whole numbers that end the lines come after a score, as track ids do."""
    rest = word_counts - TRACKED_BOX  # the numbers beyond those of a box
    if not rest.any():
        return True
    if declared := source.expected.keypoint_numbers:
        return bool((rest == declared).all())
    if rest.min() < rest.max():
        return bool((rest % 2 == 0).all())
    sample = source.lines.numbers(range(1, word_counts[0]), _expected(source))
    sample = sample[sample_of(sample, LINES_SAMPLED)]
    if rest[0] < 0 or sample[:, -1].max() == 1:
        return False
    tracked, *others = (_share_of_keypoints_inside(sample[:, :end]) for end in (-2, -1, None))
    if max(tracked, *others) >= MOST_KEYPOINTS:
        return tracked > max(others)
    return bool(rest[0] % 2 == 0)


def _boxes_and_outlines(source: LabelSource, word_counts: I64) -> ParsedShapes:
    lines, scored = source.lines, source.scored
    coordinates = word_counts - 1 - scored
    _check_lengths(source, coordinates)
    point_counts = np.where(coordinates > BOX, coordinates // 2, 0)
    point_starts, count = starts_of(point_counts), len(word_counts)
    classes, scores = np.empty((2, count))
    boxes, points = np.zeros((count, BOX)), np.empty((point_starts[-1], 2))
    for length in np.flatnonzero(np.bincount(word_counts)).tolist():
        rows = word_counts == length
        numbers = lines.numbers(range(length), _expected(source), rows)
        classes[rows], scores[rows] = numbers[:, 0], numbers[:, -1]
        region = numbers[:, 1 : length - scored]
        if region.shape[1] == BOX:
            boxes[rows] = region
        else:
            places = point_starts[:-1][rows, None] + np.arange(region.shape[1] // 2)
            points[places] = region.reshape(len(region), -1, 2)
    shapes = _shapes(source, classes, boxes, scores)
    outlines = Outlines((point_counts > 0).astype(np.int64), point_counts[point_counts > 0], points)
    return _with_outlines(shapes, outlines) if len(points) else shapes


def _outlines_or_poses(source: LabelSource, word_count: int) -> list[ParsedShapes]:
    """Lines of one length, beyond that of a box, may be either."""
    lines, scored, declared = source.lines, source.scored, source.expected.keypoint_numbers
    numbers = lines.numbers(range(word_count), _expected(source))
    coordinates = numbers[:, 1 : word_count - scored]
    boxes = _shapes(source, numbers[:, 0], coordinates[:, :BOX].copy(), numbers[:, -1].copy())
    layout = boxes.layout._replace(regions="poses")
    poses = replace(boxes, layout=layout, keypoints=coordinates[:, BOX:])
    if coordinates.shape[1] == BOX + declared:
        return [poses]
    if declared and not scored:
        raise lines.fault(0, f"a class, a box and the {declared} numbers that kpt_shape declares")

    sample = coordinates[sample_of(coordinates, LINES_SAMPLED)]
    inside = _share_of_keypoints_inside(sample)
    without_score = _share_of_keypoints_inside(numbers[sample_of(numbers, LINES_SAMPLED), 1:])
    may_be_poses = inside >= max(MOST_KEYPOINTS, without_score)
    if source.expected.geometry is Poses and (may_be_poses or not scored):
        return [poses]
    if coordinates.shape[1] % 2:
        if not may_be_poses:
            _check_lengths(source, np.array([coordinates.shape[1]]))
        return [poses]

    corners = coordinates.reshape(len(numbers), -1, 2)
    outlines = _with_outlines(boxes, Outlines.of_polygons(corners))
    if source.forced or max(inside, without_score) < MOST_KEYPOINTS:
        return [outlines]
    # The sides of a true outline do not cross, which says nothing if it is a triangle.
    point_count, crossed = corners.shape[1], _share_crossed(sample)
    if point_count > 4 and crossed > MOST_CROSSED and len(sample) >= ENOUGH_LINES:
        if not may_be_poses:
            raise _without_scores(lines, 0)
        return [poses]
    outlines = replace(outlines, usual=point_count > 3 and crossed < FEW_CROSSED)
    return [outlines, replace(poses, usual=False)] if may_be_poses else [outlines]


def _share_of_keypoints_inside(coordinates: F64Grid) -> float:
    """Taking each row as a box and then keypoints, with or without a third number."""
    centres, sides, rest = (
        coordinates[:, None, :2],
        coordinates[:, None, 2:BOX],
        coordinates[:, BOX:],
    )
    shares = [0.0]
    for size in (size for size in (2, 3) if rest.shape[1] % size == 0):
        points, flags = np.split(rest.reshape(len(rest), -1, size), [2], axis=2)
        inside = (np.abs(points - centres) - KEYPOINT_REACH * sides).max(axis=2) <= 0
        unlabelled = (points <= 0).all(axis=2) | (flags < UNSEEN).any(axis=2)
        shares.append(float(inside[~unlabelled].mean()) if (~unlabelled).any() else 1.0)
    return max(shares)


def _share_crossed(coordinates: F64Grid) -> float:
    import shapely

    corners = np.nan_to_num(coordinates, posinf=0, neginf=0).reshape(len(coordinates), -1, 2)
    rings = shapely.linestrings(np.concatenate([corners, corners[:, :1]], axis=1))
    return float(np.mean(~shapely.is_simple(rings)))


def _shapes(source: LabelSource, classes: F64, boxes: F64Grid, scores: F64) -> ParsedShapes:
    lines = source.lines
    sound = (classes >= 0) & (classes <= MAX_CLASS_NUMBER) & (classes == np.floor(classes))
    if not sound.all():
        raise lines.fault(int(sound.argmin()), "a whole number for the class")
    keys = np.unique(classes)
    return ParsedShapes(
        source=str(lines.files.source),
        name_record=lines.name,
        images=images_by_file(lines),
        classes=IdColumn(keys.astype(int).tolist(), keys.searchsorted(classes).astype(np.int32)),
        scores=scores if source.scored else np.empty(0),
        relative=True,
        folder=lines.files.folder,
        boxes=boxes,
        layout=ShapeLayout("cxcywh", score="last" if source.scored else None),
        usual=True,
        omits_empty_images=True,
    )


def _with_outlines(shapes: ParsedShapes, outlines: Outlines) -> ParsedShapes:
    return replace(shapes, layout=shapes.layout._replace(regions="outlines"), outlines=outlines)


def _expected(source: LabelSource) -> str:
    return f"{EXPECTED}, and last the score" if source.scored else EXPECTED


def _check_lengths(source: LabelSource, coordinates: I64) -> None:
    wrong = (coordinates < BOX) | (coordinates % 2 == 1)
    if not wrong.any():
        return
    row, expected = int(wrong.argmax()), _expected(source)
    if (coordinates == BOX + 1).all():
        expected += f". A fifth number is an angle with {option_name('iou_type', 'obb')}"
    elif source.scored and coordinates[row] >= BOX - 1:
        raise _without_scores(source.lines, row)
    elif wrong.all() and coordinates[row] > BOX:
        expected += ". Poses need a data YAML's kpt_shape"
    raise source.lines.fault(row, expected)


def _without_scores(lines: Lines, row: int) -> InputError:
    advice = "; Ultralytics writes it with save_conf=True (YOLOv5: --save-conf)"
    return lines.fault(row, f"a score at its end{NO_SCORES}{advice}", "no-scores")
