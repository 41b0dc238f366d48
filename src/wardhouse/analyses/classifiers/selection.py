"""Choosing variables: backward elimination for logistic, sensitivity analysis for the others."""

import warnings
from collections.abc import Iterator

import numpy as np
from scipy.special import chdtrc
from sklearn.exceptions import ConvergenceWarning

from wardhouse.analyses.classifiers import machines
from wardhouse.modelling.design import Coding, Sample
from wardhouse.modelling.models import RiskModel
from wardhouse.modelling.regression import Regression, regress
from wardhouse.stats import discrimination, logistic

ALPHA = 0.05
SHORTLIST = 8
N_STEPS = 7
MAX_PATIENTS = 4_000
EVERY_SIZE_UP_TO = 20


def eliminate(sample: Sample, coding: Coding) -> Iterator[tuple[int, float]]:
    """Each variable that leaves, in order, with its likelihood-ratio p-value."""
    kept = list(range(len(coding.variables)))
    while kept:
        variable, p_value = _weakest(regress(sample, coding.main_terms(kept)), sample.event, kept)
        if p_value <= ALPHA:
            return
        kept.remove(variable)
        yield variable, p_value


def _weakest(regression: Regression, y: np.ndarray, variables: list[int]) -> tuple[int, float]:
    """The variable with the largest likelihood-ratio p-value; of tied ones, the last.

    Each test is a refit, so only the few that Wald's test ranks weakest are made, unless none of
    those may go.
    """
    fit, owners = regression.fit, np.array([-1, *(term[0].variable for term in regression.terms)])
    columns = {variable: np.flatnonzero(owners == variable) for variable in variables}
    if idle := [variable for variable in variables if not len(columns[variable])]:
        return idle[-1], 1.0
    if not np.isfinite(fit.covariance).all():
        return variables[-1], 0.0

    def wald(variable: int) -> float:
        own = columns[variable]
        return chdtrc(
            len(own),
            fit.beta[own] @ np.linalg.solve(fit.covariance[np.ix_(own, own)], fit.beta[own]),
        )

    tested: list[tuple[float, int]] = []
    for variable in sorted(variables, key=wald, reverse=True):
        if len(tested) >= SHORTLIST and max(tested)[0] > ALPHA:
            break
        statistic = logistic.drop_test(regression.design.z, y, fit, columns[variable])[0]
        tested.append((round(chdtrc(len(columns[variable]), statistic), 10), variable))
    p_value, variable = max(tested)
    return variable, p_value


def sensitivity(model: RiskModel, sample: Sample, coding: Coding) -> np.ndarray:
    """Each variable's share of the change in risk, when it alone moves from a typical patient."""
    typical, probes = sample.values.mean(axis=0), []
    for j, (variable, column) in enumerate(zip(coding.variables, sample.values.T, strict=True)):
        if variable.levels:
            typical[j] = np.bincount(column.astype(int)).argmax()
        probes.append(
            np.unique(column)
            if variable.levels
            else np.linspace(column.min(), column.max(), N_STEPS)
        )
    owner = np.repeat(np.arange(len(probes)), [len(steps) for steps in probes])
    patients = np.tile(typical, (len(owner), 1))
    patients[np.arange(len(owner)), owner] = np.concatenate(probes)
    risks = model.risks(patients)[:, 0]
    spread = np.array(
        [
            np.abs(risks[owner == j] - np.median(risks[owner == j])).mean()
            for j in range(len(probes))
        ]
    )
    return spread / spread.sum() if spread.sum() > 0 else np.full(len(spread), 1 / len(spread))


def ranking(importance: np.ndarray) -> list[int]:
    return np.argsort(-importance.round(12), kind="stable").tolist()


def subsample(sample: Sample) -> Sample:
    """At most 4,000 patients, as evenly split by outcome as they can be. The AUC does not mind."""
    rare, common = sorted((np.flatnonzero(sample.event), np.flatnonzero(~sample.event)), key=len)
    rare = rare[: MAX_PATIENTS // 2]
    return sample.take(np.sort(np.concatenate([rare, common[: MAX_PATIENTS - len(rare)]])))


def best_prefix(machine: machines.Machine, sample: Sample, ranked: list[int]) -> list[int]:
    """The top variables with the best AUC over inner folds; of tied sizes, the smallest."""
    splits = machines.inner_splits(sample)
    fold = sample.folds(machines.N_INNER_FOLDS)

    def area(size: int) -> float:
        estimator, x, _ = machine.prepare(sample, sorted(ranked[:size]))
        scores = np.empty(len(sample))
        for kept, held_out in splits:
            scores[held_out] = estimator.fit(x[kept], sample.event[kept]).decision_function(
                x[held_out]
            )
        return round(np.nan_to_num(discrimination.auc(sample.event, scores, fold).value), 12)

    sizes = [1]
    while sizes[-1] < len(ranked):
        step = 1 if sizes[-1] < EVERY_SIZE_UP_TO else sizes[-1] // 3
        sizes.append(min(len(ranked), sizes[-1] + step))
    with machines.quietly(), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return sorted(ranked[: max(sizes, key=area)])
