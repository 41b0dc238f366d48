"""A trend in the outcome over the calendar, beyond what the predictors explain."""

from dataclasses import dataclass, replace

import numpy as np

from wardhouse.data import screening
from wardhouse.data.dataset import Dataset
from wardhouse.stats import clusters, solvers
from wardhouse.stats.likelihoods import usual_cuts
from wardhouse.stats.smoothing import smoothed

MIN_PERIODS, MAX_PERIODS, EVENTS_PER_PERIOD = 3, 20, 15
MIN_EVIDENCE = 2.5  # which chance gives in about 1 cohort of 200
MIN_GAP = 0.1  # in log-odds or log rate, between the latest level and the average patient's
# The newest rows may lack outcomes that are still to come, so they do not set the level.
UNSETTLED_DAYS, MAX_UNSETTLED = 30, 0.1
N_SAMPLED, N_STEPS = 100_000, 6
PENALTY, PERIOD_PENALTY = 5.0, 0.01


@dataclass(frozen=True)
class Trend:
    """Levels are log-odds or log rates, less the latest. They stay flat beyond the first and last time."""

    times: np.ndarray
    levels: np.ndarray
    rough_score: np.ndarray  # of the patients in whom it was found

    def applied_to(self, data: Dataset) -> Dataset:
        assert data.at is not None
        offset = np.nan_to_num(np.interp(data.at, self.times, self.levels), nan=self.levels.mean())
        return replace(data, offset=offset, rough_score=self.rough_score)


def find(data: Dataset, at: np.ndarray, is_learnt: np.ndarray | bool = True) -> Trend | None:
    """None unless it is beyond chance, and large enough to matter. Only the outcomes of `is_learnt` are used."""
    rows = np.flatnonzero(is_learnt & ~np.isnan(at))[:N_SAMPLED]
    if not len(rows):
        return None
    end = np.quantile(at[rows], 0.999, method="lower")  # past any date that was mistyped
    if data.days is None:
        settled = max(end - UNSETTLED_DAYS, np.quantile(at[rows], 1 - MAX_UNSETTLED))
        rows = rows[at[rows] <= settled]
    n_telling = data.n_telling(rows, is_timed=data.days is not None)
    n_periods = min(MAX_PERIODS, n_telling // EVENTS_PER_PERIOD)
    edges = np.quantile(at[rows], np.linspace(0, 1, n_periods + 1)[1:-1])
    at = at.clip(np.quantile(at[rows], 0.001, method="higher"), end)
    period = np.unique(np.searchsorted(edges, at[rows]), return_inverse=True)[1]
    if period.max() + 1 < MIN_PERIODS:
        return None
    z = screening.strongest(data, np.where(is_learnt, data.event, data.event[rows].mean()))
    learnt = replace(data, offset=None).take(rows)
    weights, estimates, information = _by_period(learnt, z[rows], period)
    # The last time is the end of the training period, which has no estimate of its own.
    times = np.append(np.bincount(period, at[rows]) / np.bincount(period), end + 1e-6)
    levels, evidence = smoothed(times, np.pad(estimates, (0, 1)), np.pad(information, (0, 1)))
    levels = levels - levels[-1]
    if evidence < MIN_EVIDENCE or np.abs(levels[period]).mean() < MIN_GAP:
        return None
    return Trend(times, levels, z @ weights)


def followed(data: Dataset) -> Dataset:
    """With the trend of exactly these rows, if they have one."""
    assert data.at is not None
    trend = find(data, data.at)
    return trend.applied_to(data) if trend else replace(data, offset=None, rough_score=None)


def _by_period(data: Dataset, z: np.ndarray, period: np.ndarray) -> tuple[np.ndarray, ...]:
    """A ridge fit of the predictors and the periods together: the weights of the first, the levels of the
    second, and the information on those levels."""
    likelihood = data.likelihood(None if data.days is None else usual_cuts(data.days, data.event))
    x, n_terms = np.hstack([z, np.eye(period.max() + 1)[period]]), z.shape[1]
    penalties = np.where(np.arange(x.shape[1]) < n_terms, PENALTY, PERIOD_PENALTY)
    weights, state = np.zeros(x.shape[1]), likelihood.at(np.zeros(len(x)))
    for _ in range(N_STEPS):
        curvature = state.information(x) + np.diag(penalties)
        step = -np.linalg.solve(curvature, state.residual @ x + penalties * weights)
        weights, state = solvers.step_down(x, likelihood, weights, state, step, penalties)
    information = np.linalg.inv(np.linalg.inv(curvature)[n_terms:, n_terms:])
    # A person's several rows tell less than as many people would.
    n_alike = clusters.design_effect(state.residual, data.clusters)
    return weights[:n_terms], weights[n_terms:], information / n_alike
