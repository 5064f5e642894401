"""Write the sample tables. Every number is simulated."""

import csv
from pathlib import Path

import numpy as np

ROWS = 60
SHAPES = np.array(["disc", "square", "star"])


def save(name, columns):
    with Path(__file__).with_name(name).open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows([columns, *zip(*columns.values(), strict=True)])


def by_shape(prefix, values):
    return {f"{prefix}_{shape}": column for shape, column in zip(SHAPES, values.T, strict=True)}


def noisy_probabilities(rng, truth):
    return (1 / (1 + np.exp(rng.normal(1 - 2 * truth, 1.2)))).round(2)


def main():
    rng = np.random.default_rng(0)
    faulty = (rng.random(ROWS) < 0.35).astype(int)
    save("binary.csv", {"true": faulty, "score": noisy_probabilities(rng, faulty)})

    kinds = rng.integers(3, size=ROWS)
    odds = np.exp(rng.normal(1.5 * np.eye(3)[kinds]))
    scores = (odds / odds.sum(axis=1, keepdims=True)).round(3)
    labels = {"true": SHAPES[kinds], "predicted": SHAPES[scores.argmax(axis=1)]}
    save("multiclass.csv", labels | by_shape("score", scores))

    present = (rng.random((ROWS, 3)) < 0.4).astype(int)
    scores = noisy_probabilities(rng, present)
    save("multilabel.csv", by_shape("true", present) | by_shape("score", scores))

    counts = rng.poisson(4, ROWS)
    guesses = ((counts + 0.3) * rng.lognormal(0, 0.2, ROWS)).round(2)
    save("regression.csv", {"true": counts, "predicted": guesses})

    centres = np.array([[0, 0], [3, 0], [0, 3]])
    points = rng.normal(centres[kinds]).round(2)
    nearest = np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
    groups = {"true": SHAPES[kinds], "cluster": nearest}
    save("clustering.csv", groups | {"x": points[:, 0], "y": points[:, 1]})


if __name__ == "__main__":
    main()
