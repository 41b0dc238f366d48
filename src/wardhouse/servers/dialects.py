"""The little SQL of ours that differs from one make of server to another."""

from dataclasses import dataclass

LOCK_SECONDS = 30


@dataclass(frozen=True)
class Dialect:
    probe: str  # a query that only this make takes
    limits: tuple[str, ...]  # on each wait for a lock, and on a statement, in milliseconds
    read_only: tuple[str, ...]
    has_constraint: str  # gives a row if that table has it
    types: dict[str, str]  # by DuckDB's


POSTGRESQL = Dialect(
    probe="select pg_backend_pid()",
    # Ours, unless the server's are shorter. As a `select`, ODBC would leave it unread, and so not run.
    limits=tuple(
        f"""do $$ begin perform set_config(name, least(nullif(setting::bigint, 0), {{{wait}}})::text, true)
        from pg_settings where name = '{wait}_timeout'; end $$"""
        for wait in ("lock", "statement")
    ),
    read_only=("set transaction read only",),
    has_constraint="select 1 from pg_constraint where conrelid = to_regclass('{table}') and conname = '{name}'",
    types={
        "VARCHAR": "text",
        "DOUBLE": "double precision",
        "BOOLEAN": "boolean",
        "TIMESTAMP": "timestamp",
    },
)
SQL_SERVER = Dialect(
    probe="select db_name()",
    limits=("set lock_timeout {lock}",),
    read_only=(),
    has_constraint="""select 1 from sys.check_constraints
        where parent_object_id = object_id('{table}') and name = '{name}'""",
    # Its own `timestamp` is a row's version, and no time.
    types={
        "VARCHAR": "nvarchar(4000)",
        "DOUBLE": "float",
        "BOOLEAN": "bit",
        "TIMESTAMP": "datetime2",
    },
)
ORACLE = Dialect(
    probe="select sys_context('userenv', 'db_name') from dual",
    limits=(),
    read_only=("set transaction read only",),
    has_constraint="""select 1 from all_constraints where constraint_name = upper('{name}') and (
        owner || '.' || table_name = upper('{table}')
        or (table_name = upper('{table}') and owner = sys_context('userenv', 'current_schema')))""",
    types={
        "VARCHAR": "varchar2(4000)",
        "DOUBLE": "binary_double",
        "BOOLEAN": "number(1)",
        "TIMESTAMP": "timestamp",
    },
)
DIALECTS = (POSTGRESQL, SQL_SERVER, ORACLE)
