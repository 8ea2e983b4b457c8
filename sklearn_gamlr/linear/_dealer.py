"""The safeguard's folds, which go by what a row holds.

So they do not depend on the rows' order, storage or units, and copies share a fold.
"""

from dataclasses import dataclass

import numpy as np

from .._inputs import Floats
from ._arrays import ArrayProblem
from ._census import number_records
from ._copies import share_draws
from ._leverage import Columns
from ._predict import product

N_FOLDS = 5
# Rows this many standard deviations apart fall in unrelated folds. Rounding error is far less.
GRAIN = 1e-3


@dataclass
class Dealer:
    """A row's place is a random projection of its standardized values."""

    direction: Floats
    origin: float
    y_unit: float

    @classmethod
    def of(cls, columns: Columns, n_columns: int, y_origin: float, y_unit: float) -> "Dealer":
        direction = np.random.default_rng(0).uniform(1, 2, n_columns)
        unit = np.zeros(n_columns)
        unit[columns.positions] = 1 / columns.sd
        origin = columns.mean @ (direction * unit)[columns.positions] + y_origin / y_unit
        return cls(direction * unit, float(origin), y_unit)

    def shares(self, part: ArrayProblem, seed: int = 0) -> Floats:
        """How much of each row's weight, in the rows, each fold holds out."""
        place = (self._project(part) / GRAIN) % 1
        if not part.sample.repeats.has_draws:
            return np.eye(N_FOLDS)[(place * N_FOLDS).astype(np.intp) % N_FOLDS]
        # Equal rows are separate draws here, as in a frequency table. Each falls on its own.
        records = number_records(part.X, part.y, part.offset)
        counts = part.counts if part.sample.are_counts else part.weight > 0
        draws = np.bincount(records, counts) / part.sample.repeats.copies
        firsts = np.unique(records, return_index=True)[1]
        order, shares = np.lexsort((part.y[firsts], place[firsts])), np.empty((len(draws), N_FOLDS))
        shares[order] = share_draws(draws[order], N_FOLDS, np.random.default_rng(seed))
        return shares[records]

    def _project(self, part: ArrayProblem) -> Floats:
        place = product(part.X, self.direction, part.names, "the safeguard") - self.origin
        if part.family == "gaussian":
            return place + part.y_less_offset() / self.y_unit
        if part.offset is not None:
            place += part.offset.reshape(len(place), -1) @ np.sqrt(2 + np.arange(part.n_outputs))
        # Classes are left out, so that their names do not matter.
        return place + part.y / self.y_unit if part.classes is None else place
