"""What a score is fitted to: one kind of event among some patients, with its inner folds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from wardhouse.data.dataset import Dataset
from wardhouse.learners.scores import Sum, Trees
from wardhouse.modelling.learner import Row
from wardhouse.stats.likelihoods import Piecewise, YesNo, cuts_with_events
from wardhouse.stats.sparse import Design

N_INNER_FOLDS = 5
ENOUGH_HELD_OUT = 800  # events. Once the inner folds have tested so many, the rest are not run
MAX_INTERVALS, EVENTS_PER_INTERVAL = 10, 15


@dataclass(frozen=True)
class InnerFold:
    is_held: np.ndarray
    learn: YesNo | Piecewise
    test: YesNo | Piecewise


@dataclass(frozen=True)
class Target:
    data: Dataset  # whose `event` is the one to fit
    horizons: tuple[int, ...]  # none for a yes/no outcome
    seed: int

    def _likelihood(
        self, rows: np.ndarray | slice, learnt_on: np.ndarray | slice
    ) -> YesNo | Piecewise:
        """A baseline hazard may change at each horizon, and after each tenth or so of the events."""
        event = self.data.event
        if not self.horizons:
            return YesNo(event[rows])
        days = self.data.follow_up
        times = days[learnt_on][event[learnt_on]]
        n_intervals = min(MAX_INTERVALS, len(times) // EVENTS_PER_INTERVAL)
        quantiles = np.quantile(times, np.linspace(0, 1, n_intervals + 1)[1:-1])
        wanted = np.union1d(quantiles.round(), self.horizons).tolist()
        return Piecewise(
            event[rows], days[rows], cuts_with_events(days[learnt_on], event[learnt_on], wanted)
        )

    @cached_property
    def likelihood(self) -> YesNo | Piecewise:
        return self._likelihood(slice(None), slice(None))

    def n_telling(self, rows: np.ndarray | slice = slice(None)) -> int:
        """Events or, for a yes/no outcome, patients with the rarer answer."""
        event = self.data.event[rows]
        return int(event.sum() if self.horizons else min(event.sum(), (~event).sum()))

    def inner_folds(self) -> Iterator[InnerFold]:
        folds, n_tested = self.data.folds(N_INNER_FOLDS), 0
        for is_held in (folds == number for number in np.unique(folds)):
            if n_tested < ENOUGH_HELD_OUT and self.n_telling(~is_held):
                n_tested += self.n_telling(is_held)
                learn, test = (self._likelihood(rows, ~is_held) for rows in (~is_held, is_held))
                yield InnerFold(is_held, learn, test)


@dataclass(frozen=True)
class Learnt:
    score: Sum | Trees
    is_converged: bool = True
    n_parameters: float | None = None  # effective ones, without the baselines
    path: list[Row] = field(default_factory=list)  # rows of `penalty_path`
    # Where its weights have a posterior: what makes any patients' design, and their covariance.
    posterior: tuple[Callable[[Dataset], Design], np.ndarray] | None = None
