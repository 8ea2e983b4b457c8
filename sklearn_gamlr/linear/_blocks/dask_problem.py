"""The problem of a fit on Dask collections."""

from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np

from ..._columns import names_of
from ..._frames import in_class_order
from .._census import Census
from .._classes import class_factors, require_several
from .._events import Events, count_events
from .._families import CLASSIFICATIONS
from .._leverage import Range
from .._options import Options
from .._problem import Problem, locate_offset, require_classes_for, settle_family
from .._weights import Weights
from .block import Block
from .block_problem import BlockProblem
from .dask_blocks import Blocks, dask_width
from .moment_problem import MomentProblem, summarize
from .moments import Moments, require_room
from .reader import Part, Reader, Source
from .tally import Tally, require_weight, tally

MOST_RECORDS = 2**13  # in the census, which each block sends


def open_source(X: Any, family: str, options: Options, class_weight: Any, **vectors: Any) -> Source:
    """Outside the Gaussian family, this takes a pass for the sample, and one for any classes."""
    require_classes_for(class_weight, family)
    has_offset = vectors["offset"] is not None
    reader = Reader.begin(dask_width(X), names_of(X), family, options, has_offset)
    if family == "gaussian":
        require_room(reader.facts["n_columns"], 1, options.memory)
    source = Source(Blocks(X, **vectors), reader)
    if family in CLASSIFICATIONS:
        weights = _learn_classes(reader, source.blocks.total(_tally_classes), options, class_weight)
        offset = in_class_order(vectors["offset"], reader.facts["classes"], "offset")
        if offset is not vectors["offset"]:
            source.blocks.attach(offset=offset)
        reader.weigh(weights, source.total(methodcaller("census", MOST_RECORDS)), None, options)
    elif family != "gaussian":
        found, census, events = source.total(_survey_counts)
        reader.weigh(require_weight(found).weights(options.weight_type), census, events, options)
    return source


def dask_problem(source: Source, options: Options) -> Problem:
    if source.reader.facts["family"] != "gaussian":
        return block_problem(source, options)
    return moment_problem(source, options, *source.total(partial(summarize, MOST_RECORDS)))


def block_problem(source: Source, options: Options) -> BlockProblem:
    return BlockProblem(total=source.total, memory=options.memory, **source.reader.facts)


def moment_problem(
    source: Source,
    options: Options,
    found: Tally | None,
    census: Census,
    moments: Moments,
    ranges: Range | None = None,
) -> MomentProblem:
    source.reader.weigh(require_weight(found).weights(options.weight_type), census, None, options)
    rows = block_problem(source, options)
    return MomentProblem(moments=moments, rows=rows, ranges=ranges, **source.reader.facts)


def _survey_counts(part: Part) -> tuple[Tally | None, Census, Events]:
    return tally(part.block), part.census(MOST_RECORDS), count_events(part.y, part.weight)


def _tally_classes(block: Block) -> Tally | None:
    return tally(block, block.labels())


def _learn_classes(
    reader: Reader, found: Tally | None, options: Options, class_weight: Any
) -> Weights:
    found, facts = require_weight(found), reader.facts
    classes, n_columns = found.labels, facts["n_columns"]
    require_several(classes)
    locate_offset(options, n_columns, facts["names"], len(classes))
    weights, reader.factors = found.weights(options.weight_type), np.ones(len(classes))
    if class_weight is not None:
        reader.factors = class_factors(class_weight, classes, found.totals)
        weights.multiply(reader.factors)
    family = settle_family(facts["family"], len(classes), (1, n_columns))
    facts |= {"family": family, "classes": classes}
    return weights
