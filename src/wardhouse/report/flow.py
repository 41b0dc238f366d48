"""Who was left out, and what was missing."""

from collections.abc import Iterator
from typing import Any

from wardhouse.report.blocks import Table
from wardhouse.report.results import Results
from wardhouse.report.text import capital, listing, of_many

MAX_VARIABLES = 60
LEFT_OUT = {
    "impossible": "A result that cannot be true was left out, with that patient's other results for the test",
    "two units": "Results in two units were left out",
}


def flow(results: Results) -> list[Table]:
    start, *steps = results.disclosed.patients.flow
    rows = [["Rows in the extract", "", str(start.remaining)]]
    rows += [
        [_rule(results, step.reason), str(step.removed), str(step.remaining)] for step in steps
    ]
    caption = "From the extract to the study. A row counts under the first rule that removes it."
    return [Table(caption, ["Rule", "Removed", "Remaining"], rows)]


def _rule(results: Results, reason: str) -> str:
    for number, sql in enumerate(results.settings.where, 1):
        wordings = {
            f"{sql} is false": "Not eligible",
            f"{sql} is unknown": "Not known to be eligible",
        }
        if reason in wordings:
            return f"{wordings[reason]} (needs: {results.condition(sql) or f'condition {number} of “Definitions”'})"
    variable = reason.removesuffix(" missing")
    is_predictor = variable in results.settings.predictors
    return capital(f"{results.variable_name(variable)} missing" if is_predictor else reason)


def missing(results: Results) -> list[Any]:
    table = _missing_values(results)
    left_out = [_filled(results), *_results_left_out(results)]
    return [*left_out, table and _handling(results), table or "No value was missing."]


def _missing_values(results: Results) -> Table | None:
    counts, eligible = results.disclosed.patients.missing, results.disclosed.patients.eligible
    most = sorted(counts, key=lambda name: (-counts[name].high, name))[:MAX_VARIABLES]
    rows = [
        [capital(results.variable_name(name)), str(counts[name]), counts[name].share_of(eligible)]
        for name in most
    ]
    caption = f"Missing values among eligible {results.counted}. One may lack several."
    caption += of_many(len(most), len(counts), "most often missing")
    return Table(caption, ["Variable", capital(results.counted), "Share"], rows) if rows else None


def _filled(results: Results) -> str | None:
    """The blanks, and the results at an assay's limit, that the study block gave a meaning."""
    parts = [
        f"{results.variable_name(name)} was blank for {count or 'some'} {results.counted}, and was taken as {value}"
        for name, value, count in results.disclosed.patients.filled()
    ]
    predictors = results.settings.predictors
    if limited := [
        results.variable_name(name) for name, predictor in predictors.items() if predictor.at_limit
    ]:
        parts.append(f"results with < or > were taken as their limit in {listing(limited, 30)}")
    return f"As the study directs, {listing(parts, 30)}." if parts else None


def _results_left_out(results: Results) -> Iterator[str]:
    """Of the sets of measures, by test."""
    for why, sentence in LEFT_OUT.items() if results.settings.sets else ():
        if counts := results.disclosed.patients.with_results_left_out(why):
            named = [f"{test} ({count} {results.counted})" for test, count in counts.items()]
            yield f"{sentence}: {listing(named, 30)}."


def _handling(results: Results) -> str:
    if results.settings.missing == "impute":
        return "Patients with a missing predictor were kept, and the value estimated from their other predictors."
    differ = listing(
        list(map(results.variable_name, results.disclosed.patients.unlike_those_left_out()))
    )
    note = f" They differ from those kept in {differ}, so the results may not hold for them."
    return "Patients with a missing value were left out." + note * bool(differ)
