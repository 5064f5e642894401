"""A generated workload as folders: VOC's XML with the devkit's results, or YOLO's text."""

import collections
import functools
import io

from PIL import Image

VOC_IMAGE = """<annotation>
	<folder>VOC</folder>
	<filename>{file_name}</filename>
	<source>
		<database>A generated database</database>
		<annotation>generated</annotation>
		<image>{coco_url}</image>
	</source>
	<size>
		<width>{width}</width>
		<height>{height}</height>
		<depth>3</depth>
	</size>
	<segmented>0</segmented>
{objects}</annotation>
"""
VOC_OBJECT = """	<object>
		<name>class{}</name>
		<pose>Unspecified</pose>
		<truncated>0</truncated>
		<difficult>0</difficult>
		<bndbox>
			<xmin>{:.0f}</xmin>
			<ymin>{:.0f}</ymin>
			<xmax>{:.0f}</xmax>
			<ymax>{:.0f}</ymax>
		</bndbox>
	</object>
"""


def grouped(records, key):
    groups = collections.defaultdict(list)
    for record in records:
        groups[record[key]].append(record)
    return groups


def corners(record):
    x, y, width, height = record["bbox"]
    return x, y, x + width, y + height


@functools.cache
def blank_jpeg(width, height):
    Image.new("L", (width, height)).save(content := io.BytesIO(), "JPEG")
    return content.getvalue()


def start(dataset, out):
    for name in ("images", "labels", "results"):
        (out / name).mkdir()
    for image in dataset["images"]:
        (out / "images" / image["file_name"]).write_bytes(
            blank_jpeg(image["width"], image["height"])
        )


def write_voc(dataset, results, out):
    start(dataset, out)
    by_image = grouped(dataset["annotations"], "image_id")
    for image in dataset["images"]:
        objects = "".join(
            VOC_OBJECT.format(a["category_id"], *corners(a)) for a in by_image[image["id"]]
        )
        (out / "labels" / f"{image['id']:012}.xml").write_text(
            VOC_IMAGE.format(objects=objects, **image)
        )
    for label, own in grouped(results, "category_id").items():
        line = "{:012} {:f} {:f} {:f} {:f} {:f}\n"
        text = "".join(line.format(r["image_id"], r["score"], *corners(r)) for r in own)
        (out / "results" / f"comp4_det_test_class{label}.txt").write_text(text)


def write_yolo(dataset, results, out):
    start(dataset, out)
    numbers = {category["id"]: number for number, category in enumerate(dataset["categories"])}
    (out / "data.yaml").write_text(f"names: {[c['name'] for c in dataset['categories']]}\n")

    def line(record, width, height):
        x, y, w, h = record["bbox"]
        box = (x + w / 2) / width, (y + h / 2) / height, w / width, h / height
        score = [record["score"]] if "score" in record else []
        return " ".join(f"{v:g}" for v in (numbers[record["category_id"]], *box, *score)) + "\n"

    for folder, records in ("labels", dataset["annotations"]), ("results", results):
        by_image = grouped(records, "image_id")
        for image in dataset["images"]:
            text = "".join(line(r, image["width"], image["height"]) for r in by_image[image["id"]])
            (out / folder / f"{image['id']:012}.txt").write_text(text)


FOLDER_WRITERS = {"voc-folders": write_voc, "yolo-folders": write_yolo}
