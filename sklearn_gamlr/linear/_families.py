"""The likelihoods, by name."""

from .._solver.family import Binomial, Family, Gaussian, Poisson
from .._solver.multinomial import Multinomial

REGRESSIONS = ("gaussian", "poisson")
CLASSIFICATIONS = ("binomial", "multinomial")
FAMILIES = REGRESSIONS + CLASSIFICATIONS

_SINGLE = {"gaussian": Gaussian(), "binomial": Binomial(), "poisson": Poisson()}


def get_family(name: str, n_outputs: int = 1) -> Family:
    return Multinomial(n_outputs) if name == "multinomial" else _SINGLE[name]
