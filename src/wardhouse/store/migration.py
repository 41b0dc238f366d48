"""From history format 1, whose runs did not list their files, to format 2.

A run gains `files.json` and a fit its `version`, and nothing else is touched. So a migration that is killed leaves each
run either as it was or complete, and the next build carries on.
"""

from pathlib import Path

import duckdb

from wardhouse import fingerprints
from wardhouse.sql import read_parquet

# A mart with no rows had no file, so only the loss of these can be seen.
OF_DATA = [
    "attrition",
    "baseline_characteristics",
    "patient_values",
    "patients",
    "quality_checks",
    "terms",
]
OF_FITS = [
    "coefficients",
    "fitted_models",
    "model_checks",
    "performance",
    "predictions",
    "stored_models",
]
UNTRUSTED = ""  # no file has this checksum


def checksums(run_folder: Path, status: str, has_scores: bool) -> tuple[dict[str, str], bool]:
    """Those of a run's files, and whether all that it must have are there and can be read."""
    found = {
        path.name: fingerprints.checksum(path) if _is_readable(path) else UNTRUSTED
        for path in sorted(run_folder.glob("*.parquet"))
    }
    if status in ("fitted", "scored") and not (run_folder / "pruned").exists():
        required = [*OF_DATA, *(OF_FITS if status == "fitted" else [])]
        for table in [*required, "scores"] if has_scores else required:
            found.setdefault(f"{table}.parquet", UNTRUSTED)
    return found, UNTRUSTED not in found.values()


def was_fitted(run_folder: Path) -> bool:
    """Only a fit stored these, and `prune` kept them."""
    return any(
        (run_folder / f"{name}.parquet").exists() for name in ("coefficients", "performance")
    )


def _is_readable(path: Path) -> bool:
    try:
        with duckdb.connect() as connection:
            connection.sql(f"select max(hash(*columns(*))) from {read_parquet([path])}").fetchall()
    except duckdb.Error:
        return False
    return True
