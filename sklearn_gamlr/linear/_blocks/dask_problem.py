"""The problem of a fit on Dask collections."""

from typing import Any

import numpy as np

from ..._columns import names_of
from .._classes import class_factors, require_several
from .._families import CLASSIFICATIONS
from .._options import Options
from .._problem import Problem, locate_offset, require_classes_for, settle_family
from .block import Block
from .block_problem import BlockProblem
from .dask_blocks import Blocks, dask_width
from .moment_problem import MomentProblem, summarize
from .moments import Moments, require_room
from .reader import Reader, Source
from .tally import Tally, require_weight, tally, weight_facts


def open_source(X: Any, family: str, options: Options, class_weight: Any, **vectors: Any) -> Source:
    """Outside the Gaussian family, this takes a pass for the weights and the classes."""
    require_classes_for(class_weight, family)
    has_offset = vectors["offset"] is not None
    reader = Reader.begin(dask_width(X), names_of(X), family, options, has_offset)
    if family == "gaussian":
        require_room(reader.facts["n_columns"], 1, options.memory)
    source = Source(Blocks(X, **vectors), reader)
    if family in CLASSIFICATIONS:
        _learn_classes(reader, source.blocks.total(_tally_classes), options, class_weight)
    elif family != "gaussian":
        found = source.blocks.total(tally)
        reader.facts |= weight_facts(require_weight(found).weights(options.weight_type))
    return source


def dask_problem(source: Source, options: Options) -> Problem:
    if source.reader.facts["family"] != "gaussian":
        return block_problem(source, options)
    return moment_problem(source, options, *source.total(summarize))


def block_problem(source: Source, options: Options) -> BlockProblem:
    return BlockProblem(total=source.total, memory=options.memory, **source.reader.facts)


def moment_problem(
    source: Source, options: Options, found: Tally | None, moments: Moments
) -> MomentProblem:
    source.reader.facts |= weight_facts(require_weight(found).weights(options.weight_type))
    rows = block_problem(source, options)
    return MomentProblem(moments=moments, rows=rows, **source.reader.facts)


def _tally_classes(block: Block) -> Tally | None:
    return tally(block, block.labels())


def _learn_classes(
    reader: Reader, found: Tally | None, options: Options, class_weight: Any
) -> None:
    found, facts = require_weight(found), reader.facts
    classes, n_columns = found.labels, facts["n_columns"]
    require_several(classes)
    locate_offset(options, n_columns, facts["names"], len(classes))
    weights, reader.factors = found.weights(options.weight_type), np.ones(len(classes))
    if class_weight is not None:
        reader.factors = class_factors(class_weight, classes, found.totals)
        weights.multiply(reader.factors)
    family = settle_family(facts["family"], len(classes), (1, n_columns))
    facts |= {"family": family, "classes": classes} | weight_facts(weights)
