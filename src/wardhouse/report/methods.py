"""Methods, from the settings that were really used."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from wardhouse.data.encoder import MISSING
from wardhouse.fingerprints import XGBOOST
from wardhouse.report.blocks import Heading, Table
from wardhouse.report.results import Results
from wardhouse.report.text import capital, listing

LIBRARIES = {
    "wardhouse": "Wardhouse",
    "duckdb": "DuckDB",
    "statsmodels": "statsmodels",
    "scikit-learn": "scikit-learn",
}


def blocks(results: Results) -> Iterator[Any]:
    paragraphs: dict[str, Iterable[str]] = {
        "Patients and outcome": _patients(results),
        "Predictors and missing values": _predictors(results),
        **of_analyses(results),
        "Validation": _validation(results),
    }
    for title, sentences in paragraphs.items():
        yield from (Heading(title), " ".join(sentences))


def of_analyses(results: Results) -> dict[str, list[str]]:
    """Each that one of its models is from, in full."""
    whole = results.about(results.disclosed.models)
    return {
        whole.presenters[name].settings.title: [whole.presenters[name].methods()]
        for name in results.presenters
    }


def _patients(results: Results) -> Iterator[str]:
    settings, outcome = results.settings, results.settings.outcome
    if settings.where:
        conditions = (
            results.condition(sql) or f"condition {k} of “Definitions”"
            for k, sql in enumerate(settings.where, 1)
        )
        yield f"Rows were eligible if they met each of these: {'; '.join(conditions)}."
    else:
        yield "Every row of the extract was eligible."
    yield f"The event was {outcome.label or 'as in “Definitions”'}."
    if outcome.time:
        yield "Patients without it were censored at the end of their follow-up."
    if outcome.within_days:
        yield f"Follow-up ended at day {outcome.within_days:,}."
    if outcome.entry:
        yield "Each patient was at risk only from their entry, in every fit and figure."
    if survey := settings.survey:
        design = [
            name
            for name, column in (("strata", survey.strata), ("clusters", survey.cluster))
            if column
        ]
        yield (
            "Every fit and figure used the sampling weights, with linearised errors"
            f"{f' that allow for {listing(design)}' if design else ''}. The eligible rows were a domain of the "
            "whole design. Counts are unweighted."
        )
    if settings.prevalence:
        yield (
            "The patients were sampled on their outcome, and weighted in every fit and figure to a "
            f"prevalence of {settings.prevalence:.1%}. Counts are unweighted."
        )
    if outcome.competing:
        yield "A competing event also ended follow-up."
    if outcome.known_when:
        yield "Patients whose outcome was not yet due were scored, and not fitted."


def _predictors(results: Results) -> Iterator[str]:
    settings = results.settings
    names = [results.variable_name(name) for name in settings.predictors]
    if not names:
        yield "No predictor was fitted."
        return
    yield f"The candidate predictor{'s were' if len(names) > 1 else ' was'} {listing(names, 40)}."
    share, n_enough = (0.01, 10) if settings.min_frequency is None else (settings.min_frequency, 50)
    yield (
        f"Levels with under {100 * share:g}% of patients, and fewer than {n_enough}, were pooled, and given a "
        "term if they then reached that."
    )
    if settings.sets:
        [terms] = results.rows(f"select count(*) as n from {results.of('terms')}")
        yield (
            f"With the features of {listing([results.variable_name(name) for name in settings.sets])} that as "
            f"many patients had, there were {terms['n']:,} candidate terms. An absent code counted as 0, and "
            "an absent measure as its median, with an indicator."
        )
    if settings.missing == "impute":
        yield "Missing predictors were imputed by chained equations inside each fold, without the outcome."
        if results.rows(f"from {results.of('terms')} where ends_with(term, '[{MISSING}]')"):
            yield "The tuned models also had an indicator of each gap."
    else:
        yield "Only complete cases were used."


def _validation(results: Results) -> Iterator[str]:
    settings = results.settings
    [folds] = results.rows(f"from {results.of('predictions')}")
    n_folds = (
        f"{folds['n_folds']}-fold " if folds["n_folds"] else ""
    )  # `prune` deletes the predictions
    yield (
        f"Every step that used the outcome was repeated inside {n_folds}cross-validation, stratified "
        f"by outcome{', with each person in one fold' * bool(settings.patient)} (seed {settings.seed}), "
        "and pairs of patients were compared within folds. Intervals for discrimination are DeLong's "
        "or the jackknife's, widened by the share of the scores that varies between folds."
    )
    if settings.outcome.time:
        lead = results.lead["stored"].lead or results.lead["stored"].horizons[0]
        yield (
            f"Models were judged at day {lead:,}. Figures at a horizon were weighted by the chance of being "
            "followed so long, within groups of the predictors where that differed."
        )
    if results.disclosed.patients.has_trial:
        yield (
            "Patients whom a trial put on the ward's list were left out, since the list may have changed their "
            "outcomes. That trial's random controls stood for them."
        )
    elif not settings.sampling:
        yield "The extract was analysed as it came, with no class resampled or weighted."
    if results.rows(f"from {results.of('performance')} where validation = 'temporal'"):
        yield "A model of the earlier patients, as they were known then, was also tested on the latest fifth."
    if settings.at and any(
        check["check_name"] == "calendar" for check in results.disclosed.concerns(results.lead)
    ):
        yield (
            "The outcome had a trend over the calendar. Risks are at its latest level, and earlier patients "
            "were weighted to that level in judging them."
        )
    if settings.stay:
        yield (
            "Each stay gave many moments, none at or after its event. Workload was counted in stays and alerts, "
            f"with {settings.quiet_hours:g} quiet hours after each."
        )
    if settings.survey and settings.survey.cluster:
        yield "Where enough clusters had events, each stayed in one fold."
    elif settings.patient:
        yield "Standard errors and intervals were clustered by person."
    if settings.site:
        yield f"Each value of {results.variable_name(settings.site)} was also held out in turn."
    if settings.subgroups:
        yield f"Performance was also judged by {listing([results.variable_name(name) for name in settings.subgroups])}."
    if settings.train_where:
        yield "Models were fitted on the patients of “Definitions”, and those held back gave the headline figures."
    versions = json.loads(results.study["versions"])
    has_trees = any(
        model["method"] in ("boosted_trees", "blend") for model in results.disclosed.models
    )
    libraries = LIBRARIES | ({XGBOOST: "XGBoost"} if has_trees else {})
    software = [f"{name} {versions[key]}" for key, name in libraries.items() if key in versions]
    yield (
        "Sample size was judged by Riley's criteria or, for a penalised model, by its stability between folds. "
        f"Software: {listing(software)}."
    )


def definitions(results: Results) -> list[Table]:
    settings, outcome = results.settings, results.settings.outcome

    def among(codes: list[bool | str]) -> str | None:
        listed = (str(code).lower() if isinstance(code, bool) else code for code in codes)
        return f"{outcome.column} = {' or '.join(listed)}" if codes else None

    sql_by_name = {f"Condition {k}": sql for k, sql in enumerate(settings.where, 1)} | {
        "Event": outcome.expression or among(outcome.event),
        "Competing event": getattr(outcome.competing, "expression", None)
        or among(outcome.competing_codes),
        f"Follow-up, in {outcome.time_unit}": outcome.time,
        f"Entry, in {outcome.time_unit}": outcome.entry,
        "Sampling weight": settings.survey and settings.survey.weight,
        "Outcome is due": outcome.known_when,
        "Fitted on": settings.train_where,
    }
    for name, predictor in settings.inputs.items():
        sql_by_name.setdefault(capital(results.variable_name(name)), predictor.expression)
    rows = [[name, results.quoted(sql)] for name, sql in sql_by_name.items() if sql]
    caption = "The definitions over the extract's columns, for whoever repeats this."
    return [Table(caption, ["What", "In SQL"], rows, 2)]
