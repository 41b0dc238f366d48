"""Who is flagged, and who is a control. Nothing here touches a database or a file."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pandas as pd

from wardhouse.spec.serve import Flag


def are_controls(study: str, people: Iterable[str | None], share: float | None) -> np.ndarray:
    """Each person has a number from 0 to 1 for good, so that a larger share only adds controls."""

    def number(person: str) -> float:
        return int.from_bytes(hashlib.sha256(f"{study}\n{person}".encode()).digest()[:8]) / 2**64

    return np.array(
        [bool(share and isinstance(p, str) and number(p) < share) for p in people], bool
    )


def flags(flag: Flag, score: pd.Series, is_due: pd.Series, is_control: pd.Series) -> pd.DataFrame:
    """`is_flagged_alike` is what the rule gives if the controls take their places too, so it is blind to
    each patient's arm. A patient without a `score` is flagged, and takes no place."""
    if flag.top is None:
        alike = listed = score >= flag.risk
    else:
        alike, listed = (
            score.where(competes).rank(ascending=False, method="min") <= flag.top
            for competes in (is_due, is_due & ~is_control)
        )
    return pd.DataFrame(
        {"is_flagged": alike | listed | score.isna(), "is_flagged_alike": alike | score.isna()}
    )
