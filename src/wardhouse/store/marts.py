"""Bringing `marts.duckdb` up to date with the history, and renaming it into place.

A night changes little, so the last file is copied and only new runs are read. Any doubt about that
file makes a new one from the history alone.
"""

import atexit
import json
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import duckdb

from wardhouse import environment, fingerprints
from wardhouse.errors import StudyError
from wardhouse.sql import attach_to_write, literal
from wardhouse.store import contracts, folder, pieces
from wardhouse.store.history import History
from wardhouse.store.loading import Diverged, Loader, restamp

# The oldest format, because analysts' tools lag behind ours.
STORAGE_VERSION = "v1.0.0"
# These are also written to `published/`, where dbt's models of those names read them. dbt never opens
# the marts file, as an analyst's session may have locked it.
FOR_DBT = ("scores", "studies", "worklists")


def open_marts(warehouse: Path) -> duckdb.DuckDBPyConnection:
    """The published file, read-only. Attached afresh, so never a cached view of an older one."""
    if not (warehouse / "marts.duckdb").exists():
        raise StudyError(f"{warehouse} has no marts yet. Run `dbt build`.")
    connection = duckdb.connect()
    file = literal(str(warehouse / "marts.duckdb"))
    return connection.execute(f"attach {file} as marts (read_only); use marts")


class Draft(ExitStack):
    """The next marts file, in a folder that goes when this is closed. Another core starts it as a copy
    of the last, with these studies' rows stamped with the runs that they are expected to have."""

    def __init__(self, warehouse: Path, run_ids: dict[str, str], *, afresh: bool = False):
        super().__init__()
        self.last, self.run_ids = warehouse / "marts.duckdb", run_ids
        self.file = self.enter_context(folder.draft(warehouse)) / self.last.name
        self._seal = None if afresh else _unbroken_seal(self.last)
        contracts.tables()  # or both threads would read them
        meanwhile = self.enter_context(ThreadPoolExecutor(1))
        self._copying = meanwhile.submit(self._copy) if self._seal else None

    def _copy(self) -> None:
        try:
            shutil.copyfile(self.last, self.file)
            folder.flush(self.file)
            if self.run_ids:
                with _writing(self.file) as connection:
                    restamp(connection, self.run_ids)
        except (OSError, duckdb.Error):  # as on a full disk, where the build needs the room
            self.file.unlink(missing_ok=True)

    def is_copy(self) -> bool:
        """Waits for it, and says whether it is whole, and of the file that is published now."""
        if not self._copying:
            return False
        self._copying.result()
        return self.file.exists() and self._seal == _unbroken_seal(self.last)


_started: dict[Path, Draft] = {}


def start_draft(warehouse: Path, run_ids: dict[str, str]) -> None:
    """As a build starts. This work grows with all that the marts hold, and needs nothing of tonight's."""
    if unused := _started.pop(warehouse, None):
        unused.close()
    with suppress(OSError):  # `refresh` meets it again, and tells of it
        _started[warehouse] = draft = Draft(warehouse, run_ids)
        atexit.register(draft.close)


def refresh(history: History, *, afresh: bool = False) -> list[str]:
    """A reader has the old file or the new one, whole. Returns what was wrong with the history."""
    warehouse = history.warehouse
    with _started.pop(warehouse, None) or Draft(warehouse, {}, afresh=afresh) as draft:
        file, target = draft.file, draft.last
        try:
            warnings = _load(history, draft, is_copy=draft.is_copy() and not afresh)
        except Diverged as error:
            warnings = [str(error), *_load(history, draft, is_copy=False)]
        # The log of a session that wrote to the old file would make the new one unopenable.
        target.with_name(f"{target.name}.wal").unlink(missing_ok=True)
        # Read-only, because one session with write access would lock every other out.
        folder.move_into_place(file, target, is_read_only=True)
        for mart in FOR_DBT:
            published = file_for_dbt(warehouse, mart)
            folder.move_into_place(file.with_name(published.name), published, as_private_as=target)
    with suppress(OSError):  # without it the next build only takes longer
        folder.write_text(warehouse, target.with_suffix(".json"), _seal(target))
    return warnings


def file_for_dbt(warehouse: Path, mart: str) -> Path:
    return warehouse / "published" / f"{mart}.parquet"


def _seal(file: Path) -> str:
    """Says that this code wrote this file, and that nobody has written to it since."""
    status = file.stat()
    return json.dumps(
        {"code": fingerprints.code(), "bytes": status.st_size, "written": status.st_mtime_ns}
    )


def _unbroken_seal(file: Path) -> str | None:
    with suppress(OSError):
        if (seal := _seal(file)) == file.with_suffix(".json").read_text():
            return seal
    return None


def _load(history: History, draft: Draft, *, is_copy: bool) -> list[str]:
    if not is_copy:
        draft.file.unlink(missing_ok=True)
    with _writing(draft.file) as connection:
        loader = Loader(connection, history)
        if not is_copy:
            loader.create_tables()
        loader.catch_up(draft.run_ids if is_copy else {})
        for mart in FOR_DBT:
            pieces.copy(connection, f"from {mart}", draft.file.with_name(f"{mart}.parquet"))
    return loader.warnings


@contextmanager
def _writing(file: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """In one transaction."""
    limits = {
        "temp_directory": str(file.with_name("spill")),
        "memory_limit": f"{environment.memory() * 0.2:.0f}B",
    }
    with duckdb.connect(config=dict(limits)) as connection:
        # It doubles the time of writing, to save little.
        connection.execute("set disabled_compression_methods = 'fsst'")
        # A draft that is cut short is thrown away, so it needs no log to recover from.
        options = f"storage_version '{STORAGE_VERSION}'", "recovery_mode no_wal_writes"
        connection.execute(f"{attach_to_write(file, 'marts', *options)}; begin")
        yield connection
        connection.execute("commit; checkpoint; use memory; detach marts")
