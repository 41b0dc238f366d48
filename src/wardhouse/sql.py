"""Quoting for the SQL that the library writes. Users' text stays text."""

import glob
from pathlib import Path


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: str | float | None) -> str:
    if value is None:
        return "null"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    # With an exponent DuckDB reads a double, and not a decimal.
    return f"({value:.17e})" if isinstance(value, float) else str(value)


def read_parquet(paths: list[Path]) -> str:
    """A table function over exactly these files, whatever their names and folders hold."""
    files = ", ".join(literal(glob.escape(str(path))) for path in paths)
    return f"read_parquet([{files}], union_by_name = true, hive_partitioning = false)"
