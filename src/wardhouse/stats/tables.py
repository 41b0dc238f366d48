"""Counts: Wilson's interval, and Fisher's exact test of any number of levels by two outcomes."""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln, ndtri

MAX_TABLES = 500_000  # listed for each half of the levels
N_DRAWS = 100_000
TIE = 1e-7


def wilson(share: float, n: float) -> tuple[float, float]:
    """The 95% interval of a share of `n`, which need not be whole."""
    pull = ndtri(0.975) ** 2 / n
    margin = np.sqrt(pull * (share * (1 - share) + pull / 4))
    lower, upper = (share + pull / 2 + np.array([-margin, margin])) / (1 + pull)
    return max(0.0, lower), min(1.0, upper)


def fisher(events: Sequence[int], totals: Sequence[int]) -> tuple[str, float]:
    """The test's name and two-sided p-value. Too many tables to list are sampled instead."""
    hits, sizes = np.array(events), np.array(totals)
    if 2 * hits.sum() > sizes.sum():
        hits = sizes - hits
    n_hits = int(hits.sum())
    observed = _log_choose(sizes, hits).sum() + TIE
    all_ways, sizes = _log_choose(sizes.sum(), n_hits), np.sort(sizes)
    if len(sizes) == 2:  # each table follows from one cell, so all are at hand however large
        # Beyond 40 standard deviations, a table is too rare for a double.
        mean, reach = n_hits * sizes[0] // sizes.sum(), 20 * int(np.sqrt(n_hits) + 10)
        first = max(0, n_hits - sizes[1], mean - reach)
        placed = np.arange(first, min(sizes[0], n_hits, mean + reach) + 1)
        ways = _log_choose(sizes[0], placed) + _log_choose(sizes[1], n_hits - placed)
        return "fisher_exact", min(1.0, np.exp(ways[ways <= observed] - all_ways).sum())
    left, right = _fillings(sizes[0::2], n_hits), _fillings(sizes[1::2], n_hits)
    if left is None or right is None:
        draws = np.random.default_rng(0).multivariate_hypergeometric(sizes, n_hits, N_DRAWS)
        as_rare = (_log_choose(sizes, draws).sum(axis=1) <= observed).sum()
        return "fisher_monte_carlo", (1 + as_rare) / (1 + N_DRAWS)
    # Meet in the middle: each filling of one half pairs with those of the other that complete it.
    p_value = 0.0
    for used, ways in left.items():
        others = right.get(n_hits - used)
        if others is not None:
            below = np.concatenate([[-np.inf], np.logaddexp.accumulate(others)])
            rare = below[np.searchsorted(others, observed - ways, "right")]
            p_value += np.exp(ways + rare - all_ways).sum()
    return "fisher_exact", min(1.0, p_value)


def _log_choose(n: np.ndarray, k: np.ndarray | int) -> np.ndarray:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def _fillings(sizes: np.ndarray, most: int) -> dict[int, np.ndarray] | None:
    """By the events placed in these levels, the log of the ways to place them so, ascending."""
    used, ways = np.zeros(1, dtype=int), np.zeros(1)
    for size in sizes:
        placed = np.arange(min(size, most) + 1)
        if len(used) * len(placed) > 10 * MAX_TABLES:
            return None
        used, ways = (
            np.add.outer(used, placed).ravel(),
            np.add.outer(ways, _log_choose(size, placed)).ravel(),
        )
        used, ways = used[used <= most], ways[used <= most]
        if len(used) > MAX_TABLES:
            return None
    order = np.lexsort((ways, used))
    counts, starts = np.unique(used[order], return_index=True)
    return dict(zip(counts.tolist(), np.split(ways[order], starts[1:]), strict=True))


def difference_of_shares(a: tuple[float, ...], b: tuple[float, ...]) -> tuple[float, float, float]:
    """Newcombe's interval, from each share with its own. It holds where one of them is near 0."""
    difference = a[0] - b[0]
    below, above = np.hypot(a[0] - a[1], b[2] - b[0]), np.hypot(a[2] - a[0], b[0] - b[1])
    return difference, float(difference - below), float(difference + above)
