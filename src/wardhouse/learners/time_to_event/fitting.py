"""Fitting one rate to one set of patients: scaling, the choice of penalty, and the way back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Any

import numpy as np

from wardhouse.data.dataset import Dataset, of_rows
from wardhouse.learners.time_to_event import linear_rate, log_rate
from wardhouse.learners.time_to_event.models import Rate
from wardhouse.modelling.learner import Row
from wardhouse.stats import clusters, sparse
from wardhouse.stats.likelihoods import cuts_with_events
from wardhouse.stats.linear import standardise
from wardhouse.stats.solvers import Solution

STEP = 0.05 ** (1 / 19)  # so that the twentieth penalty is 5% of the first
MAX_PENALTIES = 60
# Tuning stops so many steps past the best penalty, or sooner once the loss is clearly rising.
PATIENCE, HASTE = 8, 3
N_INNER_FOLDS, INNER_TOLERANCE = 5, 1e-3


@dataclass
class RateFit:
    rate: Rate
    n_baselines: int
    is_converged: bool
    path: list[Row] = field(default_factory=list)
    # Without a penalty only:
    covariance: np.ndarray | None = None  # of the first baseline and the weights
    redundant: tuple[int, ...] = ()
    runaway: tuple[int, ...] = ()


def _problem(
    form: str, x: np.ndarray, data: Dataset, cuts: list[float], rows: Any = slice(None)
) -> Any:
    x, event = x if isinstance(rows, slice) else sparse.rows_of(x, rows), data.event[rows]
    if form == "linear_rate":
        return linear_rate.LinearRateProblem(x, event, data.days_at_risk[rows])
    return log_rate.LogRateProblem(x, event, data.follow_up[rows], cuts, of_rows(data.entry, rows))


def fit(
    form: str,
    data: Dataset,
    terms: Sequence[int],
    horizons: Sequence[int],
    wanted_cuts: Sequence[int],
    penalty: float | str,
) -> RateFit:
    x = data.matrix(terms)
    if penalty == 0:
        design = standardise(x)
        kept, mean, scale = design.kept, design.mean, design.scale
    else:
        # A set penalty acts on the paper's [0, 1] scale. One outlier wrecks that, so tuning uses SDs.
        kept = np.flatnonzero(np.ptp(x, axis=0) > 0)
        mean = x.mean(axis=0)[kept]
        scale = (x.std(axis=0) if isinstance(penalty, str) else np.ptp(x, axis=0))[kept]
    x = np.asfortranarray((x[:, kept] - mean) / scale)
    cuts = (
        cuts_with_events(data.follow_up, data.event, wanted_cuts)
        if form == "piecewise_rate"
        else []
    )
    problem = _problem(form, x, data, cuts)
    path: list[Row] = []
    runaway = np.empty(0, dtype=int)
    if isinstance(penalty, str):
        solution, path = _tune(form, problem, data, cuts, penalty)
    elif penalty:
        solution = _at(problem, penalty)
    else:
        solution, runaway = problem.unpenalised()

    weights = solution.weights / scale
    used = np.flatnonzero(weights) if penalty else np.arange(len(kept))
    baselines = solution.baselines[np.searchsorted(cuts, [*horizons, np.inf])] - weights @ mean
    rate = Rate(
        terms=tuple(terms[j] for j in kept[used]),
        weights=tuple(weights[used]),
        baselines=tuple(baselines),
        floor=linear_rate.FLOOR * problem.crude if form == "linear_rate" else None,
    )
    rate_fit = RateFit(rate, len(cuts) + 1, solution.is_converged, path)
    if penalty == 0:
        rate_fit.runaway = tuple(terms[j] for j in kept[runaway])
        rate_fit.redundant = tuple(term for j, term in enumerate(terms) if j not in kept)
        if solution.is_converged and (covariance := problem.covariance(solution)) is not None:
            if data.clusters is not None:
                covariance = clusters.sandwich(covariance, problem.scores(solution), data.clusters)
            reported = [0, *range(len(cuts) + 1, len(covariance))]
            transform = design.to_original()
            rate_fit.covariance = transform @ covariance[np.ix_(reported, reported)] @ transform.T
    return rate_fit


def _falling(largest: float) -> Iterator[float]:
    return (largest * STEP**step for step in count())


def _at(problem: Any, penalty: float) -> Solution:
    """Newton's method needs a near start, so it comes down a path."""
    steps, largest = [penalty], problem.largest_penalty()
    while 2 * steps[0] < largest:
        steps.insert(0, 2 * steps[0])
    return list(problem.path(iter(steps)))[-1]


def _tune(
    form: str, problem: Any, data: Dataset, cuts: list[float], rule: str
) -> tuple[Solution, list[Row]]:
    """Choose the penalty by inner cross-validation. It is per patient, so that folds share it."""
    n, days, event = len(data), data.follow_up, data.event
    largest = max(problem.largest_penalty(), 1e-6) / n
    folds = data.folds(N_INNER_FOLDS)

    def losses(is_held: np.ndarray) -> Iterator[float]:
        fold_cuts = cuts_with_events(days[~is_held], event[~is_held], cuts)
        learn, test = (
            _problem(form, problem.x, data, fold_cuts, rows) for rows in (~is_held, is_held)
        )
        for solution in learn.path(_falling(largest * len(learn.x)), INNER_TOLERANCE):
            yield learn.loss_of(test, solution) / len(test.x)

    paths = [losses(folds == k) for k in np.unique(folds) if event[folds != k].any()]
    steps = []
    for of_folds in islice(zip(*paths, strict=True), MAX_PENALTIES):
        steps.append(of_folds)
        table = np.array(steps).T
        mean = table.mean(axis=0)
        # Of each penalty's loss less the best's. Folds differ in loss whatever the penalty, and an
        # error that included this would allow a penalty so strong that every risk is near the average.
        excess = table - table[:, [mean.argmin()]]
        error = excess.std(axis=0, ddof=int(len(table) > 1)) / np.sqrt(len(table))
        is_rising = excess[:, -1].mean() > 2 * error[-1]
        if len(mean) - mean.argmin() > (HASTE if is_rising else PATIENCE):
            break
    allowed = mean.min() + (error if rule == "one_standard_error" else 0)
    chosen = int(np.argmax(mean <= allowed + 1e-12))
    solutions = list(islice(problem.path(_falling(largest * n)), chosen + 1))
    rows = [
        {
            "step": step + 1,
            "penalty": largest * STEP**step,
            "n_terms": np.count_nonzero(solutions[step].weights) if step <= chosen else None,
            "held_out_loss": mean[step],
            "std_error": error[step],
            "is_chosen": step == chosen,
        }
        for step in range(len(mean))
    ]
    return solutions[-1], rows
