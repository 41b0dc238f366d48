"""Quoting for the SQL that the library writes, so that users' text stays text; and running it."""

import glob
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import duckdb


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: str | float | None) -> str:
    if value is None:
        return "null"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    # With an exponent DuckDB reads a double, and not a decimal.
    return f"({value:.17e})" if isinstance(value, float) else str(value)


def read_parquet(paths: Iterable[Path | str]) -> str:
    """A table function over exactly these files, whatever their names and folders hold."""
    files = ", ".join(literal(glob.escape(str(path))) for path in paths)
    return f"read_parquet([{files}], union_by_name = true, hive_partitioning = false)"


def rows_of(connection: duckdb.DuckDBPyConnection, query: str) -> list[dict[str, Any]]:
    result = connection.execute(query)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def create_text_macros(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute((Path(__file__).parent / "readers/text.sql").read_text(encoding="utf-8"))
