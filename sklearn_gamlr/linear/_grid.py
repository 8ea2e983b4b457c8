"""A path's alphas, and the rule by which an open-ended one goes on."""

from math import ceil, log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats
from ._options import Options, is_auto

# An automatic path goes to the first ratio, and then on, to the second at most. After a plateau
# it may reach the third.
AUTO_RATIO, LEAST_RATIO = 0.01, 1e-6
PLATEAU_RATIO = 1e-9
# It may go further by the ratio of the columns' penalties, but by no more than this.
LEAST_SPREAD = 1e-18
# A path is hopeless once a criterion has risen by this many points, and by this many a df.
HOPELESS, HOPELESS_PER_DF = 20, 0.1


def make_grid(
    alpha_max: float, ridge_alpha: float, penalties: Floats, options: Options
) -> tuple[Floats, int]:
    """Every alpha that the path may reach, and how many it takes before asking whether to go on.

    Above `ridge_alpha` the ridge holds all coefficients near zero. Nothing improves much
    from one segment to the next there, and an automatic path must not take that for its end.
    Unequal `penalties` on the standardized columns put each column's own path lower or higher.
    """
    count, end = options.alphas, options.alpha
    if not isinstance(count, int):
        alphas, count = count, len(count)
    elif alpha_max == 0 or count == 1:
        alphas, count = np.array([alpha_max]), 1
    elif is_auto(options.min_alpha_ratio):
        step = log(AUTO_RATIO) / (count - 1)
        extra = max(ceil(log(min(ridge_alpha / alpha_max, 1)) / step) + 1 - count, 0)
        total = extra + 1 + ceil(log(LEAST_RATIO * _spread(penalties)) / step - 1e-6)
        alphas, count = alpha_max * np.exp(step * np.arange(total)), count + extra
        alphas = alphas if end is None else deepened(alphas)
    else:
        alphas = alpha_max * np.exp(log(options.min_alpha_ratio) / (count - 1) * np.arange(count))
    if end is None:
        return alphas, count
    alphas = alphas if end > 0 else alphas[:count]
    alphas = np.append(alphas[alphas > end * (1 + 1e-9)], end)
    return alphas, len(alphas)


def deepened(alphas: Floats) -> Floats:
    """An automatic grid that goes on at the same step, for a path that has met a plateau."""
    step = log(alphas[1] / alphas[0])
    count = ceil(log(PLATEAU_RATIO * alphas[0] / alphas[-1]) / step - 1e-6)
    return np.append(alphas, alphas[-1] * np.exp(step * np.arange(1, count + 1)))


def _spread(penalties: Floats) -> float:
    least, most = penalties.min(), penalties.max()
    if least == 0 or most == np.inf:
        penalties = penalties[(penalties > 0) & (penalties < np.inf)]
        least, most = penalties.min(), penalties.max()
    return max(float(least / most), LEAST_SPREAD)


def run_up(alphas: Floats, gamma: Any) -> Floats:
    """Those of a path's earlier alphas that a refit needs on its way to the next."""
    # Without gamma no segment depends on the one before, so a few are enough.
    return alphas[:: 1 if gamma else 4]


def is_improving(values: Floats, best: int, worthwhile: float, options: Options) -> bool:
    """Whether the best value is in the last tenth of `alphas`, and fell by enough over it."""
    earlier = len(values) - ceil(options.alphas / 10)
    return bool(best >= earlier and values[best] < values[: max(earlier, 1)].min() - worthwhile)


def hopeless_segments(values: Floats, df: Floats, options: Options) -> NDArray[np.bool_]:
    """Where a criterion has been well above its best for a tenth of `alphas`, and still rises."""
    best, stretch = np.minimum.accumulate(values), ceil(options.alphas / 10)
    is_hopeless = np.zeros(len(values), bool)
    margin = np.maximum(HOPELESS, HOPELESS_PER_DF * df[stretch:])
    is_behind = (best[stretch:] == best[:-stretch]) & (values[stretch:] > best[stretch:] + margin)
    is_hopeless[stretch:] = is_behind & (values[stretch:] >= values[:-stretch])
    return is_hopeless
