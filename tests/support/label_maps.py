"""Seeded label maps, and scikit-learn's count of them."""

import warnings

import numpy as np
from PIL import Image
from sklearn.metrics import confusion_matrix

import detmetrics


def blocks(rng, labels, shape=(45, 83)):
    coarse = rng.choice(labels, (shape[0] // 9 + 1, shape[1] // 14 + 1))
    return coarse.repeat(9, axis=0).repeat(14, axis=1)[: shape[0], : shape[1]]


def maps(classes=5, count=4, void=255, seed=0):
    """True and predicted maps that mostly agree."""
    rng = np.random.default_rng(seed)
    truth = np.array([blocks(rng, range(classes)) for _ in range(count)])
    predicted = np.roll(truth, 2, axis=2)
    if void is not None:
        truth[rng.random(truth.shape) < 0.05] = void
    return truth, predicted


def expected_confusion(truth, predicted, classes, void=255):
    scored = np.asarray(truth) != void
    return confusion_matrix(truth[scored], predicted[scored], labels=range(classes))


def save_maps(
    folder, images, name="{}.png", convert=lambda pixels: Image.fromarray(np.uint8(pixels))
):
    for index, pixels in enumerate(images):
        path = folder / name.format(f"shot{index}")
        path.parent.mkdir(parents=True, exist_ok=True)
        image = convert(pixels)
        np.save(path, image) if isinstance(image, np.ndarray) else image.save(path)
    return folder


def quiet_semantic(*inputs, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", detmetrics.InputWarning)
        return detmetrics.evaluate_semantic(*inputs, **options)
