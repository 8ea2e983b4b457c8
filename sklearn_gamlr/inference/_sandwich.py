"""Regress residuals on residuals, with robust and clustered standard errors."""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import eigh

from .._inputs import Floats
from ..linear._splits import Split
from ..preprocessing._factor import rank
from ._absorb import Absorber, Codes, is_nested, n_levels
from ._study import Study

# Clusters that nobody asked for serve at most this many terms each.
MOST_TERMS = 0.5


class Sandwich:
    """Without fixed effects or a second way of clustering, this is the DoubleML package's.

    With them it is pyfixest's: corrected for the degrees of freedom, and with t intervals.
    """

    def __init__(self, study: Study, absorber: Absorber | None, splits: list[Split]) -> None:
        self.study, self.absorber = study, absorber
        self.is_corrected = absorber is not None or len(study.clusters) > 1
        self.balance: Floats | float = 1.0
        if study.clusters and not self.is_corrected:
            self.balance = _balance(study.clusters[0], splits)

    def regress(self, y: Floats, terms: Floats) -> tuple[Floats, Floats]:
        """The slopes through the origin, and each row's influence on them."""
        weight = self.study.weight * self.balance
        weighted = terms.T * weight
        scale = np.sqrt(np.einsum("ji,ij->j", weighted, terms))
        scales = np.outer(scale, scale)
        bread = np.linalg.inv(weighted @ terms / scales) / scales
        slopes = bread @ (weighted @ y)
        return slopes, (bread @ weighted * ((y - terms @ slopes) / np.sqrt(self.balance))).T

    def covariance(self, influence: Floats, n_slopes: int) -> Floats:
        study = self.study
        if not study.clusters:
            return self._robust(influence, n_slopes)
        clustered = self._clustered(influence, n_slopes)
        if study.implied_cluster is None:
            return clustered
        # Nobody asked for these clusters. Their errors are too small if few of them are treated.
        robust = self._robust(influence, n_slopes)
        crowding = (len(robust) - 1) / n_levels(study.clusters[0])
        if crowding > MOST_TERMS:
            return robust
        # Among many terms, chance alone takes the ratio down to Marchenko and Pastur's edge.
        return _blend(clustered, robust, least_ratio=(1 - np.sqrt(crowding)) ** 2)

    def degrees_of_freedom(self, n_slopes: int) -> float:
        if not self.is_corrected:
            return np.inf
        if self.study.clusters:
            return n_levels(self.study.clusters[-1]) - 1.0
        return self._spare(n_slopes + self._n_effects([]))

    def _robust(self, influence: Floats, n_slopes: int) -> Floats:
        study = self.study
        # A row that counts k draws holds the influence of all k.
        meat = (influence.T / study.weight if study.are_counts else influence.T) @ influence
        if not self.is_corrected:
            return meat
        return meat * study.size / self._spare(n_slopes + self._n_effects([]))

    def _clustered(self, influence: Floats, n_slopes: int) -> Floats:
        ways = self.study.clusters
        meat = sum((_meat(influence, codes) for codes in ways[1:]), _meat(influence, ways[0]))
        if len(ways) == 2:
            # Cameron, Gelbach and Miller's difference. Where it is no covariance, the sum is safe.
            cells = rank(ways[0].astype(np.int64) * n_levels(ways[1]) + ways[1])[0]
            difference = meat - _meat(influence, cells.astype(np.intp, copy=False))
            meat = _blend(difference, meat, least_ratio=0)
        if not self.is_corrected:
            return meat
        count, spare = n_levels(ways[-1]), self._spare(n_slopes + self._n_effects(ways))
        return meat * count / (count - 1) * (self.study.size - 1) / spare

    def _n_effects(self, clusters: list[Codes]) -> int:
        """Effects that lie within a cluster take nothing from its sum, and do not count."""
        if self.absorber is None:
            return 1
        nested = [
            n_levels(codes) - 1
            for codes in self.absorber.factors
            if any(is_nested(codes, way) for way in clusters)
        ]
        return max(self.absorber.rank - sum(nested), 1)

    def _spare(self, n_used: int) -> float:
        if self.study.size <= n_used:
            raise ValueError(
                f"The effects take all {self.study.size:g} rows, and leave none for a standard "
                "error. Use fewer or coarser fixed effects."
            )
        return self.study.size - n_used


def _blend(first: Floats, second: Floats, least_ratio: float) -> Floats:
    """The first covariance, but the second in directions where their ratio is under the least.

    Whole directions are exchanged, so that contrasts of the effects stay right too.
    """
    scale = np.sqrt(np.where(second.diagonal() > 0, second.diagonal(), 1))
    scales = np.outer(scale, scale)
    ratios, directions = eigh(first / scales, second / scales + 1e-12 * np.eye(len(scale)))
    directions = second / scales @ directions
    return (
        first + (directions * np.where(ratios < least_ratio, 1 - ratios, 0)) @ directions.T * scales
    )


def _meat(influence: Floats, codes: Codes) -> Floats:
    sums = sp.csc_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1))) @ influence
    return sums.T @ sums


def _balance(clusters: Codes, splits: list[Split]) -> Floats:
    """Factors that give each fold the same say, whatever its number of clusters."""
    factors, even = np.empty(len(clusters)), n_levels(clusters) / len(splits)
    for _, test in splits:
        factors[test] = even / np.count_nonzero(np.bincount(clusters[test]))
    return factors
