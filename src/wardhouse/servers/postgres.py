"""A PostgreSQL server, through its own protocol and with its own types."""

import ipaddress
import os
import re

import pyarrow as pa
from adbc_driver_postgresql import dbapi

from wardhouse.errors import unreadable
from wardhouse.servers.dialects import POSTGRESQL
from wardhouse.servers.session import CONNECT_SECONDS, Fault, Rows
from wardhouse.spec.servers import Postgres

# So that a server that vanishes fails the night within two minutes.
TIMEOUTS = {
    "connect_timeout": CONNECT_SECONDS,
    "keepalives_idle": 60,
    "keepalives_interval": 10,
    "keepalives_count": 6,
}
AS_THEY_ARE = {
    *("bool", "int2", "int4", "int8", "float4", "float8"),
    *("interval", "time", "_text", "_varchar"),
}
MOMENTS = {"date", "timestamp", "timestamptz"}
DECIMALS = {"numeric", "money"}


class Connection:
    dialect = POSTGRESQL

    def __init__(self, server: Postgres, password: str | None):
        settings = connection_settings(server) | ({"password": password} if password else {})
        escaped = {key: re.sub(r"(['\\])", r"\\\1", str(value)) for key, value in settings.items()}
        try:
            self.driver = dbapi.connect(
                " ".join(f"{key}='{text}'" for key, text in escaped.items())
            )
        except dbapi.Error as error:
            if "does not support SSL" not in str(error):
                raise
            raise unreadable(
                f"{server.place} does not offer TLS, so patients' data would cross the network in the clear. "
                "Have TLS turned on there or, if that network is safe, set `sslmode: disable` under "
                "`postgres`; `wardhouse add` takes it as `?sslmode=disable` after the database."
            ) from None
        self.cursor = self.driver.cursor()

    def execute(self, statement: str) -> None:
        self.cursor.execute(statement)  # `executescript` would commit first

    def read(self, query: str, time_zone: str) -> Rows:
        subquery = f"(\n{query}\n) as extract_rows"
        self.cursor.execute(f"select * from {subquery} limit 0")
        fields = list(self.cursor.fetch_arrow_table().schema)
        kinds = [field.metadata[b"POSTGRESQL:type"].decode() for field in fields]
        aliases = [f"c{number}" for number in range(len(fields))]  # since names may repeat
        selections = ", ".join(map(_selection, aliases, kinds))
        self.cursor.execute(f"select {selections} from {subquery} ({', '.join(aliases)})")
        # `fetch_record_batch` gives the reader inside this one, whose errors have lost their SQLSTATE.
        assert self.cursor._results
        decimals = [number for number, kind in enumerate(kinds) if kind in DECIMALS]
        return Rows([field.name for field in fields], self.cursor._results.reader, decimals)

    def insert(self, table: str, rows: pa.RecordBatchReader) -> None:
        # Given no schema, the driver would look only in the first of the search path.
        self.cursor.execute(
            f"""select nspname::text, relname::text from pg_class
            inner join pg_namespace on relnamespace = pg_namespace.oid where pg_class.oid = '{table}'::regclass"""
        )
        [(schema, name)] = self.cursor.fetchall()
        self.cursor.adbc_ingest(name, rows, mode="append", db_schema_name=schema)

    def commit(self) -> None:
        self.driver.commit()

    def close(self) -> None:
        self.cursor.close()
        self.driver.close()

    @staticmethod
    def fault_of(error: Exception) -> Fault | None:
        if not isinstance(error, dbapi.Error | OSError):
            return None
        words = re.split(r"(?:ERROR|FATAL|failed): +", str(error))[-1].partition("\n")[0]
        return Fault(getattr(error, "sqlstate", None) or "", words)


def connection_settings(server: Postgres) -> dict[str, str | int]:
    """libpq's keywords. Its own default would send patients across a network in the clear."""
    keys = server.model_dump(include={"host", "port", "user"}, exclude_none=True)
    default_sslmode = "prefer" if _is_local(server.host) else "require"
    return (
        keys
        | TIMEOUTS
        | {
            "dbname": server.database,
            "sslmode": server.sslmode or os.environ.get("PGSSLMODE") or default_sslmode,
            "client_encoding": "UTF8",
            "application_name": "wardhouse",
        }
    )


def _is_local(host: str) -> bool:
    """A loopback address, or the folder of a Unix socket. Commas part several hosts."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost" or (host.startswith("/") and "," not in host)


def _selection(column: str, kind: str) -> str:
    """The driver would give money in cents, `infinity` as a date, and other types as bytes."""
    if kind in MOMENTS:
        return f"case when isfinite({column}) then {column} end"
    if kind in DECIMALS:
        return f"{column}::numeric::text"
    return column if kind in AS_THEY_ARE else f"{column}::text"
