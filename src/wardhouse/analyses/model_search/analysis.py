"""The four-phase search for a multiple binary logit model, with every decision kept."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial

import pandas as pd
from scipy.special import expit

from wardhouse.analyses.model_search import criteria, goodness, search
from wardhouse.analyses.model_search.candidates import all_possible
from wardhouse.analyses.model_search.search import Pool, Reduced
from wardhouse.modelling import parallel, validation
from wardhouse.modelling.cohort import Cohort
from wardhouse.modelling.findings import Findings, Fitted, Row
from wardhouse.modelling.models import LogisticModel
from wardhouse.modelling.regression import describe, regress
from wardhouse.modelling.validation import Fold

_TESTS = ", ".join(
    f"{test}_statistic double, {test}_df integer, {test}_p_value double"
    for test in ("global_before", "global_after", "removals")
)
TABLES = {
    "search_models": f"""model varchar, model_number integer, label varchar, numerics varchar,
        interaction_order integer, n_candidate_terms integer, n_collinear integer,
        n_eliminated integer, n_terms integer, deviance double, n_votes integer,
        is_selected boolean, {_TESTS}""",
    "search_steps": """model varchar, step integer, phase varchar, label varchar, term varchar,
        rule varchar, statistic double, p_value double, frequency integer,
        outcome_correlation double, rival_term varchar, n_terms_left integer""",
    "search_criteria": "model varchar, criterion varchar, value double, is_lowest boolean",
    "search_centres": "variable varchar, centre double",
    "term_stability": """term varchar, n_folds integer, n_chosen integer, share_chosen double,
        is_in_selected_model boolean""",
    "goodness_of_fit": """model varchar, test varchar, statistic double, df integer, p_value double,
        critical_value double, is_verdict boolean, is_rejected boolean""",
    "residuals": (
        "model varchar, source_row bigint, risk double, ordinary double, pearson double, deviance "
        "double"
    ),
    "residual_curves": (
        "model varchar, residual varchar, span double, point integer, risk double, smoothed double"
    ),
}


def analyse(cohort: Cohort) -> Findings:
    settings, coding = cohort.study.analyses.model_search, cohort.coding
    assert settings is not None
    centres = {
        index: variable.mean if settings.centre else 0.0
        for index, variable in enumerate(coding.variables)
        if variable.name in settings.searched(cohort.study)
    }
    candidates = all_possible(coding, centres, settings.max_order)
    pool = Pool(cohort.training, candidates)
    # With imputed values the table, which knows only observed ones, is of other data.
    if cohort.correlations is not None and not cohort.has_gaps:
        pool.use_correlations(cohort.correlations, coding)
    results = parallel.run(
        search.reduce,
        (pool, settings, True),
        candidates,
        doing=f"{cohort.name}: candidate models",
        n_bytes=pool.z.nbytes,
    )
    best, model = search.winner(results, len(pool.sample), settings.criterion)
    folds = validation.refit(partial(search.learn, candidates, settings), cohort)

    models = [_describe(cohort, result) for result in results]
    selected = next(fitted for fitted in models if fitted.name == best)
    selected.is_selected, selected.n_candidates = True, len(pool.terms)
    # What the folds test is the search, so its figures stand on the model that it selected.
    selected.predictions = validation.predictions(cohort, model, folds, lambda learned: learned)

    values = search.criteria_of(results, len(pool.sample))
    tally = criteria.votes(values, settings.criterion)
    summaries = [
        _summary(cohort, result)
        | {
            "model_number": number,
            "n_votes": tally[result.candidate.name],
            "is_selected": result.candidate.name == best,
        }
        for number, result in enumerate(results, 1)
    ]
    return Findings(
        models,
        {
            "search_models": pd.DataFrame(summaries),
            "search_steps": pd.DataFrame(
                row for result in results for row in _ledger(cohort, pool, result)
            ),
            "search_criteria": pd.DataFrame(_criteria(values)),
            "search_centres": pd.DataFrame(
                {"variable": coding.variables[index].name, "centre": centre}
                for index, centre in centres.items()
            ),
            "term_stability": _stability(cohort, pool, model, folds),
            **_goodness(cohort, selected, model, settings.alpha),
        },
    )


def _label(result: Reduced) -> str | None:
    counts = [result.n_removed(phase) for phase in ("collinearity", "elimination")]
    return f"{result.candidate.name}.{counts[0]}.{counts[1]}" if result.model else None


def _describe(cohort: Cohort, result: Reduced) -> Fitted:
    name, n_terms = result.candidate.name, len(result.candidate.terms)
    if result.model is None:
        return Fitted(name, None, None, n_terms, "not_estimable", note=result.reason)
    regression = regress(cohort.training, result.model.terms)
    fitted = describe(name, cohort, regression, n_candidates=n_terms, is_after_selection=True)
    fitted.label, fitted.predictions = _label(result), [validation.apparent(cohort, result.model)]
    return fitted


def _summary(cohort: Cohort, result: Reduced) -> Row:
    candidate = result.candidate
    return {
        "model": candidate.name,
        "label": _label(result),
        "numerics": ", ".join(cohort.coding.variables[i].name for i in candidate.numerics) or None,
        "interaction_order": candidate.order,
        "n_candidate_terms": len(candidate.terms),
        "n_collinear": result.n_removed("collinearity") if result.model else None,
        "n_eliminated": result.n_removed("elimination") if result.model else None,
        "n_terms": len(result.model.terms) if result.model else None,
        "deviance": result.deviance,
        **result.tests,
    }


def _ledger(cohort: Cohort, pool: Pool, result: Reduced) -> Iterator[Row]:
    n_collinear, name = result.n_removed("collinearity"), result.candidate.name
    for step, removal in enumerate(result.steps, 1):
        row = asdict(removal)
        term, rival = row.pop("term"), row.pop("rival")
        yield row | {
            "model": name,
            "step": step,
            "label": f"{name}.{step}"
            if step <= n_collinear
            else f"{name}.{n_collinear}.{step - n_collinear}",
            "term": cohort.coding.name(pool.terms[term]),
            "rival_term": None if rival is None else cohort.coding.name(pool.terms[rival]),
            "n_terms_left": len(result.candidate.terms) - step,
        }


def _criteria(values: dict[str, dict[str, float]]) -> Iterator[Row]:
    for criterion in next(iter(values.values())):
        lowest = criteria.lowest(values, criterion)
        for name, own in values.items():
            yield {
                "model": name,
                "criterion": criterion,
                "value": own[criterion],
                "is_lowest": name in lowest,
            }


def _stability(
    cohort: Cohort, pool: Pool, model: LogisticModel, folds: list[Fold[LogisticModel]]
) -> pd.DataFrame:
    winners = [fold.learned for fold in folds if fold.validation == "cross_validation"]
    chosen = Counter(term for winner in winners for term in winner.terms)
    return pd.DataFrame(
        {
            "term": cohort.coding.name(term),
            "n_folds": len(winners),
            "n_chosen": chosen[term],
            "share_chosen": chosen[term] / len(winners),
            "is_in_selected_model": term in model.terms,
        }
        for term in pool.terms
    )


def _goodness(
    cohort: Cohort, selected: Fitted, model: LogisticModel, alpha: float
) -> dict[str, pd.DataFrame]:
    sample = cohort.training
    regression = regress(sample, model.terms)
    z = regression.design.z
    residuals = goodness.residuals(sample.event, expit(z @ regression.fit.beta))
    tests = goodness.tests(z, sample.event, residuals, model.risks(sample.values)[:, 0], alpha)
    if tests["p_value"][0] < alpha:
        selected.cautions["goodness_of_fit"] = (
            "The model's form does not fit the data well. Look for a missing predictor, or one "
            "whose effect bends."
        )
    tables = {
        "goodness_of_fit": tests,
        "residual_curves": goodness.curves(residuals),
        "residuals": residuals.assign(source_row=cohort.source_row[cohort.training_rows]),
    }
    return {name: table.assign(model=selected.name) for name, table in tables.items()}
