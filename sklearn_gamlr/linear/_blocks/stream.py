"""The state of `partial_fit`. It is plain arrays and numbers, of a size that X's width sets."""

from functools import partial
from typing import Any

import numpy as np

from ..._columns import names_of
from ..._filled import require_observed_offset
from .._arrays import as_design_matrix
from .._census import Census
from .._leverage import Range, are_dummies
from .._options import Options
from .._predict import require_width
from .block import Block
from .dask_blocks import Blocks, NoRowsError, dask_width, is_dask
from .moment_problem import MomentProblem, summarize
from .moments import Moments, require_room
from .reader import Reader, Source
from .tally import Tally

State = dict[str, dict[str, Any]]

MOST_RECORDS = 512  # in the census, which is stored with the model


def add_chunk(
    model: Any, options: Options, X: Any, **vectors: Any
) -> tuple[MomentProblem, State] | None:
    """The problem and state with these rows too, or None if they have no weight."""
    given_X, state = X, getattr(model, "_stream", None)
    names = names_of(X) if state is None or model.path_._labels else model.path_.feature_names
    if not is_dask(X):
        if tuple(getattr(X, "shape", ()))[:1] == (0,):
            return None
        X = as_design_matrix(X)
    n_columns = dask_width(X) if is_dask(X) else X.shape[1]
    if hasattr(model, "path_"):
        require_width(X, model.n_features_in_, type(model).__name__)
    require_room(n_columns, 2, options.memory)
    reader = Reader.begin(n_columns, names, "gaussian", options, vectors["offset"] is not None)
    require_observed_offset(given_X, reader.facts["offset_position"])
    if state is not None:
        _require_same_offset(model.path_, reader.facts)

    job = partial(summarize, MOST_RECORDS)
    if is_dask(X):
        try:
            found, census, moments, ranges = Source(Blocks(X, **vectors), reader).total(job)
        except NoRowsError:
            return None
    else:
        given = {key: each for key, each in vectors.items() if each is not None}
        found, census, moments, ranges = job(reader.read(Block(0, X, given)))
    if found is None:
        return None
    if state is not None:
        found, moments = Tally(**state["tally"]) + found, Moments(**state["moments"]) + moments
        census, ranges = Census(**state["census"]) + census, Range(**state["ranges"]) + ranges
    reader.weigh(found.weights(options.weight_type), census, None, options)
    kept = {"tally": found, "census": census, "moments": moments, "ranges": ranges}
    state = {name: vars(each) for name, each in kept.items()}
    return MomentProblem(moments=moments, ranges=ranges, **reader.facts), state


def upgraded(state: State) -> State:
    """Up to version 0.3 a stream kept no census and no ranges.

    A column's range is taken to be that of a dummy with the same moments, if there is one.
    """
    if "ranges" in state:
        return state
    mean, variance = (state["moments"][name][:-1] for name in ("shift", "variance"))
    is_dummy, sd = are_dummies(mean, variance), np.sqrt(np.abs(variance))
    ranges = Range(np.where(is_dummy, 0, mean - sd), np.where(is_dummy, 1, mean + sd))
    census = Census(np.zeros((3, 0), np.uint64), np.zeros((3, 0)), MOST_RECORDS)
    return state | {"census": vars(census), "ranges": vars(ranges)}


def _require_same_offset(path: Any, facts: dict[str, Any]) -> None:
    if path._needs_offset != facts["needs_offset"]:
        earlier = "had one" if path._needs_offset else "had none"
        raise ValueError(f"Give an offset with every chunk or with none. Earlier chunks {earlier}.")
    if path._offset_position != facts["offset_position"]:
        raise ValueError("offset_column cannot change between chunks. Clone the model to restart.")
