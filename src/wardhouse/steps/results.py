"""Writing what Python computed into tables that have the marts' own types."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import groupby
from operator import attrgetter
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from wardhouse.modelling.learner import Row, Tables
from wardhouse.steps import work
from wardhouse.store import contracts

MANY_ROWS = 50_000  # from here on, a repeated text is worth storing once
TYPES = {
    "varchar": pa.string(),
    "double": pa.float64(),
    "integer": pa.int32(),
    "bigint": pa.int64(),
    "boolean": pa.bool_(),
    "timestamp": pa.timestamp("us"),
}


class Results:
    """One study's rows, held until all of them have been made."""

    def __init__(self, study: str, run_id: str, version: int | None = None):
        self.stamps: Row = {"study": study, "run_id": run_id, "model_version": version}
        self.tables: dict[str, list[pa.Table]] = defaultdict(list)

    def add(self, tables: Tables | Iterable[tuple[str, Any]], **stamps: Any) -> None:
        """Each stamp fills its column, in the marts that have one."""
        for name, rows in tables:
            columns = _by_column(rows) if isinstance(rows, list) else dict(rows.items())
            self.tables[name].append(_typed(name, self.stamps | stamps, columns))

    def write(self, cursor: duckdb.DuckDBPyConnection) -> None:
        cursor.begin()
        while self.tables:
            name, tables = self.tables.popitem()
            for _, alike in groupby(tables, key=attrgetter("schema")):
                cursor.from_arrow(pa.concat_tables(alike)).insert_into(f"{work.SCHEMA}.{name}")
        cursor.commit()


def _by_column(rows: list[Row]) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


def _is_column(values: Any) -> bool:
    return isinstance(values, list | np.ndarray | pd.Series)


def _typed(mart: str, stamps: Mapping[str, Any], columns: Mapping[str, Any]) -> pa.Table:
    """An absent column, NaN and infinity all become null. A single value is repeated."""
    types = {own.name: TYPES[own.data_type] for own in contracts.marts()[mart].columns}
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
