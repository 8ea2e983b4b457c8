"""Three views of a bootstrap's draws."""

from typing import Any

import numpy as np

from .._inputs import Floats
from ._base import AS_TEXT, get_axes, shorten

MOST_CURVES = 200


def draw_intervals(ax: Any, rows: list[Any], label: str) -> Any:
    ax, (names, estimate, lower, upper) = get_axes(ax), rows
    places = np.arange(len(names))
    ax.hlines(places, lower, upper, label=label)
    ax.plot(estimate, places, "o", color="black", markersize=4, label="estimate")
    if min(lower) <= 0 <= max(upper):
        ax.axvline(0, color="0.6", linewidth=0.7, zorder=0)
    ax.set_yticks(places, [shorten(name) for name in names], **AS_TEXT)
    ax.set_ylim(len(names) - 0.5, -0.5)
    return _finish(ax)


def draw_histogram(
    ax: Any, values: Floats, estimate: float, bounds: Floats, label: str, name: str
) -> Any:
    ax = get_axes(ax)
    ax.axvspan(*bounds, alpha=0.15, label=label)
    ax.hist(values[np.isfinite(values)], bins="sqrt", color="0.6")
    ax.axvline(estimate, color="black", label="estimate")
    ax.set_xlabel(shorten(name), **AS_TEXT)
    ax.set_ylabel("draws")
    return _finish(ax)


def draw_curves(
    ax: Any, x: Floats, values: Floats, estimate: Floats, bounds: Floats, label: str
) -> Any:
    ax, order = get_axes(ax), x.argsort()
    ax.plot(x[order], values[:MOST_CURVES, order].T, color="0.6", linewidth=0.5, alpha=0.4)
    ax.fill_between(x[order], *bounds[:, order], alpha=0.25, label=label, zorder=2)
    ax.plot(x[order], estimate[order], color="black", label="estimate")
    return _finish(ax)


def _finish(ax: Any) -> Any:
    # Above the axes, the legend can hide nothing.
    ax.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    return ax
