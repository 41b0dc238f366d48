"""Finding when a model's risks last ceased to mean what they had."""

import numpy as np

from wardhouse.evaluation.metrics import MIN_EVENTS, Tested

N_PERIODS = 24
BEYOND_CHANCE = 3.3  # standard errors, for the best of so many places


def start_of_latest_spell(tested: Tested, day: np.ndarray) -> float | None:
    """The `day` from which events outrun their risks, or fall short, by another margin than before."""
    if tested.predictions.are_points or tested.event.sum() < 4 * MIN_EVENTS:
        return None
    starts = np.unique(np.quantile(np.floor(day), np.arange(N_PERIODS) / N_PERIODS, method="lower"))
    period, column = np.searchsorted(starts, day, "right") - 1, tested.leading_column
    # Each period allows for its own losses to follow-up, as the latest have far the most.
    sums = np.array([_sums(tested.take(period == k), column) for k in range(len(starts))])
    before = sums.cumsum(axis=0)[:-1]
    after = sums.sum(axis=0) - before
    with np.errstate(divide="ignore", invalid="ignore"):
        (first, of_first), (last, of_last) = (
            (np.log(observed / expected), variance / observed**2)
            for observed, expected, variance, _ in (before.T, after.T)
        )
        z = np.abs(last - first) / np.sqrt(of_first + of_last)
    z = np.where(np.minimum(before[:, 3], after[:, 3]) >= 2 * MIN_EVENTS, z, 0)
    return float(starts[z.argmax() + 1]) if len(z) and z.max() > BEYOND_CHANCE else None


def _sums(tested: Tested, column: int) -> list[float]:
    """Events, those that were expected, the variance of the gap, and the events unweighted."""
    observed, risk, weight = tested.outcomes[column].known()
    return [
        weight @ observed,
        weight @ risk,
        np.square(weight * (observed - risk)).sum(),
        observed.sum(),
    ]
