"""Check one block of users' data, and make a problem in memory of it."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from ..._columns import Names
from ..._inputs import require_finite
from .._arrays import ArrayProblem, as_design_matrix, as_quantities, whole_offset
from .._census import Census, take_census
from .._classes import class_codes
from .._events import Events
from .._options import Options
from .._problem import Problem, locate_offset
from .._sample import Sample, weigh_sample
from .._weights import Weights
from .block import Block
from .dask_blocks import Blocks


@dataclass(kw_only=True)
class Part(ArrayProblem):
    block: Block
    cells: Any = None  # in cross-validation, each row's, or its shares of them

    def census(self, most: int) -> Census:
        return take_census(self.X, self.y, self.offset, self.block.weights(), most)


Job = Callable[[Part], Any]


@dataclass
class Reader:
    """`facts` are the whole data's, as `Problem` takes them. `factors` weight each class."""

    facts: dict[str, Any]
    factors: Any = None
    deal: Job | None = None  # gives the rows their cells

    @classmethod
    def begin(
        cls, n_columns: int, names: Names, family: str, options: Options, has_offset: bool
    ) -> Self:
        """With what is known before any row is read."""
        return cls(
            {
                "n_columns": n_columns,
                "names": names,
                "family": family,
                "classes": None,
                "sample": Sample(np.nan, np.nan),
                "offset_position": locate_offset(options, n_columns, names, 0),
                "needs_offset": has_offset,
            }
        )

    def weigh(
        self, weights: Weights, census: Census, events: Events | None, options: Options
    ) -> None:
        """Note the whole data's sample."""
        n_columns = self.facts["n_columns"]
        self.facts["sample"] = weigh_sample(weights, census, events, n_columns, options)

    def read(self, block: Block) -> Part:
        X, facts = as_design_matrix(block.X), self.facts
        if X.shape[1] != facts["n_columns"]:
            raise ValueError(f"X has {X.shape[1]} columns here, not {facts['n_columns']}.")
        weight = given = block.weights()
        classes = facts["classes"]
        if classes is None:
            y = as_quantities(block.vectors.get("y"), len(weight), facts["family"])
        else:
            codes = class_codes(block.labels(), classes)
            y, weight = codes.astype(np.float64), weight * self.factors[codes]
        n_classes, offset = 0 if classes is None else len(classes), block.vectors.get("offset")
        offset = whole_offset(X, facts["names"], offset, facts["offset_position"], n_classes)
        if not weight.all():
            require_finite(X, facts["names"])  # Rows of no weight may be skipped.
        part = Part(X=X, y=y, weight=weight, offset=offset, counts=given, block=block, **facts)
        part.cells = self.deal and self.deal(part)
        return part


@dataclass
class Source:
    blocks: Blocks
    reader: Reader

    def total(self, job: Job) -> Any:
        """In one pass, add up the job's results."""
        read = self.reader.read
        return self.blocks.total(lambda block: job(read(block)))


def facts_of(problem: Problem) -> dict[str, Any]:
    return {field.name: getattr(problem, field.name) for field in fields(Problem)}
