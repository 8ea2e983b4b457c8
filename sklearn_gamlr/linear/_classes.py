"""Class labels as codes, and class weights."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats, as_vector
from ._weights import Weights

MOST_CLASSES = 500


def encode(
    labels: NDArray[Any], weights: Weights, class_weight: Any
) -> tuple[NDArray[Any], Floats]:
    """The classes of positive weight, and each row's place among them.

    Class weights are multiplied into `weights`.
    """
    values = weights.values()
    classes = _distinct(labels if values.all() else labels[values > 0])
    require_several(classes)
    require_few(classes)
    codes = class_codes(labels, classes)
    if class_weight is not None:
        totals = np.bincount(codes, values).astype(np.float64)
        weights.multiply(class_factors(class_weight, classes, totals)[codes])
    return classes, codes.astype(np.float64)


def require_several(classes: NDArray[Any]) -> None:
    if len(classes) == 1:
        raise ValueError(
            f"y has only one class with positive weight, {classes.tolist()[0]!r}; two are needed."
        )


def require_few(classes: NDArray[Any]) -> None:
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"y has {len(classes)} classes, and the limit is {MOST_CLASSES}. "
            "For a numeric target use a regression family."
        )


def class_codes(labels: NDArray[Any], classes: NDArray[Any]) -> NDArray[np.intp]:
    """A label of no weight may be in no class, and then gets any code."""
    if len(classes) == 2:
        return (labels == classes[1]).astype(np.intp)
    return np.searchsorted(classes[:-1], labels)


def _distinct(labels: NDArray[Any]) -> NDArray[Any]:
    # Two comparisons find two classes far sooner than a sort.
    others = labels[labels != labels[0]]
    if len(others) and (others != others[0]).any():
        return np.unique(labels)
    return np.sort(np.concatenate([labels[:1], others[:1]]))


def class_factors(class_weight: Any, classes: NDArray[Any], totals: Floats) -> Floats:
    if isinstance(class_weight, str) and class_weight == "balanced":
        return totals.min() / totals
    if not isinstance(class_weight, dict):
        raise ValueError(
            "The 'class_weight' parameter must be None, 'balanced' or a dict. "
            f"Got {class_weight!r} instead."
        )
    labels = classes.tolist()
    unknown = [label for label in class_weight if label not in labels]
    if unknown and not all(label in class_weight for label in labels):
        raise ValueError(f"class_weight names {unknown}, but y's classes are {labels}.")
    given = [class_weight.get(label, 1) for label in labels]
    factors = as_vector(given, len(labels), "class_weight")
    if factors.min() <= 0:
        raise ValueError(f"class_weight must be above zero for every class; got {class_weight}.")
    return factors
