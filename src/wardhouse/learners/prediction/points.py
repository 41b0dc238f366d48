"""A card: a few predictors in bands, and a small whole number for each band.

The cuts and the numbers are those that best reproduce the model of all the predictors.
"""

from collections.abc import Iterator
from itertools import count, pairwise
from math import floor, log10
from typing import NamedTuple

import numpy as np

from wardhouse.data.dataset import Dataset
from wardhouse.data.encoder import Encoder
from wardhouse.learners.prediction import shortlist
from wardhouse.learners.prediction.target import Learnt, Target
from wardhouse.learners.scores import Band, Curve, Points, Sum
from wardhouse.stats import projection, solvers
from wardhouse.stats.likelihoods import FEWEST_EVENTS, Likelihood
from wardhouse.stats.projection import Projection

MAX_CUTS, MAX_POINTS = 4, 9  # for one predictor
WORTH_A_CUT = 0.003  # of the full model's spread
WORTH_MORE_POINTS = 0.01
QUANTILES = np.arange(0.025, 1, 0.05)


class Step(NamedTuple):
    """What earns points: a level, a gap, or a number's being at or above a cut."""

    variable: int
    term: int
    cut: float | None = None  # in the units of the clean values

    def threshold(self, encoder: Encoder) -> float:
        """In those of its term. It is a hair low, so that no rounding puts the cut itself beneath it."""
        if self.cut is None:
            return 0.5
        centre = encoder.terms[self.term].factors[0].centre
        return self.cut / encoder.unit_of(self.term) - centre - _hair(encoder, self.variable)


def _hair(encoder: Encoder, index: int) -> float:
    variable = encoder.variables[index]
    return 1e-13 * max(abs(variable.low), abs(variable.high))


def _taken(steps: list[Step], data: Dataset) -> np.ndarray:
    """Patients by steps."""
    thresholds = [step.threshold(data.encoder) for step in steps]
    return (data.matrix([step.term for step in steps]) >= thresholds).astype(float)


def points(target: Target) -> Learnt:
    sample = target.data.take(slice(shortlist.N_SAMPLED))
    offered = [step for term in target.terms for step in _steps_of(term, sample)]
    fit = shortlist.project(target, _taken(offered, sample))
    _add_steps(fit, offered, sample.encoder)
    steps = [offered[column] for column in fit.added]
    card = _card(steps, _optimised(fit, steps, sample.encoder), sample.encoder)
    assert target.guide is not None
    total = card.total.of(target.data)
    # Each of the two overstates: one for having seen the outcomes, and one for the predictors that are left out.
    per_point = min(
        weight_of(total, target.likelihood),
        projection.slope(total, target.guide, target.guide_weight),
    )
    return Learnt(
        card.model_copy(update={"per_point": max(0.0, per_point)}), n_parameters=len(steps)
    )


def weight_of(total: np.ndarray, likelihood: Likelihood) -> float:
    """What a point adds to the log-odds or log hazard."""
    [solution] = solvers.ridge_path((total - total.mean())[:, None], likelihood, [1.0])
    return float(solution.weights[0])


def _steps_of(term: int, data: Dataset) -> Iterator[Step]:
    [factor] = data.encoder.terms[term].factors
    if factor.level is not None:
        yield Step(factor.variable, term)
        return
    values = data.values_of([factor.variable])[:, 0] * data.encoder.unit_of(term)
    if data.gaps is not None and factor.variable < data.encoder.n_scalars:
        values = values[~data.gaps[:, factor.variable]]
    for cut in round_cuts(values[~np.isnan(values)]):
        yield Step(factor.variable, term, cut)


def round_cuts(values: np.ndarray) -> list[float]:
    """The roundest number in each twentieth or so of the values, and just above any value that many share."""
    if not len(values):
        return []
    distinct, counts = np.unique(values, return_counts=True)
    is_heaped = counts >= 0.05 * len(values)
    edges = np.unique(
        [*np.quantile(values, QUANTILES, method="lower"), *distinct[1:][is_heaped[:-1]]]
    )
    cuts = (_roundest(low, high) for low, high in pairwise(edges))
    return [
        cut for cut in cuts if min((values < cut).sum(), (values >= cut).sum()) >= FEWEST_EVENTS
    ]


def _roundest(low: float, high: float) -> float:
    """Above `low`, and at most `high`."""
    for power in count(floor(log10(max(abs(low), abs(high)))) + 1, -1):
        for size in (10.0**power, 10.0**power / 2, 10.0**power / 5):
            if low < (cut := float(f"{floor(high / size + 1e-9) * size:.15g}")) <= high:
                return cut + 0.0
        if 10.0**power < 1e-14 * abs(high):
            break
    return float(high)


def _add_steps(fit: Projection, offered: list[Step], encoder: Encoder) -> None:
    left = set(range(len(offered)))
    while left:
        best = max(sorted(left), key=lambda column: round(fit.gain([column]), 9))
        if fit.gain([best]) <= WORTH_A_CUT * fit.spread:
            break
        fit.add([best])
        left.remove(best)
        term = offered[best].term
        if sum(offered[column].term == term for column in fit.added) == MAX_CUTS:
            left = {column for column in left if offered[column].term != term}
    # A rare level explains little, but has its line on the card, and must not pass for the reference.
    listed = {offered[column].variable for column in fit.added}
    for column in sorted(left):
        if (
            offered[column].variable in listed
            and encoder.variables[offered[column].variable].levels
        ):
            fit.add([column])


def _optimised(fit: Projection, steps: list[Step], encoder: Encoder) -> np.ndarray:
    """The smallest points that do about as well as any."""
    if not steps:
        return np.empty(0)
    items = [_bands(variable, steps, encoder)[1] for variable in {step.variable for step in steps}]

    def highest(tries: np.ndarray) -> np.ndarray:
        return np.max([np.ptp(tries @ taken.T, axis=-1) for taken in items], axis=0)

    ideal = fit.weights()[fit.added]
    cards = [
        fit.whole_numbers(
            np.trunc(ideal * most / highest(ideal)),
            lambda tries, most=most: highest(tries) <= most,  # type: ignore[misc]
        )
        for most in range(1, MAX_POINTS + 1)
    ]
    enough = (1 - WORTH_MORE_POINTS) * max(explained for _, explained in cards)
    return next(weights for weights, explained in cards if explained >= enough)


def _bands(index: int, steps: list[Step], encoder: Encoder) -> tuple[list[Band], np.ndarray]:
    """One predictor's lines of a card, without their points, and the steps that each has taken."""
    variable = encoder.variables[index]
    bands = [Band(variable.name, level) for level in variable.levels]
    values = list(map(float, range(len(bands))))
    is_count = bool(variable.feature and not variable.feature.is_measure)
    if not variable.levels:
        cuts = sorted(step.cut for step in steps if step.variable == index and step.cut is not None)
        for low, high in pairwise([None, *cuts, None]):
            bands.append(Band(variable.name, _in_words(low, high, is_count=is_count), low, high))
        values = [0 if is_count else variable.low, *(cut / variable.unit for cut in cuts)]
    if not is_count and (variable.feature or encoder.imputer):
        bands.append(Band(variable.name, "not measured" if variable.feature else "not known"))
        values.append(np.nan)
    patients = encoder.transform(Dataset.typical(encoder, [(index, value) for value in values]))
    return bands, _taken(steps, patients) * [step.variable == index for step in steps]


def _in_words(low: float | None, high: float | None, *, is_count: bool) -> str:
    if high is None:
        return "any value" if low is None else f"{low:.15g} or more"
    if low is None:
        return "none" if is_count and high == 1 else f"under {high:.15g}"
    return f"{low:.15g} to under {high:.15g}"


def _card(steps: list[Step], weights: np.ndarray, encoder: Encoder) -> Points:
    """Each predictor's lowest band has 0. Those that count most come first."""
    steps, weights = (
        [step for step, n in zip(steps, weights, strict=True) if n],
        weights[weights != 0],
    )
    items, constant = [], 0
    for variable in sorted({step.variable for step in steps}):
        bands, taken = _bands(variable, steps, encoder)
        earned = (taken @ weights).astype(int)
        constant -= earned.min()
        items.append(
            [b._replace(points=int(n)) for b, n in zip(bands, earned - earned.min(), strict=True)]
        )
    items.sort(key=lambda bands: -max(band.points for band in bands))
    by_step = dict(
        sorted(
            zip(steps, weights.tolist(), strict=True), key=lambda pair: (pair[0].term, pair[0].cut)
        )
    )
    flags = {step.term: weight for step, weight in by_step.items() if step.cut is None}
    numbers = dict.fromkeys(step.term for step in by_step if step.cut is not None)
    total = Sum(
        constant=constant,
        lines=tuple(flags),
        weights=tuple(flags.values()),
        curves=tuple(
            _stairs({s: n for s, n in by_step.items() if s.term == term}, encoder)
            for term in numbers
        ),
    )
    return Points(total=total, bands=tuple(band for bands in items for band in bands))


def _stairs(rises: dict[Step, float], encoder: Encoder) -> Curve:
    """Of one number. It rises within a hair, and ends flat so that it is never taken for a line."""
    first = next(iter(rises))
    x = np.add.outer(
        [step.threshold(encoder) for step in rises], [-_hair(encoder, first.variable), 0]
    ).ravel()
    y = np.repeat(np.cumsum([0, *rises.values()]), 2)[1:]
    return Curve(term=first.term, x=[*x, x[-1] + abs(x[-1]) + 1], y=y.tolist())
