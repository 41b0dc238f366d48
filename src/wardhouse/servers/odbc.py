"""Any server that has an ODBC driver, such as SQL Server or Oracle."""

import re
from contextlib import suppress
from functools import partial

import pyarrow as pa

from wardhouse.errors import unreadable
from wardhouse.servers.dialects import DIALECTS, POSTGRESQL, SQL_SERVER, Dialect
from wardhouse.servers.session import CONNECT_SECONDS, Fault, Rows
from wardhouse.spec.servers import Odbc
from wardhouse.sql import identifier, literal

try:
    import arrow_odbc
except (ImportError, OSError):
    raise unreadable(
        "ODBC needs the extra `odbc` of Wardhouse, and a driver manager such as unixODBC. Install both."
    ) from None

MAX_LETTERS = 8_000  # of a text whose type has no limit
BATCH_BYTES, ROWS_AT_ONCE = 2**26, 1_000
# Without these, that driver holds the whole result in memory, gives truths as text, takes a text of no
# declared length to have 255 letters, and puts each statement in a savepoint, which ends `read only`.
OF_POSTGRESQL = "UseDeclareFetch=1;Fetch=10000;BoolsAsChar=0;MaxVarcharSize=8000;Protocol=7.4-1;"


class Connection:
    def __init__(self, server: Odbc, password: str | None):
        connect = partial(
            arrow_odbc.connect,
            user=server.user,
            password=password,
            login_timeout_sec=CONNECT_SECONDS,
            autocommit=False,
        )
        keys = server.connection.rstrip("; ") + ";"
        self.driver = connect(keys)
        self.dialect = next(filter(self._speaks, DIALECTS), None)
        if self.dialect is POSTGRESQL:
            self.driver = connect(keys + OF_POSTGRESQL)

    def _speaks(self, dialect: Dialect) -> bool:
        try:
            with suppress(arrow_odbc.Error):
                self.execute(dialect.probe)
                return True
            return False
        finally:
            self.driver.rollback()

    def execute(self, statement: str) -> None:
        self.driver.execute(statement)

    def read(self, query: str, time_zone: str) -> Rows:
        if self.dialect is POSTGRESQL:  # its driver gives a zoned time as the session's local one
            self.execute(f"set local time zone {literal(time_zone)}")
        decimals: list[int] = []

        def as_they_are_read(schema: pa.Schema) -> pa.Schema:
            decimals.extend(n for n, kind in enumerate(schema.types) if pa.types.is_decimal(kind))
            return pa.schema([(field.name, self._lossless(field.type)) for field in schema])

        reader = self.driver.read_arrow_batches(
            f"{query}\n",  # a driver may add to it, after a comment
            max_bytes_per_batch=BATCH_BYTES,
            max_text_size=MAX_LETTERS,
            max_binary_size=MAX_LETTERS,
            map_schema=as_they_are_read,
            payload_text_encoding=arrow_odbc.TextEncoding.UTF16,  # whatever the machine's locale
        )
        if not reader.schema.names:
            raise unreadable("`extract.query` gives no table. It must be one `select`.")
        return Rows(reader.schema.names, reader.into_pyarrow_record_batch_reader(), decimals)

    def _lossless(self, kind: pa.DataType) -> pa.DataType:
        if pa.types.is_decimal(kind):  # a driver may guess its scale, and reads NaN as 0
            return pa.string()
        if pa.types.is_timestamp(kind):  # nanoseconds do not reach the year 9999
            return pa.timestamp("us")
        # PostgreSQL's driver counts a double's precision in digits, so that it passes for a single.
        return pa.float64() if kind == pa.float32() and self.dialect is not SQL_SERVER else kind

    def insert(self, table: str, rows: pa.RecordBatchReader) -> None:
        quoted = pa.schema([field.with_name(identifier(field.name)) for field in rows.schema])
        batches = (batch.rename_columns(quoted.names) for batch in rows)
        self.driver.insert_into_table(
            pa.RecordBatchReader.from_batches(quoted, batches), table, ROWS_AT_ONCE
        )

    def commit(self) -> None:
        self.driver.commit()

    def close(self) -> None:
        self.driver.rollback()
        del self.driver

    @staticmethod
    def fault_of(error: Exception) -> Fault | None:
        if not isinstance(error, arrow_odbc.Error):
            return None
        if told := re.search(r"State: (\w{5}).*?Message: (?:\[.*?\]|ERROR: )*(.*)", str(error)):
            return Fault(told[1], told[2].rstrip(";"))
        return Fault("01004" if "truncat" in str(error).lower() else "HY000", "")
