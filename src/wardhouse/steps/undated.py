"""Events without a time, which `look_back` passes over. They are counted as its model runs, for the gate."""

from contextlib import suppress
from typing import Any

import duckdb

from wardhouse import log
from wardhouse.steps import work

TABLE = f"{work.SCHEMA}.undated_events"


def count(
    connection: duckdb.DuckDBPyConnection, model: str, events: str, query: str, run_id: str
) -> None:
    """`query` gives the events without a time, and all."""
    with connection.cursor() as cursor:
        cursor.execute(
            f"""create schema if not exists {work.SCHEMA};
            create table if not exists {TABLE} (
                model varchar, events varchar, run_id varchar, n_undated bigint, n_events bigint
            )"""
        )
        cursor.execute(f"delete from {TABLE} where model = ? and run_id <> ?", [model, run_id])
        try:
            cursor.execute(
                f"insert into {TABLE} select ?, ?, ?, * from ({query})", [model, events, run_id]
            )
        except duckdb.Error:  # the model itself will say what is wrong, if anything is
            log.warning(
                f"{events}: its events without a time cannot be counted, unless it is a table or view."
            )


def of_models(cursor: duckdb.DuckDBPyConnection, models: list[str]) -> dict[str, Any]:
    """Columns of `int_plans`, for a study that rests on these models."""
    with suppress(duckdb.CatalogException):
        [(n_undated, in_words)] = cursor.execute(
            f"""select sum(n_undated), string_agg(
                format('{{:,}} of the {{:,}} in `{{}}`', n_undated, n_events, events), ', ' order by events
            ) filter (where n_undated > 0)
            from {TABLE} where list_contains(?::varchar[], model)""",
            [models],
        ).fetchall()
        return {"n_undated_events": n_undated, "undated_events": in_words}
    return {}
