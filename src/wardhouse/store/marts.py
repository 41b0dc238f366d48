"""Bringing `marts.duckdb` up to date with the history, and renaming it into place.

A night changes little, so the last file is copied and only new runs are read. Any doubt about that
file makes a new one from the history alone.
"""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import duckdb

from wardhouse import environment, fingerprints
from wardhouse.errors import StudyError
from wardhouse.sql import ROW_GROUP, literal
from wardhouse.store import folder, pieces
from wardhouse.store.history import History
from wardhouse.store.loading import Diverged, Loader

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


def refresh(history: History, *, afresh: bool = False) -> list[str]:
    """A reader has the old file or the new one, whole. Returns what was wrong with the history."""
    target, seal = history.warehouse / "marts.duckdb", history.warehouse / "marts.json"
    with folder.draft(history.warehouse) as work:
        file, is_copy = work / target.name, False
        with suppress(OSError):
            if not afresh and seal.read_text() == _seal(target):
                shutil.copyfile(target, file)
                is_copy = seal.read_text() == _seal(target)  # still
        try:
            with ThreadPoolExecutor(1) as meanwhile:
                if is_copy:  # or the first commit would wait for all of it to reach the disk
                    meanwhile.submit(folder.flush, file)
                warnings = _load(history, file, is_copy)
        except Diverged as error:
            warnings = [str(error), *_load(history, file, is_copy=False)]
        # The log of a session that wrote to the old file would make the new one unopenable.
        target.with_name(f"{target.name}.wal").unlink(missing_ok=True)
        # Read-only, because one session with write access would lock every other out.
        folder.move_into_place(file, target, is_read_only=True)
        for mart in FOR_DBT:
            published = file_for_dbt(history.warehouse, mart)
            folder.move_into_place(work / published.name, published, as_private_as=target)
    with suppress(OSError):  # without it the next build only takes longer
        folder.write_text(history.warehouse, seal, _seal(target))
    return warnings


def file_for_dbt(warehouse: Path, mart: str) -> Path:
    return warehouse / "published" / f"{mart}.parquet"


def _seal(file: Path) -> str:
    """Says that this code wrote this file, and that nobody has written to it since."""
    status = file.stat()
    return json.dumps(
        {"code": fingerprints.code(), "bytes": status.st_size, "written": status.st_mtime_ns}
    )


def _load(history: History, file: Path, is_copy: bool) -> list[str]:
    if not is_copy:
        file.unlink(missing_ok=True)
    limits = {
        "temp_directory": str(file.with_name("spill")),
        "memory_limit": f"{environment.memory() * 0.2:.0f}B",
        "write_buffer_row_group_count": "1",  # or one core would pack them all, at the end
    }
    with duckdb.connect(config=dict(limits)) as connection:
        # It doubles the time of writing, to save little.
        connection.execute("set disabled_compression_methods = 'fsst'")
        layout = f"storage_version '{STORAGE_VERSION}', row_group_size {ROW_GROUP}"
        # A draft that is cut short is thrown away, so it needs no log to recover from.
        connection.execute(
            f"attach {literal(str(file))} as marts ({layout}, recovery_mode no_wal_writes)"
        )
        connection.execute("use marts; begin")
        loader = Loader(connection, history)
        if not is_copy:
            loader.create_tables()
        loader.catch_up()
        for mart in FOR_DBT:
            pieces.copy(connection, f"from {mart}", file.with_name(f"{mart}.parquet"))
        connection.execute("commit; checkpoint; use memory; detach marts")
    return loader.warnings
