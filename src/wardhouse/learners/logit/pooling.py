"""Inference when values are missing: multiple imputation and Rubin's rules."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from wardhouse.data import imputation
from wardhouse.data.cohort import Cohort
from wardhouse.data.dataset import Dataset
from wardhouse.errors import StudyError
from wardhouse.learners.logistic import has_products
from wardhouse.modelling import parallel, term_tests
from wardhouse.modelling.learner import Coefficients, Fitted
from wardhouse.stats import clusters, inference, logistic
from wardhouse.stats.linear import standardise

N_IMPUTATIONS = 20

# Whether it is by Firth and converged, then the estimates, their variances and their covariance.
Estimates = tuple[bool, bool, np.ndarray, np.ndarray, np.ndarray]


def pool(cohort: Cohort, models: list[Fitted]) -> None:
    """Replace each model's coefficients with pooled ones. Its risks stay those of one imputation."""
    designs = [list(fitted.model.linear_terms() or ()) for fitted in models if fitted.model]

    def fit_all(by_firth: list[bool]) -> list[tuple[Estimates, ...]]:
        shared = (cohort.raw_training, cohort.study.seed, designs, by_firth)
        draws = parallel.run(
            fit_one_draw,
            shared,
            range(N_IMPUTATIONS),
            doing=f"{cohort.name}: imputations",
            n_bytes=cohort.raw_training.n_bytes,
        )
        return list(zip(*draws, strict=True))

    results = fit_all([False] * len(models))
    # Estimates by two methods cannot be pooled, so if one draw needs Firth all get it.
    if any(len({draw[0] for draw in draws}) > 1 for draws in results):
        results = fit_all([any(draw[0] for draw in draws) for draws in results])
    for fitted, terms, draws in zip(models, designs, results, strict=True):
        is_firth, is_converged, estimates, variances, covariances = map(
            np.array, zip(*draws, strict=True)
        )
        data = cohort.raw_training
        df = min(len(data) - len(terms) - 1, clusters.degrees_of_freedom(data.units, len(terms)))
        pooled = inference.pool(estimates, variances, df)
        fitted.coefficients = Coefficients(terms=terms, columns=pooled.to_dict("list"))
        if has_products(data, terms) and not is_firth.any():
            between = np.cov(estimates[:, 1:], rowvar=False) * (1 + 1 / N_IMPUTATIONS)
            fitted.coefficients.covariance = (
                covariances[:, 1:, 1:].mean(axis=0) + between
            ).tolist()
        fitted.method = "firth" if is_firth.any() else "maximum_likelihood"
        fitted.status = fitted.status if is_converged.all() else "not_converged"
        fitted.log_likelihood = None
        if fitted.status == "fitted":
            test = partial(inference.pooled_joint, estimates[:, 1:], covariances[:, 1:, 1:])
            fitted.tables["term_tests"] = list(
                term_tests.of_each_variable(data.encoder, terms, test)
            )
        fitted.note = f"Pooled over {N_IMPUTATIONS} imputations. {fitted.note or ''}".strip()


def fit_one_draw(
    shared: tuple[Dataset, int, Sequence[Sequence[int]], list[bool]], number: int
) -> list[Estimates]:
    data, seed, designs, by_firth = shared
    values = imputation.draw(
        data.values, data.event, data.encoder, np.random.default_rng([seed, number])
    )
    results = []
    for terms, is_firth in zip(designs, by_firth, strict=True):
        design = standardise(replace(data, design=None, coded=values).matrix(terms))
        if len(design.kept) < len(terms):
            lost = next(term for j, term in enumerate(terms) if j not in design.kept)
            raise StudyError(
                f"`{data.encoder.terms[lost].name}` is determined by other terms in some imputations, so it "
                "cannot be pooled. Leave it out of the formula."
            )
        weights = 1.0 if data.counts is None else data.counts
        fit = (
            logistic.firth(design.z, data.event, weights=weights)
            if is_firth
            else logistic.fit(design.z, data.event, counts=data.counts)
        )
        transform = design.to_original()
        standardised = inference.covariance_of(design.z, data.event, fit, data.units, data.counts)
        covariance = transform @ standardised @ transform.T
        variances = covariance.diagonal()
        if fit.is_firth:
            effects = clusters.design_effects(design.z, data.event, fit, data.units, transform)
            variances = np.diag(transform @ fit.covariance @ transform.T) * effects
        results.append(
            (fit.is_firth, fit.is_converged, transform @ fit.beta, variances, covariance)
        )
    return results
