"""Many result tables in the one relation that a dbt Python model may return.

Each table is a column that holds lists of its rows. SQL gets the table back with `unnest`.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

# A table's columns, as "name type, name type".
Tables = Mapping[str, str]

TYPES = {
    "varchar": pa.string(),
    "double": pa.float64(),
    "integer": pa.int32(),
    "bigint": pa.int64(),
    "boolean": pa.bool_(),
}
ROWS_PER_LIST = 20_000


def row_type(columns: str) -> pa.StructType:
    fields = (column.split() for column in columns.split(","))
    return pa.struct([(name, TYPES[kind]) for name, kind in fields])


def schema(tables: Tables) -> pa.Schema:
    lists = [(name, pa.list_(row_type(columns))) for name, columns in tables.items()]
    return pa.schema([("study", pa.string()), ("analysis", pa.string()), *lists])


def pack(study: str, analysis: str, name: str, frame: pd.DataFrame, tables: Tables) -> pa.Table:
    """`frame` as rows of table `name`. An absent column, NaN and infinity all become null."""
    fields = row_type(tables[name])
    if unknown := set(frame.columns) - set(fields.names):
        raise KeyError(f"{name} has no column {sorted(unknown)}")
    arrays = [_array(frame, field) for field in fields]
    ends = np.append(np.arange(0, len(frame), ROWS_PER_LIST), len(frame)).astype(np.int32)
    lists = pa.ListArray.from_arrays(ends, pa.StructArray.from_arrays(arrays, fields=list(fields)))
    own = {"study": pa.repeat(study, len(lists)), "analysis": pa.repeat(analysis, len(lists))}
    own[name] = lists
    whole = schema(tables)
    return pa.table([own.get(f.name, pa.nulls(len(lists), f.type)) for f in whole], schema=whole)


def _array(frame: pd.DataFrame, field: pa.Field) -> pa.Array:
    if field.name not in frame or frame[field.name].isna().all():
        return pa.nulls(len(frame), field.type)
    column = frame[field.name]
    if field.type == pa.float64():
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
        return pa.array(numbers, mask=~np.isfinite(numbers))
    array = pa.array(column, from_pandas=True).cast(field.type)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
