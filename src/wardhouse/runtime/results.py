"""Writing what Python computed into tables that have the marts' own types."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from wardhouse.runtime import work
from wardhouse.runtime.nodes import Row, TableRows
from wardhouse.store import contracts

MANY_ROWS = 50_000  # from here on, a repeated text is worth storing once
TYPES = {
    "varchar": pa.string(),
    "double": pa.float64(),
    "integer": pa.int32(),
    "integer[]": pa.list_(pa.int32()),
    "bigint": pa.int64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "varchar[]": pa.list_(pa.string()),
    "map(varchar, varchar)": pa.map_(pa.string(), pa.string()),
}


def write(cursor: work.Cursor, tables: list[TableRows], stamps: Row) -> None:
    """All of one study's rows, or none. The list is emptied as it goes, to save memory."""
    typed: dict[str, list[pa.Table]] = defaultdict(list)
    while tables:
        name, rows, its_stamps = tables.pop(0)
        columns = _by_column(rows) if isinstance(rows, list) else dict(rows.items())
        typed[name].append(_typed(name, stamps | its_stamps, columns))
    cursor.begin()
    while typed:
        name, parts = typed.popitem()
        for _, alike in groupby(parts, key=attrgetter("schema")):
            cursor.from_arrow(pa.concat_tables(alike)).insert_into(f"{work.SCHEMA}.{name}")
    cursor.commit()


def _by_column(rows: list[Row]) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


def _is_column(values: Any) -> bool:
    return isinstance(values, list | np.ndarray | pd.Series)


def _typed(mart: str, stamps: Mapping[str, Any], columns: Mapping[str, Any]) -> pa.Table:
    """An absent column, NaN and infinity all become null. A single value is repeated."""
    types = {column.name: TYPES[column.data_type] for column in contracts.tables()[mart].columns}
    if unknown := columns.keys() - types.keys():
        raise KeyError(f"{mart} has no column {sorted(unknown)}")
    n_rows = next((len(values) for values in columns.values() if _is_column(values)), 0)
    arrays = []
    for name, kind in types.items():
        values = columns.get(name, stamps.get(name))
        if isinstance(values, str) and n_rows > MANY_ROWS:
            arrays.append(pa.DictionaryArray.from_arrays(np.zeros(n_rows, np.int8), [values]))
        elif not _is_column(values):
            arrays.append(pa.repeat(pa.scalar(values, kind), n_rows))
        elif kind == pa.float64():
            numbers = np.asarray(values, dtype=float)
            arrays.append(pa.array(numbers, mask=~np.isfinite(numbers)))
        else:
            array = pa.array(values, from_pandas=True)
            arrays.append(
                pa.nulls(n_rows, kind) if array.null_count == n_rows else array.cast(kind)
            )
    return pa.table(arrays, names=list(types))
