"""In plain words: what a verdict means, and what a failed night has left standing."""

import re
from typing import Any, NamedTuple

import duckdb

from wardhouse.spec import words
from wardhouse.sql import literal, rows_of

Row = dict[str, Any]
ADVICE = {
    "no concerns found": ("good", "Test it on your own newer patients before it guides care."),
    "use with caution": ("caution", ""),
    "not validated": ("caution", "Too few held-out patients have each outcome to judge it yet."),
}
DO_NOT_USE = ("bad", "Do not use it to make decisions about patients.")
# By the gate's check. Its own message may give row numbers and small counts, so no page has that.
FAULTS = {
    "file_is_readable": "the extract could not be read",
    "file_is_whole": "the extract seems to be cut short",
    "study_is_valid": "the study's settings have a mistake",
    "columns_are_present": "a column is missing from the extract",
    "levels_are_few": "a predictor has too many different values",
    "served_model_is_whole": "the approved version cannot be used as the study now stands",
    "history_is_whole": "a stored file is damaged",
    "data_are_fresh": "no new data have arrived for too long",
    "rows_are_readable": "the records of some past patients cannot be read",
    "new_rows_are_readable": "the records of many new patients cannot be read",
    "few_stays_are_invalid": "too many stays have impossible dates",
    "some_patients_are_eligible": "no patient is eligible",
    "ids_are_present": "some rows have no id",
    "ids_are_unique": "an id is repeated",
    "values_are_readable": "a value cannot be read",
    "levels_are_declared": "a value is none of those that were expected",
    "codes_have_one_meaning": "a code has two meanings",
    "times_are_not_negative": "a follow-up time is negative",
    "times_fit_a_life": "a follow-up time is too long to be true",
    "few_values_are_missing": "too many values are missing",
    "few_patients_are_lost": "too many patients lack a value",
    "enough_events": "too few patients have had the event",
    "enough_non_events": "too few patients are free of the event",
    "reference_has_patients": "no patient is in a reference group",
    "outcomes_arrive_together": "events are being recorded sooner than their absence",
    "sets_are_usable": "the codes or test results cannot be used",
    "extract_has_not_shrunk": "the extract has lost many rows",
    "feeds_are_as_usual": "a feed of codes or test results has stopped or changed",
    "ids_are_kept": "many patients' ids have changed",
    "outcomes_are_kept": "many past outcomes have changed",
    "values_are_kept": "many past values have changed",
    "new_patients_are_alike": "the new patients' values are unlike those that the model learned from",
    "data_was_not_withdrawn": "the data are those of a run that was withdrawn",
}


class Failure(NamedTuple):
    tone: str
    headline: str
    detail: str


def advice(verdict: str) -> tuple[str, str]:
    """Its tone, and what to do."""
    return ADVICE.get(verdict, DO_NOT_USE)


def why_it_serves(service: Row) -> str:
    """Or why none does."""
    reason = re.sub("^`serve`", "The study's `serve` setting", service["reason"])
    return reason.replace("Only `serve`", "Only the study's `serve` setting")


def failure(marts: duckdb.DuckDBPyConnection, study: Row, service: Row | None) -> Failure | None:
    """What failed, what is stale and what still serves. The rows are of `studies` and `service`."""
    if study["status"] == "published" and not study["is_stale"]:
        return None
    what = f"The latest refresh failed: {_cause(marts, study)}."
    if not study["run_id"]:
        return Failure("bad", "It has no results.", what)
    since = f"{study['as_of'] or study['published_at']:%Y-%m-%d}"
    if not (service and service["model"]):
        headline = f"These results are out of date: they are those of {since}."
        headline = headline if study["is_stale"] else "No new model was fitted."
        return Failure("bad", headline, f"{what} No model is in service.")
    detail = f"{what} Version {service['version']} of {words.model(service['model'])} is still in service."
    if study["is_stale"]:
        return Failure("bad", f"The ward's list is out of date: it is that of {since}.", detail)
    return Failure("caution", "No new model was fitted. The ward's list is current.", detail)


def _cause(marts: duckdb.DuckDBPyConnection, study: Row) -> str:
    checks = rows_of(
        marts,
        f"""select expectation, list(distinct variable order by variable) filter (variable is not null) as variables
        from quality_checks where study = {literal(study["study"])} and status = 'failed' group by all order by all""",
    )
    causes = [
        FAULTS.get(check["expectation"], f"the check {check['expectation']} was not met")
        + (f" ({', '.join(check['variables'][:3])})" if check["variables"] else "")
        for check in checks[:2]
    ]
    is_withdrawn = (study["reason"] or "").endswith("was withdrawn.")
    otherwise = (
        "its results were withdrawn" if is_withdrawn else "a step of the build did not finish"
    )
    return ", and ".join(causes) or otherwise
