"""One pandas frame, as each kind of table that users hold."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

KINDS = {
    "pandas": lambda frame: frame,
    "objects": lambda frame: frame.astype(object),
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow-backed": lambda frame: KINDS["arrow"](frame).to_pandas(types_mapper=pd.ArrowDtype),
    "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    "polars": pl.from_pandas,
}
each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


def to_pandas(frame):
    return frame if isinstance(frame, pd.DataFrame) else frame.to_pandas()
