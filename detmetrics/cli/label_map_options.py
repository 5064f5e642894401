"""The options of `evaluate_semantic` on the command line. Each `dest` is one of its arguments."""

import argparse

from detmetrics.cli.arguments import items
from detmetrics.semantic.presets import PRESETS


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("label maps: classes").add_argument
    add("--num-classes", type=int, metavar="N", help="default: as many as the labels call for")
    ignored = "labels, class names or none; default: 255, unless the masks are black and white"
    add("--ignore", type=labels, default="auto", metavar="LABEL", help=ignored)
    add("--preset", choices=PRESETS, metavar="NAME", help=", ".join(PRESETS))
    add("--classes", metavar="FILE", help="class names, one on each line")
    add("--colors", metavar="FILE", help="for colour masks: a name and R G B on each line")

    add = parser.add_argument_group("label maps: scores").add_argument
    add(
        "--only-classes", type=items, metavar="A,B", help="ids or names of the classes in the means"
    )
    add("--boundary", action="store_true", help="also give the boundary IoU of label maps")

    add = parser.add_argument_group("label maps: changing the labels").add_argument
    add("--reduce-zero-label", action="store_true", help="ignore true 0s, and lower the rest by 1")
    add("--gt-remap", type=remap, metavar="OLD:NEW,...")
    add("--pred-remap", type=remap, metavar="OLD:NEW,...")
    add("--pred-offset", type=int, default=0, metavar="N", help="add N to the predicted labels")
    add("--threshold", type=float, metavar="0.5", help="the cut-off for probability maps")
    add("--resize", action="store_true", help="sample predictions at the ground truth's size")

    add = parser.add_argument_group("label maps: pairing the files").add_argument
    add("--split", metavar="NAME", help="of a data set that has several, such as val or test")
    add("--image-set", metavar="FILE", help="image names, one on each line")
    add("--only-common", action="store_true", help="leave out files that have no prediction")
    add("--gt-suffix", metavar="TEXT", help="read only names that end in this, and drop it")
    add("--pred-suffix", metavar="TEXT")


def labels(text: str) -> str | list[int | str]:
    if text.strip().lower() in ("auto", "none"):
        return "auto" if text.strip().lower() == "auto" else []
    return [int(item) if item.removeprefix("-").isdecimal() else item for item in items(text)]


def remap(text: str) -> dict[int, int]:
    return {int(old): int(new) for old, new in (item.split(":") for item in items(text))}
