"""Safe changes to the output folder: one writer at a time, and nothing half written in place."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from wardhouse.errors import StudyError

_held: dict[Path, FileLock] = {}


def claim(warehouse: Path) -> None:
    """Make the folder and lock it until this process ends, however it ends."""
    if warehouse in _held:
        return
    try:
        warehouse.mkdir(0o750, parents=True, exist_ok=True)
        lock = FileLock(warehouse / "build.lock", thread_local=False)
        lock.acquire(timeout=0)
        if not (warehouse / ".gitignore").exists():
            # It holds patient data, wherever WARDHOUSE_DIR puts it.
            write_text(warehouse, warehouse / ".gitignore", "*\n")
    except Timeout:
        raise StudyError(f"Another build is using {warehouse}. Try again when it ends.") from None
    except OSError as error:
        raise StudyError(f"{warehouse} cannot be written: {error.strerror}.") from None
    _held[warehouse] = lock
    shutil.rmtree(warehouse / "unfinished", ignore_errors=True)


@contextmanager
def draft(warehouse: Path) -> Iterator[Path]:
    """A folder to write in. Whatever has not been moved out of it is removed afterwards."""
    folder = warehouse / "unfinished" / uuid4().hex
    folder.parent.mkdir(0o700, exist_ok=True)
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def draft_beside(target: Path) -> Iterator[Path]:
    """A file to write, on the target's own disk and closed to others. One that a kill left is replaced."""
    file = target.with_name(f".{target.name}.unfinished")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)
    file.touch(0o600)
    try:
        yield file
    finally:
        file.unlink(missing_ok=True)


def move_into_place(
    finished: Path, target: Path, *, is_read_only: bool = False, as_private_as: Path | None = None
) -> None:
    """Flush a file or folder to disk, then rename it, so that a crash leaves all or nothing."""
    if as_private_as:
        _keep_access(as_private_as, finished)
        if target.is_file():
            finished.chmod(finished.stat().st_mode & target.stat().st_mode)
    elif target.is_file():
        _keep_access(target, finished)
    if is_read_only:
        finished.chmod(finished.stat().st_mode & 0o555)
    for path in [*finished.iterdir(), finished] if finished.is_dir() else [finished]:
        flush(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    os.replace(finished, target)
    flush(target.parent)


def _keep_access(old: Path, new: Path) -> None:
    """Whoever could not read the old file cannot read its replacement."""
    with suppress(OSError, AttributeError):  # it may have none, or the system no access lists
        os.removexattr(new, "system.posix_acl_access")  # inherited from the folder's default
    shutil.copystat(old, new)
    new.touch()
    if new.stat().st_gid != old.stat().st_gid:
        try:
            os.chown(new, -1, old.stat().st_gid)
        except PermissionError:
            new.chmod(new.stat().st_mode & 0o700)


def write_text(warehouse: Path, target: Path, text: str) -> None:
    with draft(warehouse) as folder:
        (folder / target.name).write_text(text, encoding="utf-8")
        move_into_place(folder / target.name, target)


def remove(warehouse: Path, path: Path) -> None:
    """Take a folder away at once, and only then delete what is in it."""
    with draft(warehouse) as folder:
        os.replace(path, folder / "removed")


def flush(path: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
