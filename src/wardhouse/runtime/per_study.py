"""Running a model that has SQL for each study, so that a failure costs only its own study."""

import json
from functools import partial

import duckdb

from wardhouse import imports
from wardhouse.errors import Stops, StudyError
from wardhouse.runtime import work
from wardhouse.sql import identifier, literal, typed_rows


def run(
    connection: work.Cursor,
    relation: str,
    *,
    schema: str,
    name: str,
    sql: str,
    marker: str,
    stops: Stops,
) -> None:
    """`sql` is any statements that all studies share, then a `marker` and a name before each one's."""
    shared, *sections = sql.split(marker)
    work.forget_problems(connection, name)
    stopped = work.stopped(connection, stops) if sections else set()
    with connection.cursor() as cursor:
        for kind, table in _relations(cursor, schema, name):
            cursor.execute(f"drop {kind} {identifier(schema)}.{identifier(table)}")
        cursor.execute(f"drop table if exists {relation}; {shared}")
    for study, _, statements in (section.partition("\n") for section in sections):
        if study not in stopped:
            work.attempt(connection, study, name, stops, partial(_execute, statements))
    with connection.cursor() as cursor:
        # A model that makes a table for each study is itself the list of those tables.
        listed = [
            {
                "study": table.removeprefix(f"{name}: "),
                "relation": f"{identifier(schema)}.{identifier(table)}",
            }
            for _, table in (_relations(cursor, schema, name) if sections else ())
        ]
        index = typed_rows(listed, "study varchar, relation varchar")
        cursor.execute(f"create table if not exists {relation} as {index}")
        refusals = f"select study, message from {work.PROBLEMS} where node = {literal(name)}"
        for study, message in cursor.execute(refusals).fetchall() if sections else ():
            work.announce(study, message)


def _relations(cursor: work.Cursor, schema: str, name: str) -> list[tuple[str, str]]:
    """The kind and name of each study's own."""
    in_schema = f"database_name = current_database() and schema_name = {literal(schema)}"
    return cursor.execute(
        f"""from (
            select 'view', view_name as name from duckdb_views() where {in_schema}
            union all select 'table', table_name from duckdb_tables() where {in_schema}
        ) where starts_with(name, {literal(f"{name}: ")})"""
    ).fetchall()


def _execute(statements: str, cursor: work.Cursor) -> None:
    # Looking for common subexpressions takes time that is quadratic in columns.
    [(disabled,)] = cursor.execute("select current_setting('disabled_optimizers')").fetchall()
    try:
        with imports.meanwhile():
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
