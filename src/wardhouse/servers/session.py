"""One transaction on any kind of server. It ends in time, and its faults are told without a value."""

import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from pkgutil import resolve_name
from threading import Thread
from typing import NamedTuple, Protocol, TypeVar

import pyarrow as pa

from wardhouse.errors import StudyError, unreadable
from wardhouse.servers import dialects
from wardhouse.spec.servers import Server

T = TypeVar("T")
CONNECT_SECONDS = 30
OUT_OF_TIME = "HYT00"


class Rows(NamedTuple):
    names: list[str]
    batches: pa.RecordBatchReader
    decimals: list[int]  # the columns that hold exact numbers, as text


class Fault(NamedTuple):
    state: str  # its SQLSTATE, if it has one
    words: str


class Connection(Protocol):
    """It is made from its `Server` and a password, and starts a transaction."""

    dialect: dialects.Dialect | None

    def execute(self, statement: str) -> None: ...

    def read(self, query: str, time_zone: str) -> Rows: ...

    def insert(self, table: str, rows: pa.RecordBatchReader) -> None: ...

    def commit(self) -> None: ...

    def close(self) -> None:
        """Undoes what was not committed."""

    @staticmethod
    def fault_of(error: Exception) -> Fault | None:
        """None if it is no error of the server's or the driver's."""


class Session:
    """Each call is made on a thread that can be left behind, since a server that hangs keeps no limit of time."""

    connection: Connection

    def __init__(self, seconds: int):
        self.deadline, self.is_hung = time.monotonic() + seconds, False

    def call(self, function: Callable[[], T]) -> T:
        result = Future[T]()

        def run() -> None:
            try:
                result.set_result(function())
            except Exception as error:
                result.set_exception(error)

        if (seconds_left := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self.is_hung = True
        Thread(target=run, daemon=True).start()
        result.exception(seconds_left)
        self.is_hung = False
        return result.result()

    def execute(self, *statements: str) -> None:
        for statement in statements:
            self.call(partial(self.connection.execute, statement))

    def read(self, query: str, time_zone: str = "UTC") -> Rows:
        return self.call(partial(self.connection.read, query, time_zone))

    def batches(self, rows: Rows) -> Iterator[pa.RecordBatch]:
        batches = iter(rows.batches)
        while (batch := self.call(partial(next, batches, None))) is not None:
            yield batch


@contextmanager
def opened(server: Server, key: str, task: str, usual_seconds: int) -> Iterator[Session]:
    """In a message, `key` is the block that has the server, and `task` what was asked of it."""
    key, seconds = f"`{key}.{server.kind}`", server.timeout_seconds or usual_seconds
    if server.password_variable and server.password_variable not in os.environ:
        raise unreadable("the environment has no variable of the name in `password_variable`.")
    kind = resolve_name(f"{__package__}.{server.kind}:Connection")
    session, password = Session(seconds), os.environ.get(server.password_variable or "")
    try:
        session.connection = session.call(partial(kind, server, password))
        waits = {"lock": 1000 * dialects.LOCK_SECONDS, "statement": 1000 * seconds}
        dialect = session.connection.dialect
        session.execute(*(limit.format(**waits) for limit in (dialect.limits if dialect else ())))
        yield session
    except Exception as error:
        fault = Fault(OUT_OF_TIME, "") if isinstance(error, TimeoutError) else kind.fault_of(error)
        if not fault:
            raise
        if hasattr(session, "connection") or fault.state == OUT_OF_TIME:
            raise _explained(fault, server.place, task, f"({seconds}) under {key}") from None
        words = fault.words.replace(password, "…") if password else fault.words
        variable = server.password_variable or "that `password_variable` names"
        raise unreadable(
            f"{server.place} cannot be reached ({words}). Check {key}, and the password in the "
            f"environment variable {variable}."
        ) from None
    finally:
        if hasattr(session, "connection") and not session.is_hung:
            with suppress(Exception):
                Session(CONNECT_SECONDS).call(session.connection.close)


def _explained(fault: Fault, place: str, task: str, limit: str) -> StudyError:
    """The server's own words are repeated only for faults in the SQL. Others may quote a value."""
    state = fault.state
    if state.startswith(("42", "3F", "25", "2B")):
        return unreadable(f"{place} refused {task} ({fault.words}).")
    if state == "55P03":
        return unreadable(
            f"a table that {task} needs in {place} stayed locked. Build again once whatever is "
            "changing it has finished."
        )
    if state in ("57014", OUT_OF_TIME):
        return unreadable(
            f"{task} ran out of time in {place}, or was cancelled there. If that is only slow, raise "
            f"`timeout_seconds` {limit}, and any limit of the server's own."
        )
    if not state or state.startswith(("08", "57P")):
        return unreadable(f"the connection to {place} was lost before {task} ended. Build again.")
    if state == "01004":
        return unreadable(
            f"a text in {task} is too long for the driver. Leave that column out, or cut it short."
        )
    return unreadable(
        f"{task} failed in {place}, with SQLSTATE {state}. That server's log says why."
    )
