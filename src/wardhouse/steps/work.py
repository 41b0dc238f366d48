"""What the Python steps share: their own schema, their results as relations, and their failures."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import duckdb

from wardhouse import log
from wardhouse.errors import StudyError
from wardhouse.sql import literal, rows_of

# A dbt model has one relation. Other tables that a Python model writes go in this schema.
SCHEMA = "wardhouse_work"
# Failures travel as rows. A step adds one here, and the later steps pass that study over.
PROBLEMS = f"{SCHEMA}.problems"


def typed(rows: Sequence[dict[str, Any]], columns: str) -> str:
    """A query for these rows. `columns` is as in `create table`, and an absent key is null."""
    names = [column.split()[0] for column in re.sub(r"\(.*?\)", "", columns).split(",")]
    listed = json.dumps([{name: row.get(name) for name in names} for row in rows], default=float)
    return f"select unnest({literal(listed)}::json::struct({columns})[], max_depth := 2)"


def rows(
    session: duckdb.DuckDBPyConnection, relation: duckdb.DuckDBPyRelation
) -> list[dict[str, Any]]:
    return rows_of(session, relation.sql_query())


def start(session: duckdb.DuckDBPyConnection) -> None:
    with session.cursor() as cursor:
        cursor.execute(
            f"""create schema if not exists {SCHEMA};
            create or replace table {PROBLEMS} (
                study varchar, step varchar, message varchar, expectation varchar, variable varchar
            )"""
        )


def forget_problems(session: duckdb.DuckDBPyConnection, step: str) -> set[str]:
    """Clears the way for a step to run again. Returns the studies that other steps have stopped."""
    with session.cursor() as cursor:
        cursor.execute(f"delete from {PROBLEMS} where step = {literal(step)}")
        return {study for (study,) in cursor.execute(f"select study from {PROBLEMS}").fetchall()}


@contextmanager
def attempting(
    session: duckdb.DuckDBPyConnection, study: str, step: str
) -> Iterator[duckdb.DuckDBPyConnection]:
    """A cursor for one study's work. Whatever goes wrong there stops only that study."""
    try:
        # An error aborts a transaction, so this is not dbt's own cursor.
        with session.cursor() as cursor:
            cursor.execute("set TimeZone = 'UTC'")
            yield cursor
        return
    except StudyError as error:
        problem = error
    except (MemoryError, duckdb.OutOfMemoryException):
        advice = "Use fewer patients or terms, lower WARDHOUSE_JOBS, or raise WARDHOUSE_MEMORY_GB."
        problem = StudyError(f"{step} ran out of memory. {advice}")
    except (duckdb.IOException, duckdb.TransactionException):
        problem = StudyError(f"{step} could not write to the build database. Free some space.")
    except Exception as error:
        problem = StudyError(f"{step} {log.surprise(error)}")
    with session.cursor() as cursor:
        row = ", ".join(map(literal, (study, step, str(problem), problem.check, problem.variable)))
        cursor.execute(f"insert into {PROBLEMS} values ({row})")
