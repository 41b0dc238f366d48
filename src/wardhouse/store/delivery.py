"""Replacing the rows of a table on the hospital's own server with a study's list, in one transaction."""

from collections.abc import Iterator
from functools import partial

import duckdb

from wardhouse import fingerprints
from wardhouse.errors import StudyError
from wardhouse.servers import session
from wardhouse.spec.servers import Delivery
from wardhouse.sql import identifier

USUAL_SECONDS, ROWS_AT_ONCE = 120, 10_000


def deliver(rows: duckdb.DuckDBPyRelation | None, study: str, delivery: Delivery) -> None:
    """The table itself stays, with its grants and the views over it. Without `rows`, as when every list
    was withdrawn, it is emptied."""
    assert delivery.server
    table = delivery.table
    # A constraint of this name is our mark. It goes with the table, and says nothing of a copy.
    mark = "wardhouse_" + fingerprints.text(f"{study} {table.lower().split('.')[-1]}")
    with session.opened(delivery.server, "score.deliver", "the delivery", USUAL_SECONDS) as server:
        if not (dialect := server.connection.dialect):
            raise StudyError(
                "`score.deliver` needs PostgreSQL, SQL Server or Oracle, and this server is none."
            )
        marks = server.read(dialect.has_constraint.format(table=table, name=mark))
        is_ours = sum(map(len, server.batches(marks))) > 0
        if rows is None:
            server.execute(*[f"delete from {table}"] * is_ours)
        else:
            kinds = (dialect.types.get(str(kind), "integer") for kind in rows.types)
            columns = dict(zip(rows.columns, kinds, strict=True))
            if is_ours:
                server.execute(*_changes(server, table, columns), f"delete from {table}")
            else:
                _create(server, table, columns, mark)
            server.call(
                partial(server.connection.insert, table, rows.to_arrow_reader(ROWS_AT_ONCE))
            )
        server.call(server.connection.commit)


def _create(server: session.Session, table: str, columns: dict[str, str], mark: str) -> None:
    listed = ", ".join(f"{identifier(name)} {kind}" for name, kind in columns.items())
    try:
        server.execute(f"""create table {table} ({listed}, constraint {mark} check ("rank" > 0))""")
    except Exception as error:
        if (fault := server.connection.fault_of(error)) and fault.state in ("42P07", "42S01"):
            raise StudyError(
                f"`{table}` is there already, and Wardhouse did not make it for this study, so it was "
                "left alone. Name another `table` under `score.deliver`."
            ) from None
        raise


def _changes(server: session.Session, table: str, columns: dict[str, str]) -> Iterator[str]:
    """After an edit of `score.show`."""
    present = server.read(f"select * from {table} where 1 = 0")
    list(server.batches(present))
    for name in (name for name in present.names if name not in columns):
        yield f"alter table {table} drop column {identifier(name)}"
    for name in (name for name in columns if name not in present.names):
        yield f"alter table {table} add {identifier(name)} {columns[name]}"
