"""Loading files or a server's rows into the build database, unless it holds them already."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import duckdb

from wardhouse import fingerprints, imports
from wardhouse.errors import StudyError, unreadable
from wardhouse.readers import files, plain
from wardhouse.spec.extract import Extract
from wardhouse.sql import LOADED, identifier, literal

# A study's seed that cannot be read becomes a table with this one column, so that the other
# studies go on.
PROBLEM = "wardhouse problem"


@dataclass
class Loaded:
    """What is known of a table that was loaded here. It is kept in the table's comment."""

    key: str | None = None
    n_passed_over: int = 0
    ends_in_line_break: bool | None = None

    @classmethod
    def of(cls, cursor: duckdb.DuckDBPyConnection, relation: str) -> "Loaded":
        comment = comment_on(cursor, relation) or ""
        return (
            cls(**json.loads(comment.removeprefix(LOADED))) if comment.startswith(LOADED) else cls()
        )


def fingerprint(paths: list[Path], settings: Extract) -> str:
    try:
        contents = [(path.name, fingerprints.checksum(path)) for path in paths]
    except PermissionError as error:
        raise unreadable(f"{Path(error.filename).name}: this user may not read it.") from None
    return fingerprints.text(f"{contents} {settings!r} {fingerprints.code()}")


def comment_on(cursor: duckdb.DuckDBPyConnection, relation: str) -> str | None:
    """None unless it is a table of a DuckDB database. `relation` has three quoted parts."""
    name = """format('"{}"."{}"."{}"', database_name, schema_name, table_name)"""
    query = f"select coalesce(comment, '') from duckdb_tables() where {name} = {literal(relation)}"
    return next((comment for (comment,) in cursor.execute(query).fetchall()), None)


def load(
    cursor: duckdb.DuckDBPyConnection,
    relation: str,
    paths: list[Path],
    settings: Extract,
    *,
    key: str | None = None,
    feeds_a_model: bool = False,
) -> Loaded | None:
    """From these files or, without any, from the server in `settings`.

    Gives None, and reads nothing, if the table was last loaded with this `key`.
    """
    if key and key == Loaded.of(cursor, relation).key:
        return None
    loaded = Loaded(key)
    if paths:
        rows = files.select(cursor, paths, settings)
        with imports.meanwhile():
            cursor.execute(f"create or replace table {relation} as {rows.query}")
        loaded = Loaded(key, rows.n_passed_over, rows.ends_in_line_break)
    else:
        from wardhouse.readers import server

        server.copy(cursor, relation, settings)
    if feeds_a_model:
        plain.rewrite(cursor, relation, settings)
    cursor.execute(f"comment on table {relation} is {literal(LOADED + json.dumps(asdict(loaded)))}")
    return loaded


def load_problem(cursor: duckdb.DuckDBPyConnection, relation: str, error: StudyError) -> None:
    problem = f"{literal(str(error))} as {identifier(PROBLEM)}"
    cursor.execute(f"create or replace table {relation} as select {problem}")
