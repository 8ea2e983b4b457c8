"""Regress residuals on residuals, with robust and clustered standard errors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag, eigh

from .._inputs import Floats
from ..linear._splits import Split
from ._absorb import Absorber, Codes, cross_codes, indicators, is_nested, n_levels
from ._placebo import missed_variance
from ._study import Study

# Clusters that nobody asked for serve at most this many terms each.
MOST_TERMS = 0.5


class Regression(NamedTuple):
    effects: Floats
    loadings: Floats  # effects x rows, which gives the effects from y
    errors: Floats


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

    def regress(self, y: Floats, terms: Floats, to_effects: Floats) -> Regression:
        """Slopes through the origin, which `to_effects` maps to the effects."""
        weight = self.study.weight * self.balance
        weighted = terms.T * weight
        scale = np.sqrt(np.einsum("ji,ij->j", weighted, terms))
        scales = np.outer(scale, scale)
        bread = np.linalg.inv(weighted @ terms / scales) / scales
        slopes = bread @ (weighted @ y)
        errors = (y - terms @ slopes) / np.sqrt(self.balance)
        return Regression(to_effects @ slopes, to_effects @ bread @ weighted, errors)

    def covariance(self, fits: list[Regression], n_slopes: int) -> tuple[Floats, NDArray[np.bool_]]:
        """The effects' covariance, and which have none because one cluster decides them."""
        study, influence = self.study, np.vstack([fit.loadings * fit.errors for fit in fits]).T
        is_unknown = np.zeros(influence.shape[1], bool)
        if not study.clusters:
            return self._robust(influence, n_slopes), is_unknown
        clustered = self._clustered(influence)
        for way in study.clusters:
            missed = [missed_variance(fit.loadings, fit.errors, way, study) for fit in fits]
            clustered += block_diag(*(each.covariance for each in missed))
            is_unknown |= np.concatenate([each.is_unknown for each in missed])
        clustered *= self._correction(n_slopes)
        if study.implied_cluster is None:
            return clustered, is_unknown
        return self._at_least_robust(clustered, influence, n_slopes), np.zeros_like(is_unknown)

    def _at_least_robust(self, clustered: Floats, influence: Floats, n_slopes: int) -> Floats:
        """For clusters that nobody asked for, whose errors are too small if few are treated."""
        robust = self._robust(influence, n_slopes)
        crowding = (len(robust) - 1) / n_levels(self.study.clusters[0])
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

    def _clustered(self, influence: Floats) -> Floats:
        ways = self.study.clusters
        meat = sum((_meat(influence, codes) for codes in ways[1:]), _meat(influence, ways[0]))
        if len(ways) == 2:
            # Cameron, Gelbach and Miller's difference. Where it is no covariance, the sum is safe.
            difference = meat - _meat(influence, cross_codes(*ways))
            meat = _blend(difference, meat, least_ratio=0)
        return meat

    def _correction(self, n_slopes: int) -> float:
        if not self.is_corrected:
            return 1.0
        ways = self.study.clusters
        count, spare = n_levels(ways[-1]), self._spare(n_slopes + self._n_effects(ways))
        return count / (count - 1) * (self.study.size - 1) / spare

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
    sums = indicators([codes], np.ones(len(codes))) @ influence
    return sums.T @ sums


def _balance(clusters: Codes, splits: list[Split]) -> Floats:
    """Factors that give each fold the same say, whatever its number of clusters."""
    factors, even = np.empty(len(clusters)), n_levels(clusters) / len(splits)
    for _, test in splits:
        factors[test] = even / np.count_nonzero(np.bincount(clusters[test]))
    return factors
