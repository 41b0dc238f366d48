"""What a score is fitted to: one kind of event among some patients, with its inner folds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from wardhouse.data.dataset import Dataset
from wardhouse.learners.scores import Points, Score, Sum
from wardhouse.modelling.learner import Row
from wardhouse.stats import projection
from wardhouse.stats.likelihoods import Piecewise, YesNo, usual_cuts
from wardhouse.stats.sparse import Design

N_INNER_FOLDS = 5
ENOUGH_HELD_OUT = 800  # events. Once the inner folds have tested so many, the rest are not run
# Each family's function from a `Target` to what is `Learnt`, and its `method` in the marts.
FAMILIES = {
    "points": ("points:points", "whole_numbers"),
    "lasso": ("regressions:lasso", "l1_penalised"),
    "ridge": ("regressions:ridge", "l2_penalised"),
    "additive": ("additive:additive", "penalised_curves"),
    "boosted": ("boosting:boosted", "boosted_trees"),
    "blend": ("blend:blend", "blend"),
}


@dataclass
class Learnt:
    score: Score
    is_converged: bool = True
    n_parameters: float | None = None  # effective ones, without the baselines
    path: list[Row] = field(default_factory=list)  # rows of `penalty_path`
    held_out: np.ndarray | None = (
        None  # each row's score in the inner folds; NaN if it was not tested
    )
    # Where its weights have a posterior: what makes any patients' design, and their covariance.
    posterior: tuple[Callable[[Dataset], Design], np.ndarray] | None = None
    apparent: np.ndarray | None = None  # see `Target.scores`


@dataclass(frozen=True)
class InnerFold:
    is_held: np.ndarray
    learn: YesNo | Piecewise
    test: YesNo | Piecewise


class Tuning(NamedTuple):
    losses: list[float]  # per patient, at each step that was tried
    chosen: int
    held_out: np.ndarray


Step = tuple[
    np.ndarray, np.ndarray
]  # of a fold's growing model: its held-out scores, and its baselines


@dataclass(frozen=True)
class Target:
    data: Dataset  # whose `event` is the one to fit
    horizons: tuple[int, ...]  # none for a yes/no outcome
    seed: int
    by_family: dict[str, Learnt] = field(default_factory=dict)
    # For a short model: those that it may use, and each patient's score from a model of them all.
    variables: tuple[int, ...] | None = None
    guide: np.ndarray | None = None

    @cached_property
    def terms(self) -> list[int]:
        encoder = self.data.encoder
        if self.variables is None:
            return encoder.telling_terms
        return [
            t
            for t in encoder.telling_terms
            if encoder.terms[t].factors[0].variable in self.variables
        ]

    @cached_property
    def guide_weight(self) -> np.ndarray:
        """How much it matters to come close to each patient's `guide`."""
        assert self.guide is not None
        return self.likelihood.at(self.guide).weight.clip(0)

    def learnt(self, family: str) -> Learnt:
        """Each family is fitted once, however many models it is a part of."""
        if family not in self.by_family:
            learnt = resolve_name(f"{__package__}.{FAMILIES[family][0]}")(self)
            self.by_family[family] = self._tempered(learnt)
        return self.by_family[family]

    def _tempered(self, learnt: Learnt) -> Learnt:
        """Predictors that were chosen among these patients look too good in them, and in any inner fold."""
        if self.guide is None or isinstance(learnt.score, Points):
            return learnt
        factor = min(1, projection.slope(self.scores(learnt), self.guide, self.guide_weight))
        score = learnt.score.times(factor) if factor > 1e-6 else Sum()
        return replace(learnt, score=score, apparent=None, posterior=None)

    def scores(self, learnt: Learnt) -> np.ndarray:
        """Of its own patients. Hundreds of trees are slow to apply, so they are kept."""
        if learnt.apparent is None:
            learnt.apparent = learnt.score.of(self.data)
        return learnt.apparent

    def _cuts(self, rows: np.ndarray | slice) -> list[float] | None:
        if not self.horizons:
            return None
        return usual_cuts(self.data.follow_up[rows], self.data.event[rows], self.horizons)

    @cached_property
    def likelihood(self) -> YesNo | Piecewise:
        return self.data.likelihood(self._cuts(slice(None)))

    def n_telling(self, rows: np.ndarray | slice = slice(None)) -> int:
        return self.data.n_telling(rows, is_timed=bool(self.horizons))

    @cached_property
    def inner_folds(self) -> list[InnerFold]:
        numbers, n_tested, folds = self.data.folds(N_INNER_FOLDS), 0, []
        for is_held in (numbers == number for number in np.unique(numbers)):
            if n_tested < ENOUGH_HELD_OUT and self.n_telling(~is_held):
                n_tested += self.n_telling(is_held)
                cuts = self._cuts(~is_held)
                learn, test = (self.data.likelihood(cuts, rows) for rows in (~is_held, is_held))
                folds.append(InnerFold(is_held, learn, test))
        return folds

    def tune(self, steps: Iterable[Sequence[Step]], *, patience: int, fewest: int = 0) -> Tuning:
        """The inner folds take their steps together, and stop so many after the best."""
        folds, held_out = self.inner_folds, np.full(len(self.data), np.nan)
        losses: list[float] = []
        chosen = 0
        for step, of_folds in enumerate(steps):
            results = list(zip(folds, of_folds, strict=True))
            losses.append(
                float(np.mean([fold.test.losses(*each).mean() for fold, each in results]))
            )
            if not step or losses[step] < losses[chosen] - 1e-7:  # less is only rounding
                chosen = step
                for fold, (score, _) in results:
                    held_out[fold.is_held] = score - score.mean()
            if step - chosen >= patience and step >= fewest:
                break
        return Tuning(losses, chosen, held_out)
