"""Running a model that has SQL for each study, so that a failure costs only its own study."""

import json

import duckdb

from wardhouse.errors import StudyError
from wardhouse.sql import identifier, literal
from wardhouse.steps import work


def run(
    connection: duckdb.DuckDBPyConnection,
    relation: str,
    *,
    schema: str,
    name: str,
    sql: str,
    marker: str,
) -> None:
    """`sql` is any statements that all studies share, then a `marker` and a name before each one's."""
    shared, *sections = sql.split(marker)
    stopped = work.forget_problems(connection, name)
    with connection.cursor() as cursor:
        for kind, own in _own_relations(cursor, schema, name):
            cursor.execute(f"drop {kind} {identifier(schema)}.{identifier(own)}")
        cursor.execute(f"drop table if exists {relation}; {shared}")
    for study, _, statements in (section.partition("\n") for section in sections):
        if study not in stopped:
            with work.attempting(connection, study, name) as cursor:
                _execute(cursor, statements)
    with connection.cursor() as cursor:
        # A model that makes a table for each study is itself the list of those tables.
        listed = [
            {
                "study": own.removeprefix(f"{name}: "),
                "relation": f"{identifier(schema)}.{identifier(own)}",
            }
            for _, own in _own_relations(cursor, schema, name)
        ]
        index = work.typed(listed, "study varchar, relation varchar")
        cursor.execute(f"create table if not exists {relation} as {index}")


def _own_relations(
    cursor: duckdb.DuckDBPyConnection, schema: str, name: str
) -> list[tuple[str, str]]:
    own = f"database_name = current_database() and schema_name = {literal(schema)}"
    return cursor.execute(
        f"""from (
            select 'view', view_name as name from duckdb_views() where {own}
            union all select 'table', table_name from duckdb_tables() where {own}
        ) where starts_with(name, {literal(f"{name}: ")})"""
    ).fetchall()


def _execute(cursor: duckdb.DuckDBPyConnection, statements: str) -> None:
    # Looking for common subexpressions takes time that is quadratic in columns.
    [(disabled,)] = cursor.execute("select current_setting('disabled_optimizers')").fetchall()
    try:
        cursor.execute(f"set disabled_optimizers = 'common_subexpressions'; {statements}")
    except (duckdb.DataError, duckdb.InvalidInputException):
        from wardhouse.readers.expressions import blame

        # Only `stg_rows` runs the user's SQL, and it says here what that was.
        [(readings,)] = cursor.execute("select getvariable('readings')").fetchall()
        for reading in json.loads(readings or "[]"):
            if problem := blame(cursor, reading["typed_rows"], reading["checked"]):
                place = "in the extract to score, " if reading["is_to_score"] else ""
                raise StudyError(f"{place}{problem}", check=problem.check) from None
        raise
    finally:
        cursor.execute(f"set disabled_optimizers = {literal(disabled)}")
