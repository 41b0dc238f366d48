"""Holding studies to the Great Expectations suites."""

import logging
import os
from collections.abc import Iterator
from functools import cache, cached_property
from math import inf
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from wardhouse import environment
from wardhouse.errors import StudyError, name_rows, nearest
from wardhouse.runtime import work
from wardhouse.runtime.nodes import Inputs, Relation, Row
from wardhouse.runtime.plan import Plan
from wardhouse.sql import identifier, literal

WITHIN_LIMITS = "expect_column_values_to_be_between"
AT_LEAST = "expect_column_pair_values_a_to_be_greater_than_b"
PAIR, OR_EQUAL = (
    ("column_A", "column_B"),
    {"or_equal": True, "ignore_row_if": "either_value_is_missing"},
)


class Gate:
    """`studies`, `variables` and `changes` are the tables of measures, for all studies."""

    def __init__(
        self,
        session: work.Cursor,
        studies: Relation,
        variables: Relation,
        changes: Relation,
        cohort: Relation,
        values: Relation,
    ):
        self.session, self.cohort, self.values = (
            session,
            cohort.sql_query(),
            dict(values.fetchall()),
        )
        self.measures = {
            "study": studies.df(),
            "variables": variables.order("study, position").df(),
            "changes": changes.df(),
        }

    @property
    def is_quick(self) -> bool:
        """Importing Great Expectations takes longer than all else on a night that only serves."""
        return not self.measures["study"]["is_to_train"].any()

    @cached_property
    def _shipped(self) -> list[Row]:
        """Our own suite judges each row alone, so it runs once for all studies."""
        return [
            check
            for entry in _read_suite(environment.suites("every_study")[0])
            if len(measures := self.measures[entry["meta"]["table"]])
            for check in _checks(entry, measures, is_quick=self.is_quick)
        ]

    def check(self, study: str, cursor: work.Cursor) -> list[Row]:
        """Each says what its failure `stops`: as its measure or suite has it, or else by its variable."""
        checks = [check for check in self._shipped if check.get("study", study) == study]
        try:
            checks += self._users_checks(study)
        except StudyError as error:
            raise StudyError(str(error), check="suite_is_valid") from None
        inputs = Inputs(cursor, Plan.of(cursor, study), {})
        return [c | {"stops": c["stops"] or inputs.at_stake(c["variable"] or "")} for c in checks]

    def _users_checks(self, study: str) -> Iterator[Row]:
        listed = [entry for path in environment.suites(study)[1:] for entry in _read_suite(path)]
        tables = {
            name: measures[measures["study"] == study].reset_index(drop=True)
            for name, measures in self.measures.items()
        }
        if on_patients := [entry for entry in listed if entry["meta"]["table"] == "patients"]:
            tables["patients"] = self._patients(study, tables["variables"], on_patients)
        for entry in listed:
            table = entry["meta"]["table"]
            if table not in tables:
                raise StudyError(
                    f"{entry['file']}: `table` must be patients, variables, study or changes."
                )
            if entry["meta"].get("stops") not in (None, "training", "both"):
                raise StudyError(f"{entry['file']}: `stops` must be training or both.")
            yield from _checks(entry, tables[table])

    def _patients(self, study: str, variables: pd.DataFrame, entries: list[Row]) -> pd.DataFrame:
        """The eligible patients, with a column for each cleaned variable that a suite mentions."""
        mentioned = repr([entry["kwargs"] for entry in entries])
        is_whole = not all(map(_columns, entries))  # a check of the table must see every column
        columns = {name: f"cohort.{name}" for name in ("patient_id", "outcome", "days")}
        for row in variables.to_dict("records"):
            is_wanted = is_whole or repr(row["variable"])[1:-1] in mentioned
            if is_wanted and row["role"] not in ("outcome", "time"):
                columns[row["variable"]] = f"clean.{identifier(row['column_name'])}"
        selected = ", ".join(f"{value} as {identifier(name)}" for name, value in columns.items())
        return self.session.sql(
            f"""select {selected} from ({self.cohort}) as cohort
            join {self.values[study]} as clean on cohort.source_row = clean.":source_row"
            where cohort.study = {literal(study)} and cohort.is_eligible order by cohort.source_row"""
        ).df()


@cache
def _batches() -> Any:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations as gx
    from great_expectations.data_context.types.base import ProgressBarsConfig

    # Its log lines may quote the values that failed.
    quiet = logging.getLogger("great_expectations")
    quiet.addHandler(logging.NullHandler())
    quiet.propagate = False
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("gate").add_dataframe_asset("table")
    return asset.add_batch_definition_whole_dataframe("whole")


def _read_suite(path: Path) -> list[Row]:
    file = f"expectations/{path.name}"
    try:
        listed = yaml.load(path.read_bytes(), yaml.CSafeLoader)["expectations"] or []
        return [
            entry
            | {"file": file, "type": entry["type"], "kwargs": dict(entry.get("kwargs") or {})}
            | {"meta": {"table": "patients", "name": entry["type"]} | (entry.get("meta") or {})}
            for entry in listed
        ]
    except (yaml.YAMLError, KeyError, TypeError, ValueError, AttributeError):
        raise StudyError(
            f"{file} must be YAML with a list `expectations`, each with a `type` and `kwargs`."
        ) from None


def _validate(entry: Row, frame: pd.DataFrame, result_format: str) -> Any:
    batch = _batches().get_batch({"dataframe": frame})
    from great_expectations.expectations.registry import (
        get_expectation_impl,
        list_registered_expectation_implementations,
    )

    place, known = (
        f"{entry['file']}: `{entry['type']}`",
        list_registered_expectation_implementations(),
    )
    if entry["type"] not in known:
        raise StudyError(f"{place} is not an expectation.{nearest(str(entry['type']), known)}")
    for column in _columns(entry):
        if column not in frame:
            raise StudyError(f"{place} names `{column}`, which the study lacks.")
    try:
        expectation = get_expectation_impl(entry["type"])(**entry["kwargs"])
    except Exception as error:
        raise StudyError(f"{place} has wrong `kwargs`: {' '.join(str(error).split())}") from None
    result = batch.validate(expectation, result_format=result_format)
    if not result.result and not result.success and "raised_exception" not in result.exception_info:
        # The exception's text may quote values.
        raise StudyError(f"{place} could not be computed. Check that it suits the column's type.")
    return result


def _columns(entry: Row) -> list[str]:
    kwargs = entry["kwargs"]
    named = [kwargs[key] for key in ("column", "column_A", "column_B") if key in kwargs]
    return [str(name) for name in [*named, *kwargs.get("column_list", [])]]


def _status(entry: Row, is_met: bool) -> str:
    if is_met:
        return "passed"
    severity = entry["kwargs"].get("severity") or entry.get("severity")
    return "warning" if str(severity).lower() in ("warning", "info") else "failed"


def _limit(kwargs: Row) -> float | None:
    limits = [kwargs.get(key) for key in ("max_value", "min_value")]
    return next((limit for limit in limits if isinstance(limit, int | float)), None)


def beyond_limits(entry: Row, frame: pd.DataFrame) -> set[int] | None:
    """The rows that Great Expectations would not expect, if the entry only sets a measure against a limit."""
    kwargs = entry["kwargs"]
    if entry["type"] == WITHIN_LIMITS and kwargs.keys() <= {"column", "min_value", "max_value"}:
        measure = frame[kwargs["column"]].astype(float)
        is_beyond = (measure < kwargs.get("min_value", -inf)) | (
            measure > kwargs.get("max_value", inf)
        )
    elif entry["type"] == AT_LEAST and kwargs == OR_EQUAL | {key: kwargs.get(key) for key in PAIR}:
        is_beyond = frame[kwargs["column_A"]].astype(float) < frame[kwargs["column_B"]].astype(
            float
        )
    else:
        return None
    return set(frame.index[is_beyond])


def _checks(entry: Row, frame: pd.DataFrame, *, is_quick: bool = False) -> Iterator[Row]:
    """Great Expectations' `success` decides. Its unexpected rows say only where to put the blame."""
    is_by_row = "message" in entry["meta"] and entry["meta"]["table"] != "patients"
    if is_quick and is_by_row and (beyond := beyond_limits(entry, frame)) is not None:
        yield from _check_of_each_row(entry, frame, beyond)
        return
    result = _validate(entry, frame, "COMPLETE" if is_by_row else "BASIC")
    unexpected = result.result.get("unexpected_index_list")
    if is_by_row and unexpected is not None and (result.success or unexpected):
        yield from _check_of_each_row(entry, frame, set() if result.success else set(unexpected))
    elif not (is_by_row and frame.empty):
        yield _check_of_table(entry, frame, result)


def _check_of_each_row(entry: Row, frame: pd.DataFrame, failed: set[int]) -> Iterator[Row]:
    """Of a table of measures. A null measure does not apply, unless it was found at fault."""
    kwargs, columns = entry["kwargs"], _columns(entry)
    names, cells = list(frame.columns), frame.to_numpy(dtype=object)
    is_measured = pd.notna(cells[:, [names.index(name) for name in columns]]).all(axis=1)
    for index, values, applies in zip(frame.index, cells, is_measured, strict=True):
        if not (applies or index in failed):
            continue
        row = dict(zip(names, values, strict=True))
        yield {
            "study": row["study"],
            "variable": row.get("variable"),
            "expectation": entry["meta"]["name"],
            "status": _status(entry, index not in failed),
            "observed": _number(row[columns[-1]]),
            "threshold": _number(row[columns[0]]) if "column_A" in kwargs else _limit(kwargs),
            "message": _message(entry, row) if index in failed else None,
            "stops": entry["meta"].get("stops") or row.get("stops"),
            "is_of_changes": entry["meta"]["table"] == "changes",
        }


def _number(value: Any) -> float | None:
    return float(value) if pd.api.types.is_number(value) and pd.notna(value) else None


def _message(entry: Row, row: Row) -> str:
    try:
        return entry["meta"]["message"].format_map({key: _words(row, key) for key in row})
    except (KeyError, ValueError, IndexError, TypeError):
        raise StudyError(f"{entry['file']}: a `message` names an unknown column.") from None


def _words(row: Row, key: str) -> Any:
    """A measure as a message shows it. `x_rows` lists the first of `n_x` rows."""
    value = row[key]
    if key.endswith("_rows") and pd.api.types.is_list_like(value):
        total = row[f"n_{key.removesuffix('_rows')}"]
        return name_rows(list(value), int(total)) if _number(total) is not None else ""
    if key.startswith("n_") and _number(value) is not None:
        return f"{int(value):,}"
    if key.startswith(("share_", "max_")) and _number(value) is not None:
        return f"{100 * value:.3g}%"
    return value


def _check_of_table(entry: Row, frame: pd.DataFrame, result: Any) -> Row:
    n_unexpected, variable = result.result.get("unexpected_count"), ", ".join(_columns(entry))
    threshold, extent, message = _limit(entry["kwargs"]), "", None
    if n_unexpected is not None:
        n_values = len(frame) - (result.result.get("missing_count") or 0)
        threshold = (1 - entry["kwargs"].get("mostly", 1)) * n_values
        extent = f" in {n_unexpected:,} of {len(frame):,} rows"
    if not result.success:
        advice = entry["meta"].get("message", "")
        if advice and entry["meta"]["table"] != "patients":
            # Over several variables, only what they all share can fill the message.
            shared = frame.astype(str).nunique() == 1
            advice = _message(entry, frame.iloc[0].where(shared, "several").to_dict())
        # An observed maximum is one patient's value, so the message gives only a count.
        name = f"`{entry['meta']['name']}` of {entry['file']}"
        message = f"{variable or 'the extract'} fails {name}{extent}. {advice}".strip()
    return {
        "variable": variable or None,
        "expectation": entry["meta"]["name"],
        "status": _status(entry, bool(result.success)),
        "observed": _number(result.result.get("observed_value", n_unexpected)),
        "threshold": threshold,
        "message": message,
        "stops": entry["meta"].get("stops"),
    }
