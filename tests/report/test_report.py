"""The report in a real browser, its plots, and the commands that draw conclusions."""

import base64
import csv
import io
import json
import re
import shutil

import numpy as np
import pytest
from PIL import Image

import detmetrics
from detmetrics import plots
from detmetrics.cli import main
from detmetrics.report.conclusions import about_label_maps
from tests.support.oracle import codes, quietly
from tests.support.scenes import SAMPLE, sample, scene

pytestmark = pytest.mark.filterwarnings("ignore::detmetrics.InputWarning")

HOSTILE = [
    "<script>alert(1)</script>",
    "\"'><img src=x onerror=alert(1)>",
    r"_$\frac{$ 猫",
    "{{7*7}}",
]
GT, A, B = (str(SAMPLE / name) for name in ("gt.json", "results_a.json", "results_b.json"))
MASKS = [str(SAMPLE / "masks" / name) for name in ("gt", "pred_a", "pred_b")]


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a file, and afterwards checks that the page kept quiet and asked for nothing."""
    page, events, opened = browser.new_page(offline=True), [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda message: events.append(message))
    page.on("request", lambda request: events.append(request.url))

    def open_(path):
        opened.append(path.as_uri())
        page.goto(opened[-1])
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.locator("script").count() == 1
        return page

    yield open_
    page.close()
    assert [event for event in events if not str(event).startswith("data:")] == opened


def column(page, index):
    return page.locator(f"#Classes tbody tr:visible td:nth-child({index})").all_inner_texts()


def test_detection_report_in_a_browser(visit, tmp_path):
    gt, results = sample()
    for category, name in zip(gt["categories"], HOSTILE, strict=True):
        category["name"] = name
    result = quietly(gt, results, "segm")
    report = detmetrics.write_report(
        result,
        tmp_path / "r.html",
        title=HOSTILE[1],
        images=SAMPLE / "images",
        slice_by={1: HOSTILE[0]},
    )
    page = visit(tmp_path / "r.html")
    assert page.inner_text("h1") == page.title() == HOSTILE[1]
    assert page.locator("#Conclusions li").all_inner_texts() == report.conclusions
    assert 3 <= len(report.conclusions) <= 5
    assert column(page, 1) == HOSTILE

    by_ap = sorted(result.per_class, key=lambda row: row["AP"])
    for rows in (by_ap, by_ap[::-1]):
        page.locator("#Classes th").get_by_text("AP", exact=True).click()
        assert column(page, 1) == [row["name"] for row in rows]
        assert column(page, 4) == [f"{row['AP']:.3f}" for row in rows]
    page.fill("#Classes input", "<SCRIPT")
    assert column(page, 1) == HOSTILE[:1]

    titles = page.locator("article:visible h3")
    every = titles.all_inner_texts()
    page.select_option("[data-filter=kinds]", "class")
    assert titles.all_inner_texts() == [title for title in every if title.startswith("class")] != []
    page.select_option("[data-filter=classes]", HOSTILE[0])
    both = [title for title in every if title.startswith("class") and HOSTILE[0] in title]
    assert titles.all_inner_texts() == both != []

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_label_map_report_in_a_browser(visit, tmp_path):
    result = detmetrics.evaluate_semantic(*MASKS[:2], classes=["ground", *HOSTILE])
    detmetrics.write_report(result, tmp_path / "r.html", images=SAMPLE / "images")
    page = visit(tmp_path / "r.html")
    assert column(page, 1) == ["ground", *HOSTILE]
    first, worst = page.locator("article").first, result.worst_images(1)[0]["name"]
    assert first.locator("h3").inner_text().startswith(worst)
    assert first.locator("figcaption").all_inner_texts() == [
        "image",
        "truth",
        "prediction",
        "difference",
    ]
    truth, predicted = (np.asarray(Image.open(f"{folder}/{worst}")) for folder in MASKS[:2])
    difference = picture(first.locator("img").last.get_attribute("src"))
    np.testing.assert_array_equal(np.asarray(difference) == 2, truth != predicted)
    count = page.locator("article").count()
    page.select_option("[data-filter=classes]", HOSTILE[0])
    assert 0 < page.locator("article:visible").count() < count


def picture(url):
    return Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))


def test_1203_classes_with_a_full_gallery(visit, tmp_path):
    generator = np.random.default_rng(0)
    (tmp_path / "images").mkdir()
    Image.fromarray(generator.integers(256, size=(900, 900, 3), dtype=np.uint8)).save(
        tmp_path / "images" / "noise.jpg"
    )
    boxes = generator.integers([0, 0, 200, 150], [600, 600, 300, 300], (1203, 4))
    objects = [
        {"image_id": 1, "category_id": n, "bbox": box} for n, box in enumerate(boxes.tolist())
    ]
    gt = {
        "images": [{"id": 1, "file_name": "noise.jpg"}],
        "categories": [{"id": n, "name": f"a long name for class {n}"} for n in range(1203)],
        "annotations": objects,
    }
    results = [
        o | {"score": 0.5, "category_id": n // 2 * 2}
        for n, o in enumerate(objects * 2)
        if n % 5 and n < 1203
    ]
    detmetrics.write_report(quietly(gt, results), tmp_path / "r.html", images=tmp_path / "images")
    assert (tmp_path / "r.html").stat().st_size < 10e6
    page = visit(tmp_path / "r.html")
    page.fill("#Classes input", "class 120")
    assert len(column(page, 1)) == 4


@pytest.mark.parametrize("saved", ["as labelled", "halved", "turned by EXIF", "16 bits"])
def test_the_outline_lies_on_the_object(saved, tmp_path):
    pixels = np.zeros((400, 600), np.uint8)
    pixels[50:150, 400:500] = 200
    image, exif = Image.fromarray(pixels), Image.Exif()
    if saved == "turned by EXIF":
        image, exif[274] = image.rotate(90, expand=True), 6
    image = {
        "halved": image.reduce(2),
        "16 bits": Image.fromarray(pixels * np.uint16(9) + 300),
    }.get(saved, image)
    image.save(tmp_path / "a.png", exif=exif)
    gt = {
        "images": [{"id": 1, "file_name": "a.png", "width": 600, "height": 400}],
        "categories": [{"id": 1, "name": "thing"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [400, 50, 100, 100]}],
    }
    detmetrics.write_report(quietly(gt, []), tmp_path / "r.html", images=tmp_path)
    (url,) = re.findall(r'"(data:image/jpeg[^"]*)', (tmp_path / "r.html").read_text("utf-8"))
    red, _, blue = np.asarray(picture(url)).astype(int).transpose(2, 0, 1)
    bright, outline = np.argwhere(red > 150), np.argwhere(blue - red > 100)
    for end in (np.min, np.max):
        np.testing.assert_allclose(end(bright, axis=0), end(outline, axis=0), atol=6)


def test_missing_and_damaged_images_are_named(tmp_path):
    shutil.copy(SAMPLE / "images" / "014.png", tmp_path)
    (tmp_path / "018.png").write_bytes(b"not a picture")
    report = detmetrics.write_report(quietly(GT, A), tmp_path / "r.html", images=tmp_path)
    assert (codes(report), report.findings[0].count) == (["image-not-shown"], 23)
    assert "014.png</p>" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize(
    "make",
    [
        lambda gt, results: quietly(gt, [], protocol="voc07"),
        lambda gt, results: quietly(
            gt, [a | {"score": 1} for a in gt["annotations"]], only_images=[1]
        ),
        lambda gt, results: quietly(*scene(1), class_agnostic=True, iou_thresholds=0.3),
        lambda gt, results: detmetrics.evaluate_semantic([[0, 1]], [[0, 1]]),
        lambda gt, results: detmetrics.evaluate_semantic([[0, 1, 2]], [[1, 2, 0]]),
    ],
    ids=["nothing found", "all found", "odd scores", "equal maps", "all wrong"],
)
def test_extremes_still_give_conclusions(make, tmp_path):
    report = detmetrics.write_report(make(*sample()), tmp_path / "r.html", images=SAMPLE / "images")
    assert 3 <= len(report.conclusions) <= 5
    assert not re.search(r"\b(nan|inf)\b", " ".join(report.conclusions))


def test_plots_show_the_numbers():
    a, b = quietly(GT, A), quietly(GT, B)
    *_, star, mean = plots.pr_curves(a).axes[0].lines
    assert np.mean(mean.get_ydata()) == pytest.approx(a.metrics["AP50"])
    assert np.mean(star.get_ydata()) == pytest.approx(a.per_class[3]["AP50"])
    assert [line.get_label() for line in plots.pr_curves(a, "star").axes[0].lines] == [
        "star",
        "mean",
    ]
    choice = detmetrics.choose_threshold(a)
    assert (
        max(plots.threshold_curves(choice).axes[0].lines[2].get_ydata())
        == choice.metrics["micro_F1"]
    )
    confusion = detmetrics.confusion_matrix(a)
    written = [int(text.get_text()) for text in plots.confusion(confusion).axes[0].texts]
    assert written == confusion.confusion[confusion.confusion > 0].tolist()
    comparison = detmetrics.compare(a, b, samples=20)
    plot = plots.differences(comparison)
    assert tuple(plot.axes[0].lines[1].get_xdata()) == comparison.intervals["AP"]
    assert Image.open(io.BytesIO(plot._repr_png_())).format == "PNG"


def run(capsys, *arguments):
    status = main([*map(str, arguments), "--json"])
    output = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    return status, output


@pytest.mark.parametrize(
    ("arguments", "status", "code"),
    [
        (["eval", GT, A, "--fail-under", "0.42"], 0, None),
        (["eval", GT, A, "--fail-under", "0.4,ap50=0.7"], 1, "below-limit"),
        (["eval", GT, A, "--iou", "0.5", "--fail-under", "AP75=0"], 1, "below-limit"),
        (["eval", GT, A, "--protocol", "all", "--fail-under", "voc07/mAP=0.9"], 1, "below-limit"),
        (["eval", GT, A, "--fail-under", "42"], 2, "bad-option"),
        (["eval", GT, A, "--fail-under", "F1=0.4"], 2, "bad-option"),
        (["eval", GT, A, "--protocol", "all", "--ci"], 2, "bad-option"),
        (["miou", *MASKS[:2], "--fail-under", "0.6"], 1, "below-limit"),
        (
            ["compare", GT, A, B, "--fail-if-worse", "--max-drop", "0", "--fail-under", "0.7"],
            0,
            None,
        ),
        (["compare", GT, B, A], 0, None),
        (["compare", GT, B, A, "--fail-if-worse"], 1, "worse-than-baseline"),
        (["compare", GT, B, A, "--max-drop", "0.3"], 0, None),
        (["compare", GT, B, A, "--max-drop", "AP75=0.3"], 1, "worse-than-baseline"),
        (["compare", MASKS[0], MASKS[2], MASKS[1], "--fail-if-worse"], 1, "worse-than-baseline"),
        (["compare", *MASKS, "--iou-type", "segm"], 2, "bad-option"),
        (["compare", GT, A, B, "--resize"], 2, "bad-option"),
        (["compare", GT, A, B, "--samples", "3"], 2, "bad-option"),
        (["threshold", GT, A, "--precision", "0.95"], 0, None),
        (["threshold", GT, A, "--recall", "0.95"], 1, "goal-not-met"),
        (["threshold", SAMPLE / "labels", SAMPLE / "predictions_a", "--costs", "3,1"], 0, None),
        (["errors", GT, A, "--slice-by", "lens"], 1, "no-metadata"),
        (["report", GT, A, "-o", GT], 2, "bad-option"),
        (["report", GT, A, "-o", SAMPLE / "no" / "r.html"], 1, "unwritable"),
    ],
)
def test_exit_codes(arguments, status, code, capsys):
    returned, output = run(capsys, *arguments)
    serious = [each["code"] for each in output["findings"] if each["severity"] != "note"]
    assert (returned, serious[:1]) == (status, [code] if code else [])


def test_commands_give_the_librarys_numbers(capsys, tmp_path):
    a, table = quietly(GT, A), tmp_path / "table.csv"

    def rows():
        return list(csv.DictReader(io.StringIO(table.read_text())))

    assert (
        run(capsys, "threshold", GT, A, "--beta", 2)[1]
        == detmetrics.choose_threshold(a, beta=2).to_dict()
    )
    assert (
        run(capsys, "compare", GT, A, B, "--seed", 3)[1]
        == detmetrics.compare(a, quietly(GT, B), seed=3).to_dict()
    )
    _, output = run(capsys, "eval", GT, A, "--ci", "--samples", 50, "--csv", table)
    intervals = detmetrics.confidence_intervals(a, samples=50)
    assert output["intervals"] == intervals.to_dict()["intervals"]
    assert (
        output["per_class"][0]["AP_low"]
        == intervals.per_class[0]["low"]
        == float(rows()[1]["AP_low"])
    )
    _, output = run(capsys, "errors", GT, A, "--threshold", 0.3, "--per-image", table)
    assert output["confusion"] == detmetrics.confusion_matrix(a, 0.3).confusion.tolist()
    assert output["counts"] == detmetrics.error_breakdown(a).counts
    assert sum(int(row["FP"]) for row in rows()) == output["metrics"]["FP"]
    _, output = run(
        capsys,
        "report",
        SAMPLE / "labels",
        SAMPLE / "predictions_a",
        "-o",
        tmp_path / "r.html",
        "--images",
        SAMPLE / "images",
    )
    assert len(output["conclusions"]) >= 3
    assert "data:image/jpeg" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize(("count", "is_small"), [(3, True), (40, False)])
def test_only_a_small_set_is_called_small(count, is_small, tmp_path):
    evaluator, truth = detmetrics.SemanticEvaluator(), np.tile([[0, 0, 1, 1]], (count, 4, 1))
    evaluator.update(np.tile([[0, 1, 1, 1]], (count, 4, 1)), truth)
    conclusions = detmetrics.write_report(evaluator.compute(), tmp_path / "report.html").conclusions
    assert any("very small" in each for each in conclusions) == is_small


def test_conclusions_keep_to_the_chosen_classes():
    files = SAMPLE / "masks/gt", SAMPLE / "masks/pred_a"
    overall, about_classes, *_ = about_label_maps(
        detmetrics.evaluate_semantic(*files, only_classes=[1])
    )
    assert "the chosen classes" in overall
    assert "class 4" not in about_classes
