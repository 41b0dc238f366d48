"""dbt's own database: its settings, and taking patients' values out of it after `prune` or `remove`."""

from contextlib import suppress
from pathlib import Path

import duckdb

from wardhouse.errors import StudyError
from wardhouse.sql import LOADED, attach_to_write, identifier, literal
from wardhouse.store import folder

WORK = "wardhouse_work"  # the schema of the tables that Python models write beside their own
REBUILT = f"{WORK}.rebuilt"
MANY_ROWS = 500_000


def tune(connection: duckdb.DuckDBPyConnection, file: Path | None) -> None:
    """What a connection's config cannot set. `file` is that of its database, if that is ours."""
    if file:  # only `attach` takes a size of row group
        [(name,)] = connection.execute("select current_database()").fetchall()
        connection.execute(
            f"""attach ':memory:' as "in between"; use "in between"; detach {identifier(name)};
            {attach_to_write(file, name)}; detach "in between" """
        )
    connection.execute("set global parquet_metadata_cache = true")


def pack_text_only_if_large(cursor: duckdb.DuckDBPyConnection) -> None:
    """Our tables last one night, so packing their text is worth its time only where it saves much memory."""
    sizes = "select max(estimated_size) from duckdb_tables()"
    if cursor.execute(sizes).fetchall()[0][0] < MANY_ROWS:
        cursor.execute("set disabled_compression_methods = 'fsst,dict_fsst,zstd'")


def checkpoint(cursor: duckdb.DuckDBPyConnection) -> None:
    """dbt does this as it ends, with a core idle. So it is no matter if it fails here."""
    with suppress(duckdb.Error), cursor:
        # What follows are the user's models.
        cursor.execute("checkpoint; reset disabled_compression_methods")


def note_relations(
    cursor: duckdb.DuckDBPyConnection, rebuilt: list[str], lasting: list[str]
) -> None:
    """Which relations, as `schema.name`, every build makes anew. One that has left the project stays noted."""
    anew, kept = (
        f"select lower(unnest([{', '.join(map(literal, names))}]::varchar[]))"
        for names in (rebuilt, lasting)
    )
    cursor.execute(
        f"""create schema if not exists {WORK}; create table if not exists {REBUILT} (relation varchar);
        create or replace table {REBUILT} as from {REBUILT} union {anew} except {kept}"""
    )


def purge(warehouse: Path) -> list[str]:
    """Drops all that a build makes again. Returns the tables that stay, as only they hold their rows."""
    files = (path for path in warehouse.glob("*.duckdb") if path.name != "marts.duckdb")
    try:
        return [table for file in files for table in _purge(warehouse, file)]
    except duckdb.Error as error:
        raise StudyError(
            f"the build database in {warehouse} could not be rewritten ({type(error).__name__}). Close "
            "whatever has it open or, if it holds no snapshot of yours, delete it. Then run this again."
        ) from None


def _purge(warehouse: Path, file: Path) -> list[str]:
    with folder.draft(warehouse) as work:
        with duckdb.connect() as connection:
            connection.execute(f"attach {literal(str(file))} as build; use build")
            if not connection.sql(f"from duckdb_schemas() where schema_name = '{WORK}'").fetchall():
                return []  # no build's
            note_relations(connection, [], [])
            relations = connection.sql(
                f"""select kind, schema_name, name, (
                    lower(schema_name || '.' || split_part(name, ': ', 1)) in (from {REBUILT})
                    or schema_name = '{WORK}' or ends_with(schema_name, '_wardhouse')
                    or coalesce(starts_with(comment, {literal(LOADED)}), false)
                )
                from (
                    select 'view' as kind, database_name, schema_name, view_name as name, comment
                    from duckdb_views() where not internal
                    union all select 'table', database_name, schema_name, table_name, comment from duckdb_tables()
                )
                where database_name = 'build' and schema_name || '.' || name <> '{REBUILT}'
                order by all"""
            ).fetchall()
            drops = (
                f"drop {kind} {identifier(schema)}.{identifier(name)};"
                for kind, schema, name, is_rebuilt in relations
                if is_rebuilt
            )
            # A dropped table's rows stay in the file's free space, so what is left goes to a new file.
            connection.execute(
                f"""begin; {"".join(drops)} commit; attach {literal(str(work / file.name))} as fresh;
                copy from database build to fresh; use memory; detach fresh; detach build"""
            )
        folder.move_into_place(work / file.name, file)
    return [
        f"{schema}.{name}"
        for kind, schema, name, is_rebuilt in relations
        if kind == "table" and not is_rebuilt
    ]
