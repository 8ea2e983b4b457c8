"""How public names present themselves."""

from typing import TypeVar

T = TypeVar("T")


def public(definition: T) -> T:
    """Make pickles name `sklearn_gamlr.<Name>`, so that private modules are free to move."""
    definition.__module__ = "sklearn_gamlr"
    return definition
