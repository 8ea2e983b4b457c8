"""Take the fixed effects and the controls out of y and the treatments' terms."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from scipy.linalg.lapack import dpstrf
from sklearn.base import is_classifier

from .._inputs import Floats
from ..linear._classifier import GammaLassoClassifier
from ..linear._splits import Split
from ._absorb import VANISHED, Absorber
from ._backfit import backfit
from ._controls import Controls
from ._extrapolation import temper_extrapolation
from ._nuisance import Nuisance, cross_fit, is_linear
from ._study import Study, effect_names

# A term with less than this share of its variance left is explained fully.
LEAST_SHARE = 1e-6
# A classifier or a flexible learner that leaves less than this share has found the rule by which
# the treatment was given, and what it leaves is no experiment.
SEPARATED = 0.1


class Treatment(NamedTuple):
    name: str  # starts a message
    values: Floats
    term_names: list[str]


class Targets(NamedTuple):
    raw: Floats
    within: Floats  # less the fixed effects
    names: list[str]


class Terms(NamedTuple):
    """One treatment's targets, and what maps slopes on them to the effects that are reported."""

    raw: Floats
    within: Floats
    names: list[str]
    to_terms: Floats
    is_reference: NDArray[np.bool_]


class Residuals(NamedTuple):
    y: Floats
    terms: Floats  # each treatment's own, and then the parts of its terms that differ from that
    to_terms: Floats  # maps slopes on those to the terms' effects; zero for a term that has none
    is_reference: NDArray[np.bool_]  # terms held at zero, because their treatment is absorbed
    mains: list[int]  # the treatments' own columns
    outcome_r2: float
    treatment_r2: Floats
    is_replaced: bool  # whether default learners stood in for the user's


@dataclass
class PartialOut:
    study: Study
    absorber: Absorber | None
    splits: list[Split]
    models: tuple[Any, Any]  # the outcome's and the treatment's
    n_jobs: int | None
    basis: Floats | None  # of the effect modifiers
    n_main: int  # how many of its columns add up to one

    def residuals(self, treatments: list[Treatment], controls: Controls) -> Residuals:
        """For treatments that are estimated together."""
        y = self.study.y[:, np.newaxis]
        terms = [self._terms(treatment) for treatment in treatments]
        targets = Targets(
            np.vstack([y.T, *(each.raw.T for each in terms)]).T,
            np.vstack([self._within(y).T, *(each.within.T for each in terms)]).T,
            names := ["y", *(name for each in terms for name in each.names)],
        )
        before = self._variances(targets.within)
        self._require_independent(targets.within[:, 1:], names[1:])

        models, is_replaced = self._learners(treatments)
        left = self._cross_fit(models, controls, targets)
        shares = self._shares(left, before)
        is_flexible = not is_linear(models[1]) or _is_classifier(models[1])
        if is_flexible and shares[1:].min() < self._least_share(models[1], treatments):
            left = self._cross_fit(_linear(models), controls, targets)
            shares, is_replaced = self._shares(left, before), True
        if shares[1:].min() < LEAST_SHARE:
            raise ValueError(
                f"{names[1 + shares[1:].argmin()]} is explained fully by the controls: it is a "
                "linear function of them, so its effect cannot be told from theirs."
            )
        if all(model is None for model in self.models) and controls.active:
            left = temper_extrapolation(targets.within, left, self.study)
        to_terms, r2 = block_diag(*(each.to_terms for each in terms)), 1 - shares
        mains = np.cumsum([0, *(len(each.names) for each in terms[:-1])]).tolist()
        is_reference = np.concatenate([each.is_reference for each in terms])
        return Residuals(
            left[:, 0],
            left[:, 1:],
            to_terms,
            is_reference,
            mains,
            r2[0],
            r2[1:][mains],
            is_replaced,
        )

    def _terms(self, treatment: Treatment) -> Terms:
        """The treatment, and its products with the modifiers less their projections on it.

        One product holds only a sliver of the confounding, which a lasso would miss. This way the
        treatment's own model takes all of it.
        """
        values, weight = treatment.values, self.study.weight
        if not np.ptp(values):
            raise ValueError(f"{treatment.name} is constant, so it has no effect to estimate.")
        raw = values[:, np.newaxis]
        if self.basis is not None:
            raw = (raw - np.average(values, weights=weight)) * self.basis
        terms = self._within(raw)
        is_varying = np.asarray(terms.any(axis=0))
        is_reference = self._references(values, is_varying)
        varying = np.flatnonzero(is_varying & ~is_reference)
        if not len(varying) or (varying[0] >= self.n_main and not is_reference.any()):
            cause = "the controls"
            if self.study.effects:
                cause += f" and the fixed effects of {effect_names(self.study.effects)}"
            raise ValueError(
                f"{treatment.name} is explained fully by {cause}, so its effect cannot be told "
                "from theirs."
            )
        to_terms = np.eye(terms.shape[1])[:, varying]
        to_terms[varying[varying < self.n_main], 0] = 1
        if len(varying) > 1:
            main = terms @ to_terms[:, 0]
            slopes = (weight * main) @ terms[:, varying[1:]] / (weight @ main**2 or 1)
            to_terms[:, 1:] -= np.outer(to_terms[:, 0], slopes)
        names = [f"The term {treatment.term_names[j]!r}" for j in varying[1:]]
        if self.basis is not None:
            sizes = weight @ terms[:, varying] ** 2
            raw, terms = raw @ to_terms, terms @ to_terms
            terms[:, weight @ terms**2 < VANISHED * sizes] = 0
        return Terms(raw, terms, [treatment.name, *names], to_terms, is_reference)

    def _references(self, values: Floats, is_varying: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """If the fixed effects absorb a treatment, only differences in its effect can be told."""
        is_reference = np.zeros(len(is_varying), bool)
        if self.basis is None or self._within(values[:, np.newaxis]).any():
            return is_reference
        if is_varying[: self.n_main].any():
            is_reference[is_varying.argmax()] = True
        else:
            is_reference[: self.n_main] = True
        return is_reference

    def _require_independent(self, terms: Floats, names: list[str]) -> None:
        if terms.shape[1] == 1:
            return
        gram = np.atleast_2d(np.cov(terms.T, aweights=self.study.weight))
        scale = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
        _, order, rank, _ = dpstrf(gram / np.outer(scale, scale), tol=LEAST_SHARE**2)
        if rank < len(names):
            raise ValueError(
                f"{names[order[rank] - 1]} is a linear function of the other terms, so their "
                "effects cannot be told apart. Use fewer effect_modifiers."
            )

    def _learners(self, treatments: list[Treatment]) -> tuple[tuple[Any, Any], bool]:
        """A classifier needs two values, which fixed effects and modifiers do not leave."""
        outcome_model, treatment_model = models = self.models
        if self.absorber is not None or self.basis is not None:
            if _is_classifier(outcome_model):
                return (None, treatment_model if _is_regression(treatment_model) else None), True
            return (_linear(models), True) if _is_classifier(treatment_model) else (models, False)
        if treatment_model is None and not is_linear(outcome_model) and _are_binary(treatments):
            # A line would leave the curve in the treatment that the other model takes out of y.
            return (outcome_model, GammaLassoClassifier()), False
        return models, False

    def _least_share(self, model: Any, treatments: list[Treatment]) -> float:
        return SEPARATED if _is_classifier(model) or _are_binary(treatments) else LEAST_SHARE

    def _cross_fit(self, models: tuple[Any, Any], controls: Controls, targets: Targets) -> Floats:
        if self.absorber is not None and not controls.active:
            return targets.within
        study, nuisances, seen = self.study, [], {}
        weights = study.weight if study.is_weighted else None
        weight_type = "counts" if study.are_counts else "relative"
        clusters = study.clusters[0] if study.clusters else None
        for j, name in enumerate(targets.names):
            model = models[min(j, 1)]
            is_default = model is None or model is not self.models[min(j, 1)]
            kind = None if is_default else is_linear(model)
            if kind not in seen:
                seen[kind] = controls.numbers if kind is None else controls.for_learner(kind)
            nuisances.append(
                Nuisance(
                    model, seen[kind], targets.within[:, j], name, weights, weight_type, clusters
                )
            )
        if self.absorber is None or all(map(is_linear, models)):
            return cross_fit(nuisances, self.splits, self.n_jobs)
        return backfit(nuisances, targets.raw, controls, self.absorber, self.splits, self.n_jobs)

    def _within(self, columns: Floats) -> Floats:
        return columns if self.absorber is None else self.absorber.absorb(columns)

    def _variances(self, columns: Floats) -> Floats:
        weight = self.study.weight
        columns = columns - columns[0]
        return weight @ (columns - weight @ columns / weight.sum()) ** 2

    def _shares(self, left: Floats, before: Floats) -> Floats:
        after = self.study.weight @ left**2
        return np.divide(after, before, out=np.ones(len(after)), where=before > 0)


def _is_classifier(model: Any) -> bool:
    return model is not None and is_classifier(model)


def _is_regression(model: Any) -> bool:
    return is_linear(model) and not _is_classifier(model)


def _linear(models: tuple[Any, Any]) -> tuple[Any, Any]:
    """Both must be linear, or the outcome's would take the effect for the controls' doing."""
    return models[0] if _is_regression(models[0]) else None, None


def _are_binary(treatments: list[Treatment]) -> bool:
    return all(len(np.unique(each.values)) == 2 for each in treatments)
