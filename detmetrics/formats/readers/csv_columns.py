"""Which column of a table of boxes is which. Where several could be, their cells tell."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from detmetrics.findings import InputError, input_error, listing
from detmetrics.formats.csv_tables import CLASS_HEADINGS, IMAGE_HEADINGS, CsvTable, read_table
from detmetrics.geometry.box_formats import ANY_BOX_FORMAT
from detmetrics.geometry.boxes import BoxFormat
from detmetrics.util.names import IMAGE_SUFFIXES

VIDEO_SUFFIXES = (".mp4", ".avi", ".mov", ".mkv", ".webm", ".mpg", ".mpeg", ".m4v")
# Each of these headings is read as a role of its own, until the cells have been seen.
IMAGE = (*IMAGE_HEADINGS, "fullpath", "url", "imageurl")
FOLDER = ("folder", "directory", "video", "videoname", "videoid", "sequence", "camera", "dataset")
FRAME = ("frame", "frameid", "framenumber", "frameno", "frameindex", "frameidx", "page", "slice")
SCORE = ("score", "confidence", "conf", "probability", "prob", "scores", "confidencescore")
COLUMNS = {
    "left": ("xmin", "x1", "left", "xtl", "minx"),
    "top": ("ymin", "y1", "top", "ytl", "miny"),
    "right": ("xmax", "x2", "right", "xbr", "maxx"),
    "bottom": ("ymax", "y2", "bottom", "ybr", "maxy"),
    "centre x": ("cx", "xc", "xcenter", "centerx", "xcentre", "centrex"),
    "centre y": ("cy", "yc", "ycenter", "centery", "ycentre", "centrey"),
    "x": ("x", "bboxx"),
    "y": ("y", "bboxy"),
    "width": ("bboxwidth", "bboxw", "boxwidth", "w", "width"),
    "height": ("bboxheight", "bboxh", "boxheight", "h", "height"),
    "angle": ("angle", "rotation", "theta", "rot"),
    "degrees": ("angledeg", "angledegrees", "rotationdeg", "thetadeg", "degrees"),
    "radians": ("anglerad", "angleradians", "rotationrad", "thetarad", "radians"),
    "image width": ("imagewidth", "imgwidth"),
    "image height": ("imageheight", "imgheight"),
    "difficult": ("difficult", "isdifficult"),
    "crowd": ("isgroupof", "iscrowd", "crowd"),
    "ignore": ("ignore", "ignored", "isignore", "isignored"),
    "split": ("split", "subset", "set"),
    "model": ("model", "modelname", "checkpoint", "run", "epoch"),
    "third corner": ("x3",),
    "box": ("bbox", "box", "boxes", "boundingbox"),  # four numbers in one cell
}
LAYOUTS: dict[tuple[str, ...], tuple[BoxFormat, ...]] = {
    ("left", "top", "right", "bottom"): ("xyxy",),
    ("left", "top", "width", "height"): ("xywh",),
    ("centre x", "centre y", "width", "height"): ("cxcywh",),
    ("x", "y", "width", "height"): ("xywh", "cxcywh"),
    ("box",): ANY_BOX_FORMAT,
}
_CANDIDATES = (*IMAGE, *FOLDER, *FRAME, *CLASS_HEADINGS, *SCORE)


def read_box_table(path: Path, scored: bool) -> CsvTable | None:
    """With the roles of COLUMNS, and "image", "class", "score", "folder" and "frame".

    Without a class, the columns that have no role come too, as "?" and their heading.
    """
    aliases = COLUMNS | {f"{heading}?": [heading] for heading in _CANDIDATES}
    named = [f"{heading}?" for heading in CLASS_HEADINGS]
    table = read_table(path, aliases, _names_a_box, vital=named)
    if table is None:
        return None

    def among(headings: Sequence[str]) -> list[str]:
        return [f"{heading}?" for heading in headings if f"{heading}?" in table.cells]

    images, classes = among(IMAGE), among(CLASS_HEADINGS)
    if "name?" in classes and not _is_class_name(table, classes):
        classes.remove("name?")
        images = images or ["name?"]
    chosen = _image_columns(table, images, among(FOLDER), among(FRAME))
    scores = among(SCORE) if scored else []
    if not _agree(table, classes):
        raise _rivals(table, "class", classes)
    if any(table.cells[key] != table.cells[scores[0]] for key in scores[1:]):
        raise _rivals(table, "score", scores)
    chosen |= {role: own[0] for role, own in (("class", classes), ("score", scores)) if own}
    roles = chosen | {role: role for role in table.cells if role in COLUMNS or role[0] == "?"}
    cells = {role: table.cells[key] for role, key in roles.items()}
    headings = {role: table.headings[key] for role, key in roles.items()}
    return replace(table, cells=cells, headings=headings)


def _names_a_box(roles: set[str]) -> bool:
    return len(roles) > 1 and any(map(roles.issuperset, LAYOUTS))


def image_names(table: CsvTable) -> list[str]:
    """A video's frame is named as Ultralytics names it: clip_7."""
    names = table.cells["image"]
    if frames := table.cells.get("frame"):
        stems = (name.rpartition(".")[0] if _has_suffix(name) else name for name in names)
        names = [f"{stem}_{frame}" for stem, frame in zip(stems, frames, strict=True)]
    if folders := table.cells.get("folder"):
        names = [f"{folder}/{name}" for folder, name in zip(folders, names, strict=True)]
    return names


def _image_columns(
    table: CsvTable, images: list[str], folders: list[str], frames: list[str]
) -> dict[str, str]:
    """As many as it takes to tell the images apart."""
    if not images:
        images, folders = (folders[:1], folders[1:]) if folders and frames else (frames[:1], [])
        frames = [frame for frame in frames if frame not in images]
    if not images:
        return {}
    images = [key for key in images if not _is_of_boxes(table, key, images[0])]
    chosen = {"image": max(images, key=lambda key: _kinds(table, key))}
    are_videos = any(
        cell.lower().endswith(VIDEO_SUFFIXES) for cell in table.cells[chosen["image"]][:1]
    )
    for role, keys in ("frame", frames), ("folder", [*folders, *images]):
        for key in keys:
            tells_more = _kinds(table, key, *chosen.values()) > _kinds(table, *chosen.values())
            if role not in chosen and (tells_more or (role == "frame" and are_videos)):
                chosen[role] = key
    return chosen


def _is_of_boxes(table: CsvTable, key: str, image: str) -> bool:
    """Whether a column names each box, as the paths of crops do, and not its image."""
    paths, names = table.cells[key], table.cells[image]
    is_unique = _kinds(table, image) < _kinds(table, key) == len(paths)
    return is_unique and not all(map(str.endswith, paths, names))


def _is_class_name(table: CsvTable, classes: list[str]) -> bool:
    """Beside a class, "name" is that class's name, or else an image's or an object's."""
    are_files = bool(table.lines) and all(map(_has_suffix, table.cells["name?"]))
    return not are_files and _agree(table, ["name?", *[k for k in classes if k != "name?"][:1]])


def _rivals(table: CsvTable, role: str, keys: list[str]) -> InputError:
    headings = listing([table.headings[key] for key in keys])
    problem = f"{headings} could each be the {role}, and they differ; rename those that are not"
    return input_error("unclear-columns", f"{table.source}: {problem}")


def _agree(table: CsvTable, keys: list[str]) -> bool:
    """Whether these columns divide the rows alike, as a number and its name do."""
    return len(keys) < 2 or {_kinds(table, key) for key in keys} == {_kinds(table, *keys)}


def _kinds(table: CsvTable, *keys: str) -> int:
    """How many different rows these columns have."""
    if len(set(keys)) == 1:
        return len(set(table.cells[keys[0]]))
    return len(set(zip(*(table.cells[key] for key in keys), strict=True)))


def _has_suffix(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES + VIDEO_SUFFIXES)
