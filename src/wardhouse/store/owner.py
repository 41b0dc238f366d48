"""An output folder belongs to one dbt target, so that a trial build cannot replace production's."""

import re
from pathlib import Path

from wardhouse.errors import StudyError
from wardhouse.store import folder


def _file(warehouse: Path) -> Path:
    return warehouse / "history" / "target.txt"  # in the history, so that a backup has it


def owner_of(warehouse: Path) -> str | None:
    file = _file(warehouse)
    return (file.read_text(encoding="utf-8").strip() or None) if file.exists() else None


def assign(warehouse: Path, target: str) -> None:
    folder.write_text(warehouse, _file(warehouse), target)


def is_anothers(output: Path) -> bool:
    """Whether it is where a target publishes that does not own the output folder."""
    return output.parent.name == "targets" and owner_of(output.parents[1]) is not None


def folder_for(warehouse: Path, target: str, all_targets: list[str]) -> Path:
    """Where this target publishes: there, unless another did first."""
    owner = owner_of(warehouse)
    if owner is None and len(all_targets) > 1 and any(warehouse.glob("history/*/*/run.json")):
        raise StudyError(
            f"{warehouse} holds results, but does not say which of the profile's targets "
            f"({', '.join(all_targets)}) owns them. Say so once, with: wardhouse assign TARGET"
        )
    if owner in (None, target):
        return warehouse
    return warehouse / "targets" / re.sub(r"[^\w-]", lambda mark: f"%{ord(mark[0]):x}", target)
