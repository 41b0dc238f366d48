"""Quoting for the SQL that the library writes, so that users' text stays text; and running it."""

import glob
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import duckdb

LOADED = "Read by Wardhouse: "  # starts the comment of each extract's table
ROW_GROUP = 32_768  # one core works on each. At DuckDB's own size, a hospital's patients would all be in one


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: str | float | None) -> str:
    if value is None:
        return "null"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    # With an exponent DuckDB reads a double, and not a decimal.
    return f"({value:.17e})" if isinstance(value, float) else str(value)


def read_parquet(paths: Iterable[Path | str], *, by_name: bool = True) -> str:
    """A table function over exactly these files, whatever their names and folders hold."""
    files = ", ".join(literal(glob.escape(str(path))) for path in paths)
    return f"read_parquet([{files}], union_by_name = {by_name}, hive_partitioning = false)"


def attach_to_write(file: Path, name: str, *options: str) -> str:
    """Statements that open and use a database, so that every core packs its rows as they are written."""
    how = ", ".join([f"row_group_size {ROW_GROUP}", *options])
    return f"""attach {literal(str(file))} as {identifier(name)} ({how}); use {identifier(name)};
        set global write_buffer_row_group_count = 1"""


def typed_rows(rows: Sequence[dict[str, Any]], columns: str) -> str:
    """A query for these rows. `columns` is as in `create table`, and an absent key is null."""
    plain = re.sub(r"\(.*?\)", "", columns)
    names = [column.split()[0].strip('"') for column in plain.split(",")]
    listed = json.dumps([{name: row.get(name) for name in names} for row in rows], default=float)
    return f"select unnest({literal(listed)}::json::struct({columns})[], max_depth := 2)"


def rows_of(connection: duckdb.DuckDBPyConnection, query: str) -> list[dict[str, Any]]:
    result = connection.execute(query)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def create_text_macros(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute((Path(__file__).parent / "readers/text.sql").read_text(encoding="utf-8"))
