"""How much the rows tell: the sample size that the criteria should believe."""

from typing import NamedTuple

import numpy as np

from ._census import Census
from ._copies import Repeats, are_survey_weights, judge_repeats
from ._events import Events
from ._options import Options, is_auto
from ._weights import Weights


class Sample(NamedTuple):
    size: float
    total: float  # the deviance is its weighted mean times this; `size`, except with exposures
    is_ambiguous: bool = False  # whether whole weights could as well be counts as not
    are_counts: bool = False  # whether a row stands for as many as its weight
    repeats: Repeats = Repeats()
    least_dispersion: float = 0.0
    inflation: float = 1.0  # by how much copies would have multiplied `size` and `total`
    has_exposures: bool = False  # whether y is a rate, and its weight the exposure

    @property
    def is_table(self) -> bool:
        """Whether a row stands for several draws, which folds must split."""
        return self.are_counts and self.repeats.has_draws

    def dispersion_floor(self, mean: float) -> float:
        """For a Poisson y with this mean. A perfect fit's deviance is only rounding error."""
        return max(self.least_dispersion, 1e-12 * mean * self.total / self.size)

    def pearson_floor(self, mean: float) -> float:
        """The same floor, for Pearson's statistic as a mean over the weights."""
        return self.dispersion_floor(mean) * self.size / self.total


def weigh_sample(
    weights: Weights, census: Census | None, events: Events | None, n_columns: int, options: Options
) -> Sample:
    """Without a `census` no row repeats. Only a Poisson y has `events`."""
    if events is None and options.weight_type == "exposure":
        raise ValueError('weight_type="exposure" is for the Poisson family.')
    are_counts = weights.are_counts
    repeats = _repeats(census, are_counts, n_columns, options)
    if events is not None and _has_exposures(events, repeats, options):
        repeats = _repeats(census, False, n_columns, options)
        inflation, least = repeats.inflation, events.least_dispersion(True)
        size, total = events.n_rows / inflation, events.weight / inflation
        return Sample(size, total, False, False, repeats, least, inflation, True)
    inflation, is_guess = 1.0, are_counts and options.weight_type == "auto" and repeats.has_draws
    if is_guess and census is not None and are_survey_weights(census):
        repeats, are_counts = _repeats(census, False, n_columns, options), False
        inflation = weights.typical_count
    if not weights.is_ambiguous:
        inflation *= repeats.inflation * _sampling_error(weights, census, repeats)
    size = weights.sample_size() / inflation
    least = 0.0 if events is None else events.least_dispersion(False)
    return Sample(size, size, weights.is_ambiguous, are_counts, repeats, least, inflation)


def _repeats(census: Census | None, are_counts: bool, n_columns: int, options: Options) -> Repeats:
    if census is None:
        return Repeats()
    repeats = judge_repeats(census, are_counts, n_columns)
    # The user has said that every row counts. Copies must still share a fold.
    return repeats._replace(inflation=1.0) if options.weight_type == "counts" else repeats


def _has_exposures(events: Events, repeats: Repeats, options: Options) -> bool:
    """Whether y is a rate, which varies less the more weight it has. Each row is then one draw."""
    if options.weight_type == "exposure":
        return True
    if options.weight_type == "counts":
        is_frequency_table = events.are_whole() and repeats.copies < np.inf
        return is_auto(options.dispersion) and not is_frequency_table
    return options.weight_type == "auto" and not events.are_counts()


def _sampling_error(weights: Weights, census: Census | None, repeats: Repeats) -> float:
    """How much heavier all the rows' counts are than those in the census, if it is a sample."""
    is_estimate = repeats.copies == np.inf and repeats.inflation > 1
    if census is None or not (census.level and is_estimate) or not weights.are_counts:
        return 1.0
    _, total, squares = census.sums.sum(axis=1)
    return float(weights.typical_count * total / squares)
