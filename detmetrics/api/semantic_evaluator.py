"""Scoring label maps batch by batch, in a training loop."""

import itertools
import math
import threading
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from detmetrics.api.band_counts import BandReadings, batch_bands
from detmetrics.api.label_options import LabelOptions, make_settings
from detmetrics.api.merging import Mergeable
from detmetrics.api.pixel_counts import load_pair
from detmetrics.api.semantic import IMAGES_SAMPLED, checked_result
from detmetrics.checks.label_map_errors import out_of_range, unknown_colours
from detmetrics.checks.label_maps import CountedMaps
from detmetrics.findings import InputError, input_error
from detmetrics.formats.repeats import repeated_id
from detmetrics.native import F64, I64Grid
from detmetrics.semantic.mapping import LabelMappings, labelled
from detmetrics.semantic.pairs import NO_ROWS, PIXELS_AT_A_TIME, PairCounter, summed
from detmetrics.semantic.readings import Hints, standing_readings
from detmetrics.semantic.result import SemanticResult
from detmetrics.semantic.scores import ImageTallies, image_tallies, joined
from detmetrics.tables import ImagePairs, LabelMap
from detmetrics.util import threads
from detmetrics.util.arrays import distinct, starts_of
from detmetrics.util.ids import Id, as_id, in_order
from detmetrics.util.input_records import BATCHES, InputRecord, nonzero
from detmetrics.util.memory import keep_freed_arrays
from detmetrics.util.options import Unpack, checked_options, naming_arguments
from detmetrics.util.reads import files_read, noting_reads

_LOCK = threading.Lock()  # one for all, as evaluators must pickle; it is held only briefly
ROUNDING = 0.005  # the share of pixels that may flip when an image is predicted again
ROUNDING_OF_A_LABEL, FEW_PIXELS = 0.05, 4
CHECKSUM_STEP = 37
BYTES_PER_TASK = 1 << 23
IMAGES_AT_A_TIME = 32
SIDES = ("targets", "predictions")

Pair = tuple[LabelMap, LabelMap]


class NamedImage(NamedTuple):
    rows: I64Grid
    checksum: int  # of its targets
    bands: I64Grid


class SemanticEvaluator(Mergeable):
    """Adds up batches of label maps. It keeps counts, not pixels.

    `num_classes`, `threads` and the `options` are those of `evaluate_semantic` on labels.

    >>> evaluator = SemanticEvaluator(num_classes=2)
    >>> evaluator.update(predictions=[[0, 1], [1, 1]], targets=[[0, 0], [1, 255]])
    >>> evaluator.compute().miou
    0.5
    """

    @checked_options(make_settings)
    def __init__(
        self,
        num_classes: int | None = None,
        *,
        threads: int | None = None,
        **options: Unpack[LabelOptions],
    ) -> None:
        with noting_reads(), naming_arguments():
            self._settings, self._threads = make_settings(num_classes, **options), threads
            self._files_read = files_read()
        self.reset()

    def reset(self) -> None:
        """Start a new epoch."""
        self._unnamed, self._unnamed_count = NO_ROWS, 0
        self._unnamed_bands, self._band_readings = NO_ROWS, BandReadings()
        self._channels: set[int] = set()  # of the predictions that came as scores
        self._by_id: dict[Id, NamedImage] = {}
        self._repeats = 0
        self._sample: list[I64Grid] = []  # a few single images
        self._checked: set[tuple[int, int]] = set()  # sides and values

    @checked_options()
    @naming_arguments()
    def update(self, predictions: Any, targets: Any, image_ids: Sequence[Id] | None = None) -> None:
        """Add `predictions` and `targets`: H x W, N x H x W or lists of those, unless refused.

        Predictions may have a further axis, with a logit or a probability for each class.
        With `image_ids` an image that comes again counts once, and single images have scores.
        Several threads may call this at once.
        """
        keep_freed_arrays()
        loaded = [
            load_pair(pair, SIDES, self._settings, is_batch=True)
            for pair in _arrays(targets, predictions)
        ]
        pairs = [pair for pair, _ in loaded if pair[0].pixels.size]
        counts = [math.prod(truth.shape[:-2]) for truth, _ in pairs]
        ids = None if image_ids is None else _checked_ids(image_ids, sum(counts))
        # Images without ids need not be told apart, and fewer parts are quicker.
        cuts = counts if ids else [pair[0].pixels.size // PIXELS_AT_A_TIME + 1 for pair in pairs]
        parts = [part for pair, cut in zip(pairs, cuts, strict=True) for part in _split(pair, cut)]
        with threads.limited_to(self._threads):
            counted = _count(parts)
        rows = summed(counted)
        self._check(rows)
        bands, readings = self._bands(pairs, rows) if self._settings.boundary else ([], None)
        sample = []
        if pairs and len(self._sample) < IMAGES_SAMPLED and not self._settings.num_classes:
            sample = _count(list(_split(pairs[0], counts[0]))[:IMAGES_SAMPLED])
        checksums = [_checksum(truth) for truth, _ in parts] if ids else []
        with _LOCK:
            if ids is None:
                self._unnamed = summed([self._unnamed, rows])
                self._unnamed_count += sum(counts)
                if bands:
                    self._unnamed_bands = summed([self._unnamed_bands, *bands])
            else:
                named = map(NamedImage, counted, checksums, bands or itertools.repeat(NO_ROWS))
                self._add_named(zip(ids, named, strict=True))
            self._sample += sample
            self._channels |= {channels for _, channels in loaded if channels}
            if readings:
                self._band_readings = self._band_readings.merged(readings)

    def _bands(self, pairs: list[Pair], rows: I64Grid) -> tuple[list[I64Grid], BandReadings]:
        """Of each image, by what all the values so far suggest that they mean."""
        mappings = self._counted_maps(summed([self._band_readings.rows, rows])).mappings
        with threads.limited_to(self._threads):
            return batch_bands(pairs, mappings, self._settings), BandReadings.of(rows, mappings)

    def _add_named(self, images: Iterable[tuple[Id, NamedImage]]) -> None:
        """All of them, or none."""
        new: dict[Id, NamedImage] = {}
        repeats = 0
        for id_, image in images:
            if (known := self._by_id.get(id_, new.get(id_))) is None:
                new[id_] = image
            else:
                _require_same(id_, known, image)
                repeats += 1
        self._by_id |= new
        self._repeats += repeats

    def _absorb(self, others: Sequence["SemanticEvaluator"]) -> None:
        with _LOCK:
            self._add_named([image for other in others for image in other._by_id.items()])
            self._unnamed = summed([each._unnamed for each in (self, *others)])
            self._unnamed_count += sum(other._unnamed_count for other in others)
            self._unnamed_bands = summed([each._unnamed_bands for each in (self, *others)])
            for other in others:
                self._band_readings = self._band_readings.merged(other._band_readings)
                self._channels |= other._channels
            self._repeats += sum(other._repeats for other in others)
            self._sample = [rows for each in (self, *others) for rows in each._sample][
                :IMAGES_SAMPLED
            ]

    def compute(self) -> SemanticResult:
        """The result so far. More batches can follow."""
        with _LOCK:
            by_id, unnamed, count = self._by_id.copy(), self._unnamed, self._unnamed_count
            bands, readings, channels = self._unnamed_bands, self._band_readings, {*self._channels}
        ids = in_order(list(by_id))
        named = [by_id[id_] for id_ in ids]
        maps = self._counted_maps(summed([unnamed, *(image.rows for image in named)]))
        maps = maps._replace(channels=channels)
        if self._settings.boundary:
            readings.require(maps.mappings)
            bands = summed([bands, *(image.bands for image in named)])
        cells = joined(self._tallies(named, maps.mappings))
        left_out = nonzero(repeated_images=self._repeats)
        records: list[InputRecord] = [
            {"source": side, "format": BATCHES, "left_out": left_out} for side in SIDES
        ]
        images = ImagePairs(list(map(str, ids)), records=records)
        with threads.limited_to(self._threads), naming_arguments(), noting_reads(self._files_read):
            return checked_result(maps, bands, images, cells, count + len(ids))

    def _tallies(self, named: list[NamedImage], mappings: LabelMappings) -> Iterator[ImageTallies]:
        for first in range(0, len(named), IMAGES_AT_A_TIME):
            rows, _, bands = zip(*named[first : first + IMAGES_AT_A_TIME], strict=True)
            yield image_tallies(rows, bands, mappings, self._settings, first)

    def _counted_maps(self, rows: I64Grid) -> CountedMaps:
        mappings, *rivals = standing_readings(rows, self._settings, Hints())
        settings, sample = self._settings, self._sample
        return CountedMaps(
            rows, mappings, settings, lambda side, _: SIDES[side], rivals, sample=sample
        )

    def _check(self, rows: I64Grid) -> None:
        """Refuse a value that is no class at once, and not at the end of the epoch."""
        if not _values(rows) <= self._checked:
            maps = self._counted_maps(rows)
            if errors := [*unknown_colours(maps)] or [*out_of_range(maps)]:
                raise InputError(*errors)
            scored = labelled(rows, maps.mappings).rows
            self._checked |= _values(rows[scored]) | {v for v in _values(rows) if v[0] == 0}


def _require_same(image_id: Id, first: NamedImage, second: NamedImage) -> None:
    """Few pixels may change, and few of any one label, lest a small object be overlooked."""
    both = summed([first.rows, second.rows])
    changes = summed([first.rows, second.rows * np.array([1, 1, -1])])
    same_counts = not summed([changes * np.array([1, 0, 1])])[:, 2].any()
    same_targets, flips = same_counts and first.checksum == second.checksum, np.abs(changes[:, 2])

    def label_sizes(side: int) -> F64:
        """For each change, the mean pixels of its value on that side."""
        values, places = np.unique(both[:, side], return_inverse=True)
        return np.bincount(places, both[:, 2])[values.searchsorted(changes[:, side])] / 2

    smaller = np.minimum(label_sizes(0), label_sizes(1))
    are_few = (flips <= FEW_PIXELS + ROUNDING_OF_A_LABEL * smaller).all()
    if not (same_targets and are_few and flips.sum() <= ROUNDING * both[:, 2].sum()):
        raise repeated_id(image_id, same_targets)


def _checksum(targets: LabelMap) -> int:
    """Equal counts do not tell that an object has moved. A sample of the pixels does."""
    return zlib.crc32(targets.flat[::CHECKSUM_STEP].astype(np.uint8).tobytes())


def _arrays(targets: Any, predictions: Any) -> list[tuple[Any, Any]]:
    """The one pair of arrays, or those of two lists."""
    if not (isinstance(targets, list | tuple) and all(getattr(t, "ndim", 0) > 1 for t in targets)):
        return [(targets, predictions)]
    if len(predictions) != len(targets):
        problem = f"{len(targets)} targets have {len(predictions)} predictions"
        raise input_error("missing-prediction", problem)
    return list(zip(targets, predictions, strict=True))


def _split(pair: Pair, count: int) -> Iterator[Pair]:
    truth, predicted = (
        [side._replace(pixels=part) for part in np.array_split(side.flat, count)] for side in pair
    )
    return zip(truth, predicted, strict=True)


def _values(rows: I64Grid) -> set[tuple[int, int]]:
    return {(side, value) for side in range(2) for value in distinct(rows[:, side]).tolist()}


def _checked_ids(image_ids: Any, count: int) -> list[Id]:
    ids = [id_ for id_ in map(as_id, image_ids) if id_ is not None]
    if not len(ids) == len(image_ids) == count:
        problem = f"image_ids must be an integer or a string for each of {count} images"
        raise input_error("bad-id", problem)
    return ids


def _count(images: list[Pair]) -> list[I64Grid]:
    def count(task: slice) -> list[I64Grid]:
        counter = PairCounter()
        return [counter.count(*image, "the batch") for image in images[task]]

    starts = starts_of(np.array([a.pixels.nbytes + b.pixels.nbytes for a, b in images], np.int64))
    weight = max(BYTES_PER_TASK, -(-int(starts[-1]) // (4 * threads.thread_count())))
    return list(itertools.chain(*threads.run("counting", count, threads.split(starts, weight))))
