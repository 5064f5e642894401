"""The regions of COCO records. Boxes and masks stand in for each other where the rules allow."""

import numpy as np

from detmetrics.findings import Audit
from detmetrics.formats.coco.fields import check_types, require
from detmetrics.formats.coco.records import Records
from detmetrics.formats.ids import UNLISTED
from detmetrics.geometry.boxes import check_boxes
from detmetrics.geometry.masks import build_masks, size_text
from detmetrics.geometry.quads import build_quads, four_cornered
from detmetrics.geometry.rle_kernels import Masks
from detmetrics.geometry.shape_kernels import POLYGONS
from detmetrics.native import F64, I32, Bools, F64Grid
from detmetrics.tables import Regions


def box_regions(
    records: Records,
    audit: Audit,
    images: I32,
    image_sizes: F64Grid,
    sized_by_mask: Bools,
    last_resort: F64Grid | None = None,
) -> Regions:
    """The boxes as written; for a record without one, the box around its mask."""
    check_types(records, audit, "bbox")
    has_box, has_mask = records.has("bbox"), records.has("segmentation")
    lacking = ~(has_box | has_mask | records.mistyped("bbox"))
    boxes = records.columns["bbox"]
    if last_resort is None:
        audit.flag("missing-field", "error", lacking, 'has no "bbox"')
    elif lacking.any():
        boxes = np.where(lacking[:, None], last_resort, boxes)
    areas = _box_areas(boxes, audit)
    if (needed := has_mask & (sized_by_mask | ~has_box)).any():
        masks, _ = _masks(records, audit, needed, images, image_sizes)
        boxes = boxes.copy()
        boxes[~has_box] = masks.boxes[~has_box[needed]]
        areas[needed] = np.where(masks.areas > 0, masks.areas, areas[needed])
    return Regions(boxes, None, areas)


def boxes_as_written(records: Records, audit: Audit) -> Regions:
    check_types(records, audit, "bbox")
    require(records, audit, "bbox")
    return Regions(records.columns["bbox"], None, _box_areas(records.columns["bbox"], audit))


def mask_regions(
    records: Records, audit: Audit, images: I32, image_sizes: F64Grid, sized_by_box: bool
) -> tuple[Regions, F64Grid]:
    """The regions, and the sizes of the images with unknown ones taken from the masks."""
    masks, image_sizes = read_masks(records, audit, images, image_sizes)
    areas = masks.areas
    if sized_by_box:
        check_types(records, audit, "bbox")
        areas = np.where(records.has("bbox"), _box_areas(records.columns["bbox"], audit), areas)
    return Regions(masks.boxes, masks, areas), image_sizes


def quad_regions(records: Records, audit: Audit) -> Regions:
    """From "poly", as Ultralytics writes it, or else from a segmentation with four corners."""
    check_types(records, audit, "poly", "segmentation")
    listed, outlined = records.has("poly"), records.has("segmentation") & ~records.has("poly")
    sound, corners = records.list_lengths("poly") == 8, np.empty((len(records), 4, 2))
    sound[outlined], outline_corners = four_cornered(records.shapes(outlined))
    problem = 'has no oriented box: the 8 coordinates of four corners, in "poly" or "segmentation"'
    audit.flag("missing-field", "error", ~sound, problem)
    audit.stop_on_errors()
    corners[listed], corners[outlined] = records.columns["poly"].reshape(-1, 4, 2), outline_corners
    quads = build_quads(corners, audit)
    return Regions(quads.boxes, quads, quads.areas)


def read_masks(
    records: Records, audit: Audit, images: I32, image_sizes: F64Grid
) -> tuple[Masks, F64Grid]:
    """The mask of every record, and the sizes of the images."""
    check_types(records, audit, "segmentation")
    require(records, audit, "segmentation", "; without masks, use the IoU type bbox")
    audit.stop_on_errors()
    return _masks(records, audit, records.has("segmentation"), images, image_sizes)


def _box_areas(boxes: F64Grid, audit: Audit) -> F64:
    check_boxes(boxes, audit)
    audit.stop_on_errors()
    return boxes[:, 2] * boxes[:, 3]


def _masks(
    records: Records, audit: Audit, wanted: Bools, images: I32, image_sizes: F64Grid
) -> tuple[Masks, F64Grid]:
    """The wanted records' masks, each checked against its image's size, and those sizes."""
    shapes, images = records.shapes(wanted), images[wanted]
    audit = audit.among(wanted)
    polygons, unlisted = shapes.kinds == POLYGONS, images == UNLISTED

    if (unknown := np.isnan(image_sizes.sum(axis=1))).any():
        tellers = np.flatnonzero(unknown[images] & ~polygons & ~unlisted)[::-1]  # the first decides
        image_sizes = image_sizes.copy()
        image_sizes[images[tellers]] = shapes.sizes[tellers]
    sizes = image_sizes.take(images, axis=0)
    # A mask on an unlisted image is never scored, so a polygon there may have any canvas.
    sizes[unlisted] = np.where(polygons[unlisted, None], 1.0, shapes.sizes[unlisted])

    differs = sizes != shapes.sizes
    audit.flag(
        "missing-image-size",
        "error",
        polygons & (np.isnan(sizes[:, 0]) | np.isnan(sizes[:, 1])),
        'has a polygon, but its image has no "height" and "width" in the ground truth',
    )
    audit.flag(
        "wrong-mask-size",
        "error",
        ~polygons & (differs[:, 0] | differs[:, 1]),
        lambda row: (
            f"has mask size {size_text(shapes.sizes[row])}, which differs from the image size "
            f"{size_text(sizes[row])} (height x width); "
            + (
                "is it transposed?"
                if (shapes.sizes[row, ::-1] == sizes[row]).all()
                else "bring masks back to the image's size"
            )
        ),
    )
    audit.stop_on_errors()
    return build_masks(shapes, sizes, audit), image_sizes
