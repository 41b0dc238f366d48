"""The report's sentences: the answer, the limits, and methods from the settings really used."""

import json
from collections.abc import Iterator

from wardhouse.registry import stored
from wardhouse.report import cohort
from wardhouse.report.disclosure import is_small
from wardhouse.report.performance import is_too_few, metric_name
from wardhouse.report.results import Results, Row
from wardhouse.report.text import interval, listing, percent

ADVICE = {
    "no concerns found": (
        "good",
        "No check raised a concern. Test it on your own newer patients before it guides care.",
    ),
    "use with caution": ("caution", "Read the limits below before using it."),
    "not validated": ("caution", "Too few held-out patients have each outcome to judge it yet."),
}
CONCERNS = {
    "beats_chance": "a result that is too good",
    "calibration": "whether its risks are accurate",
    "constant_hazard": "a rate that changes over time",
    "dropped_patients": "the patients who were left out",
    "follow_up": "unequal follow-up",
    "cleaning": "predictors that are cleaned otherwise here",
    "independent_rows": "people with several rows",
    "linearity": "an effect that is not a straight line",
    "optimism": "overfitting",
    "out_of_range": "values outside their range",
    "proportional_hazards": "effects that change over time",
    "prospective": "how it has done on new patients",
    "separation": "predictors that split the outcome perfectly",
    "site_calibration": "its risks at some sites",
    "subgroup_calibration": "its risks in some subgroups",
    "unknown_levels": "levels that it never met",
    "unscored_patients": "patients that it cannot score",
    "variance_inflation": "predictors that repeat each other",
}
DO_NOT_USE = ("bad", "Do not use it to make decisions about patients.")


def who(results: Results) -> str:
    study, outcome = results.study, results.settings.outcome
    n, n_events, n_fitted = study["n_patients"], study["n_events"], results.models[0]["n_patients"]
    split = ""
    if n > n_fitted and not is_small(results.limit, n - n_fitted):
        split = (
            f" Models were fitted on {n_fitted:,}, and tested on the {n - n_fitted:,} later ones."
        )
    unit = "records" if results.settings.patient else "patients"
    event = f"the event ({outcome.label})" if outcome.label else "the event"
    if is_too_few(results, n, n_events):
        return (
            f"The study has {n:,} {unit}. The number with {event} is hidden, as it or its "
            "remainder is small."
        )
    return (
        f"The study has {n:,} {unit}, of whom {n_events:,} ({percent(n_events / n)}) had "
        f"{event}{' during follow-up' * bool(outcome.time)}.{split}"
    )


def answer(results: Results, model: Row) -> Row:
    """For one analysis: which model, how well it does on new patients, and whether to rely on it."""
    used = [results.variable_name(name) for name in _variables(results, model)]
    uses = f"It uses {listing(used, 9)}." if used else "It kept no predictor."
    which = (
        f"The {model['name']} model was selected."
        if model["is_selected"]
        else f"No model was selected; the best is {model['name']}."
    )
    if len(results.models_of(model["analysis"])) == 1 and not model["is_search"]:
        which = "One model was fitted."
    tested = "later patients" if model["validation"] == "later" else "patients it had not seen"
    if model["estimate"] is None or (
        model["validation"] == "later"
        and is_too_few(results, model["n_tested"], model["n_tested_events"])
    ):
        how_well = f"There are too few {tested} to say how well it does."
    else:
        pair = (
            "one with the event and one without"
            if model["metric"] == "auc"
            else "one of whom had the event sooner"
        )
        name = metric_name(model) if model["metric"] == "auc" else "concordance"
        how_well = (
            f"Given two {tested}, {pair}, it picks the right one {model['estimate']:.0%} of the time, "
            f"where a coin would get 50%: {name} {interval(model).replace('(', '(95% interval ')}."
        )
    tone, advice = ADVICE.get(model["verdict"], DO_NOT_USE)
    if model["verdict"] == "use with caution":
        cautions = results.rows(
            f"select distinct check_name from {results.of('model_checks', model)} where status "
            "= 'caution' order by all"
        )
        names = [
            CONCERNS.get(row["check_name"], row["check_name"].replace("_", " ")) for row in cautions
        ]
        advice = f"The checks raised concern over {listing(names)}. {advice}"
    verdict = model["verdict"][0].upper() + model["verdict"][1:]
    return {
        "analysis": results.settings.chosen[model["analysis"]].title,
        "text": f"{which} {uses} {how_well}",
        "verdict": verdict,
        "advice": advice,
        "tone": tone,
    }


def in_service(results: Results) -> str | None:
    for row in results.rows(f"from {results.of('service')}"):
        if row["model"] is None:
            return row["reason"]
        approval = f", approved by {row['approved_by']}" if row["approved_by"] else ""
        is_latest = row["version"] == results.models[0]["model_version"]
        return (
            f"In service: version {row['version']} of {row['model'].replace('_', ' ')}{approval}. "
            f"Its verdict is: {row['verdict']}."
            + (
                ""
                if is_latest
                else " The rest of this page is of the latest fit, which is not in service."
            )
        )
    return None


def against_existing(results: Results) -> list[str]:
    found = results.rows(f"from {results.of('model_comparisons')} where is_against_existing")
    return [
        f"Our model {row['conclusion']}"
        for row in found
        if not is_too_few(results, row["n_patients"], row["n_events"])
    ]


def _variables(results: Results, model: Row) -> list[str]:
    [row] = results.rows(f"select definition from {results.of('stored_models', model)}")
    found = stored.load(row["definition"])
    return list(
        dict.fromkeys(found.encoder.variables[index].predictor for index in found.variables())
    )


def why(model: Row) -> str | None:
    """The model's note, as a sentence that stands alone."""
    return model["note"] and model["note"].replace(
        "Selected:", f"The {model['name']} model was selected:"
    )


def missing_data(results: Results) -> str:
    if results.settings.missing == "impute":
        return (
            "Patients with a missing predictor were kept, and the value estimated from their "
            "other predictors."
        )
    differ = cohort.dropped_differ(results)
    note = (
        f" They differ from those kept in {listing(differ)}, so the results may not hold for them."
        if differ
        else ""
    )
    return f"Patients with a missing value were left out.{note}"


def concerns(results: Results) -> Iterator[Row]:
    for model in results.leaders:
        found = results.rows(
            f"from {results.of('model_checks', model)} where status in ('failed', 'caution') "
            "order by status desc, check_name, horizon_days, variable"
        )
        yield {"name": model["name"], "checks": found[:15], "n_more": len(found[15:])}


def general_limits(results: Results) -> Iterator[str]:
    shifted = results.rows(
        f"select distinct variable from {results.of('drift')} where is_shifted order by all"
    )
    if shifted:
        yield (
            "The data changed since the run before, in "
            f"{listing([results.variable_name(row['variable']) for row in shifted])}. Find out "
            "why."
        )
    if results.models[0]["validation"] != "later":
        yield (
            "Held-out patients came from the same extract. Another hospital, or next year, may "
            "give worse results."
        )
    if len(results.models) > 1 and set(results.presenters) != {"prediction"}:
        yield (
            "Models were compared on the same folds, so the figure of the best one is slightly "
            "optimistic."
        )


def methods(results: Results) -> str:
    settings, outcome = results.settings, results.settings.outcome
    parts = []
    if settings.where:
        parts.append(
            "Rows were eligible if they met: "
            f"{'; '.join(cohort.without_ids(results, c) for c in settings.where)}."
        )
    codes = " or ".join(
        str(code).lower() if isinstance(code, bool) else code for code in outcome.event
    )
    parts.append(
        "The event was defined as "
        f"{cohort.without_ids(results, outcome.expression or f'{outcome.column} = {codes}')}."
    )
    if outcome.known_when:
        parts.append(
            f"It was taken as known where {cohort.without_ids(results, outcome.known_when)}."
        )
    share, n_enough = (0.01, 10) if settings.min_frequency is None else (settings.min_frequency, 50)
    parts.append(
        f"Candidate predictors: {len(settings.predictors)}. Levels with under {100 * share:g}% of "
        f"patients, and fewer than {n_enough}, were pooled, and given a term if they then reached that."
    )
    if settings.sets:
        [terms] = results.rows(f"select count(*) as n from {results.of('terms')} where is_kept")
        parts.append(
            f"With the features of {listing([results.variable_name(name) for name in settings.sets])} that as "
            f"many patients had, there were {terms['n']:,} candidate terms. An absent code counted as 0, and "
            "an absent measure as its median, with an indicator."
        )
    if settings.missing == "impute":
        parts.append(
            "Missing predictors were imputed by chained equations inside each fold, without the "
            "outcome."
        )
    else:
        parts.append("Only complete cases were used.")
    parts += [presenter.methods() for presenter in results.presenters.values()]
    [folds] = results.rows(
        f"select max(fold) as n from {results.of('predictions')} where validation = "
        "'cross_validation'"
    )
    parts.append(
        f"Every step that used the outcome was repeated inside {folds['n']}-fold "
        "cross-validation, stratified by outcome"
        f"{', with each person in one fold' * bool(settings.patient)} (seed {settings.seed}), "
        "and pairs of patients were compared within folds. Intervals for discrimination are DeLong's "
        "or the jackknife's, widened by the share of the scores that varies between folds."
    )
    if settings.patient:
        parts.append("Standard errors and intervals were clustered by person.")
    if settings.site:
        parts.append(f"Each value of {settings.site} was also held out in turn.")
    if settings.train_where:
        parts.append(
            f"Models were fitted where {cohort.without_ids(results, settings.train_where)}, "
            "and the other patients gave the headline figures."
        )
    [run] = results.rows(
        f"select versions from {results.of('runs')} where status = 'fitted' order by "
        "finished_at desc limit 1"
    )
    versions = json.loads(run["versions"])
    libraries = ("wardhouse", "duckdb", "statsmodels", "scikit-learn")
    parts.append(
        "Sample size was judged by Riley's criteria or, for a penalised model, by its stability "
        "between folds. Software: "
        f"{listing([f'{name} {versions[name]}' for name in libraries])}."
    )
    return " ".join(parts)
