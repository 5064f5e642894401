"""From logits or probabilities of several classes to a label for each pixel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detmetrics.findings import InputError, input_error
from detmetrics.util.options import option_name

GLANCE = 1024  # values, which settle most questions about an array
SUM_SLACK = 0.02  # of probabilities in half precision
COLOUR_CHANNELS = (3, 4)
BY_HAND = "take the argmax yourself"


@dataclass
class Argmax:
    """Reduces the scores for one ground truth, whose shape tells which axis holds the classes."""

    true_shape: tuple[int, ...]
    num_classes: int | None
    may_resize: bool
    has_threshold: bool
    is_batch: bool
    channels: int = 0  # how many classes it met scores of

    def labels(self, array: NDArray[Any], name: str, axis: int | None = None) -> NDArray[Any]:
        """Any array but one of floats with an axis more than the ground truth is left as it is."""
        has_spare_axis = len(_squeezed(array.shape)) == len(_squeezed(self.true_shape)) + 1
        if array.dtype.kind != "f" or array.ndim < 3 or not array.size or not has_spare_axis:
            return array
        if self.has_threshold:
            advice = f"give that class's map alone, or leave out {option_name('threshold')}"
            raise _refusal(name, array, f"but a threshold is for one class; {advice}")
        axis = self._class_axis(array, name, self._usual_axes(array) if axis is None else {axis})
        if _are_no_scores(array, axis):
            advice = f"save labels as integers and colours as bytes, or {BY_HAND}"
            raise _refusal(name, array, f"and it looks like masks or colours, not scores; {advice}")
        if _repeats_one_map(array, axis):
            advice = f"give one of them, with {option_name('threshold')}"
            raise _refusal(name, array, f"and its channels are all the same map; {advice}")
        self.channels = array.shape[axis]
        return _argmax(array, axis, name)

    def _usual_axes(self, array: NDArray[Any]) -> set[int]:
        """Before the image's own axes or after them. A volume has three of those."""
        first = int(self.is_batch and array.ndim > 3)
        return {axis for axis in (first, array.ndim - 3, array.ndim - 1) if array.shape[axis] > 1}

    def _class_axis(self, array: NDArray[Any], name: str, usual: set[int]) -> int:
        rests = {axis: array.shape[:axis] + array.shape[axis + 1 :] for axis in usual}
        axes = [axis for axis in usual if _squeezed(rests[axis]) == _squeezed(self.true_shape)]
        if not axes and self.may_resize:
            batch = _squeezed(self.true_shape[:-2])
            axes = [axis for axis in usual if _squeezed(rests[axis][:-2]) == batch]
        if not axes:
            problem = f"its shape is {array.shape}, and the ground truth's {self.true_shape}"
            advice = f"scores need its size and an axis of classes, or {option_name('resize')}"
            raise input_error("wrong-mask-size", f"{name}: {problem}; {advice}")
        if self.num_classes:
            axes = [axis for axis in axes if array.shape[axis] == self.num_classes]
        if not axes:
            problem = f"so it has no score for each of the {self.num_classes} classes"
            raise _refusal(name, array, f"{problem}; see {option_name('num_classes')} or {BY_HAND}")
        if len(axes) > 1 and len(axes := [each for each in axes if _sum_to(array, each, 1)]) != 1:
            advice = (
                BY_HAND if self.num_classes else f"pass {option_name('num_classes')} or {BY_HAND}"
            )
            raise _refusal(name, array, f"so more than one axis could be the classes; {advice}")
        return axes[0]


def _refusal(name: str, array: NDArray[Any], problem: str) -> InputError:
    return input_error("not-labels", f"{name}: its shape is {array.shape}, {problem}")


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]


def _sum_to(array: NDArray[Any], axis: int, total: float) -> bool:
    return bool((np.abs(array.sum(axis, np.float64) - total) <= SUM_SLACK).all())


def _are_no_scores(array: NDArray[Any], axis: int) -> bool:
    """Stacked masks and pictures have whole levels, but not one winner and one sum everywhere."""
    may_be_picture = axis == array.ndim - 1 and array.shape[axis] in COLOUR_CHANNELS
    if not (_has_levels(array, 1) or (may_be_picture and _has_levels(array, 255))):
        return False
    winners = np.count_nonzero(array == array.max(axis, keepdims=True), axis)
    return bool(winners.max() > 1) or not _sum_to(array, axis, array.sum(axis, np.float64).flat[0])


def _repeats_one_map(array: NDArray[Any], axis: int) -> bool:
    """As a grey picture does that was saved in colour."""
    first, *others = np.moveaxis(array, axis, 0)[:3]  # a fourth may be alpha
    if not np.array_equal(first.flat[:GLANCE], others[0].flat[:GLANCE]):
        return False
    is_grey = all(np.array_equal(first, other) for other in others)
    return is_grey and array.shape[axis] <= max(COLOUR_CHANNELS) and first.min() < first.max()


def _has_levels(array: NDArray[Any], steps: int) -> bool:
    """Whether all values are multiples of 1 / steps."""

    def all_are(values: NDArray[Any]) -> bool:
        with np.errstate(invalid="ignore", over="ignore"):
            scaled = values * np.float32(steps)
            return bool((np.abs(scaled - scaled.round()) < 1e-4 * (steps - 1) + 1e-30).all())

    return all_are(array.flat[:GLANCE]) and all_are(array)


def _argmax(scores: NDArray[Any], axis: int, name: str) -> NDArray[Any]:
    """The first of equal scores wins. The logarithm of a probability may be minus infinity."""
    if axis == scores.ndim - 1:
        labels = scores.argmax(axis)  # which stops at a NaN
        best = np.take_along_axis(scores, labels[..., None], axis)
    else:  # where numpy's argmax would copy all the scores, and take several times as long
        best, planes = scores.max(axis), np.moveaxis(scores, axis, 0)
        labels = np.zeros(best.shape, np.min_scalar_type(len(planes)))
        for label in reversed(range(len(planes))):
            np.putmask(labels, planes[label] == best, label)
    if not np.isfinite(best).all():
        raise input_error("not-finite", f"{name}: it holds NaN or infinity")
    return labels
