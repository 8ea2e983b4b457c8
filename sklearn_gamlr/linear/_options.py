"""The parameters that every path model shares, validated in one place."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from math import inf
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn import get_config

CRITERIA = ("aicc", "aic", "bic")


@dataclass(kw_only=True)
class Options:
    """Checked parameters. Those that name columns are checked against X later."""

    gamma: Any
    gamma_units: str
    alphas: Any
    min_alpha_ratio: Any
    free: Any
    penalty_factor: Any
    standardize: bool
    fit_intercept: bool
    l1_ratio: float
    positive: bool
    offset_column: Any
    weight_type: str
    tol: float
    max_iter: int
    verbose: bool
    criterion: str = "aicc"
    alpha: float | None = None
    dispersion: Any = "auto"
    safeguard: bool = False

    def __post_init__(self) -> None:
        require_choice("criterion", self.criterion, CRITERIA)
        require_choice("weight_type", self.weight_type, ("auto", "counts", "relative", "exposure"))
        require_choice("gamma_units", self.gamma_units, ("standardized", "raw"))
        for name in ("standardize", "fit_intercept", "positive", "safeguard"):
            require_flag(name, getattr(self, name))
        if not isinstance(self.verbose, int | np.bool_ | np.integer):
            raise invalid("verbose", "True or False", self.verbose)
        if not is_count(self.max_iter):
            raise invalid("max_iter", "a whole number of at least 1", self.max_iter)
        self.gammas = _gammas(self.gamma)
        self._number("l1_ratio", "a number from 0 to 1", lambda x: 0 <= x <= 1)
        if self.l1_ratio < 1 and any(self.gammas):
            raise ValueError(
                f"l1_ratio={self.l1_ratio} cannot be combined with gamma={self.gamma!r}. "
                "Set l1_ratio=1 for the gamma lasso, or gamma=0 for the elastic net."
            )
        self._number("tol", "a number above 0 and below 1", lambda x: 0 < x < 1)
        if self.alpha is not None:
            self._number("alpha", "None or a finite number of at least 0", lambda x: 0 <= x < inf)
        if not is_auto(self.min_alpha_ratio):
            wanted = "'auto' or a number above 0 and below 1"
            self._number("min_alpha_ratio", wanted, lambda x: 0 < x < 1)
        if not is_auto(self.dispersion):
            self._number("dispersion", "'auto' or a finite number above 0", lambda x: 0 < x < inf)
        self.alphas = int(self.alphas) if is_count(self.alphas) else _falling(self.alphas)
        self.memory = get_config()["working_memory"] * 2**20

    @classmethod
    def of(cls, estimator: Any) -> Self:
        state = vars(estimator)
        return cls(**{name: state[name] for name in cls.__annotations__ if name in state})

    @property
    def is_open_ended(self) -> bool:
        """Whether the path finds its own end."""
        return isinstance(self.alphas, int) and is_auto(self.min_alpha_ratio) and self.alpha is None

    def _number(self, name: str, wanted: str, is_valid: Callable[[float], bool]) -> None:
        setattr(self, name, as_number(name, getattr(self, name), wanted, is_valid))


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def require_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise invalid(name, f"one of {', '.join(map(repr, choices))}", value)


def require_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise invalid(name, "True or False", value)


def as_number(name: str, value: Any, wanted: str, is_valid: Callable[[float], bool]) -> float:
    is_number = isinstance(value, (float, Real)) and not isinstance(value, bool)
    if not (is_number and is_valid(float(value))):
        raise invalid(name, wanted, value)
    return float(value)


def is_count(value: Any, least: int = 1) -> bool:
    is_whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    return bool(is_whole and value >= least)


def _gammas(gamma: Any) -> list[float]:
    """Sorted, so that ties go to the smallest."""
    array = np.asarray(gamma)
    if not (array.ndim <= 1 and array.size and array.dtype.kind in "iuf" and array.min() >= 0):
        raise invalid("gamma", "a number of at least 0, inf, or a list of those", gamma)
    return sorted(set(map(float, array.flat)))


def _falling(alphas: Any) -> Any:
    array = np.asarray(alphas)
    is_numeric = array.ndim == 1 and array.size and array.dtype.kind in "iuf"
    if not (is_numeric and np.isfinite(array).all() and array.min() >= 0):
        wanted = "a count of at least 1, or a list of finite numbers of at least 0"
        raise invalid("alphas", wanted, alphas)
    return -np.sort(-array.astype(np.float64))


def invalid(name: str, wanted: str, value: Any) -> ValueError:
    return ValueError(f"The {name!r} parameter must be {wanted}. Got {value!r} instead.")
