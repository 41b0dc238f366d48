"""Hiding small counts. This reduces the chance of disclosure; it is no guarantee."""

from collections.abc import Sequence

import numpy as np

HIDDEN = "hidden"


def is_small(limit: int, *counts: float) -> bool:
    return any(0 < count < limit for count in counts)


def to_hide(counts: Sequence[int], limit: int) -> set[int]:
    """Of counts whose total is shown: the small ones, and enough others that none can be worked out."""
    hidden = {i for i, count in enumerate(counts) if is_small(limit, count)}
    for i in sorted(range(len(counts)), key=counts.__getitem__):
        if hidden and counts[i] and (len(hidden) < 2 or sum(counts[j] for j in hidden) < limit):
            hidden.add(i)
    return hidden


def count(value: int, is_hidden: bool) -> str:
    return HIDDEN if is_hidden else f"{value:,}"


def bins(limit: int, *counts: Sequence[float] | np.ndarray) -> np.ndarray:
    """A bin for each position, joining neighbours until each bin has `limit` of every kind of count."""
    table = np.array(counts, dtype=float).T
    found, number, filled = np.zeros(len(table), dtype=int), 0, np.zeros(len(counts))
    for i, row in enumerate(table):
        found[i], filled = number, filled + row
        if (filled >= limit - 1e-6).all():
            number, filled = number + 1, filled * 0
    return np.minimum(found, max(number - 1, 0))  # what is left over joins the last full bin
