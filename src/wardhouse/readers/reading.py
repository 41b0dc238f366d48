"""How `stg_rows` is to read one extract: a reader for each column, and the user's SQL, checked."""

import re
from dataclasses import dataclass, field

from wardhouse.errors import StudyError
from wardhouse.names import words_of
from wardhouse.readers.columns import ROW, Table, as_number, as_text
from wardhouse.readers.expressions import Scope
from wardhouse.spec.study import Outcome, Study
from wardhouse.spec.variables import Rules
from wardhouse.sql import identifier

UNIT_WORDS = {
    "hours": r"hours?\b|\bhrs?\b",
    "weeks": r"weeks?\b|\bwks?\b",
    "months": r"months?\b|\b(mos?|mths?)\b",
    "years": r"years?\b|\byrs?\b",
}


@dataclass
class Cell:
    """SQL for a variable's number and its text: over the raw columns or, with an `expression`, over
    that expression's value."""

    position: int
    number: str = "null"
    text: str = "null"
    expression: str | None = None


@dataclass
class Reading:
    numbered_rows: str
    is_to_score: bool
    patient_id: str = ""
    person: str | None = None
    typed_columns: list[str] = field(default_factory=list)  # those that the user's SQL names
    conditions: dict[int, str] = field(default_factory=dict)  # of `where`, by their number
    flags: dict[str, str] = field(default_factory=dict)  # the other true/false SQL, by its key
    cells: list[Cell] = field(default_factory=list)
    # For `expressions.blame`, should the user's SQL fail on some value.
    typed_rows: str = ""
    checked: dict[str, str] = field(default_factory=dict)
    is_repeatable: bool = False


def of(study: Study, variables: list[Rules], table: Table) -> Reading:
    """Of the study's own extract, or of its `score.extract`, which has no outcome."""
    scope, reading = Scope(table, study), Reading(table.source, table.main is not None)
    reading.cells = [_cell(scope, rules) for rules in variables]
    # A condition that an extract to score cannot answer is waived.
    reading.conditions = {
        number: scope.condition(text, f"`where: {text}`")
        for number, text in enumerate(study.where, 1)
        if scope.has_columns_for(text)
    }
    reading.patient_id = f"'new ' || {ROW}" if reading.is_to_score else f"{ROW}::varchar"
    if study.id:
        reading.patient_id = table.require(study.id, "`id`").text
    if study.patient and (not reading.is_to_score or table.find(study.patient)):
        reading.person = table.require(study.patient, "`patient`").text
    flags = {
        "outcome.known_when": study.outcome.known_when,
        "train_where": study.train_where,
        "score.where": study.score.where,
        "outcome.competing": getattr(study.outcome.competing, "expression", None),
    }
    if not reading.is_to_score:
        reading.flags = {key: scope.condition(sql, f"`{key}`") for key, sql in flags.items() if sql}
    reading.typed_columns, reading.typed_rows = (
        scope.selections(scope.used),
        scope.typed(scope.used),
    )
    reading.checked, reading.is_repeatable = scope.checked, scope.is_repeatable()
    return reading


def _cell(scope: Scope, rules: Rules) -> Cell:
    table = scope.table
    if table.main and rules.role != "predictor":
        return Cell(rules.position)
    place = f"predictor `{rules.variable}`" if rules.role == "predictor" else f"the {rules.role}"
    name = rules.source
    if rules.role == "time" and table.find(rules.expression or ""):
        name = rules.expression
        _check_time_unit(scope.study.outcome, name or "")
    if name:
        column = table.require(name, place)
        number = column.number(rules.decimal_mark) if rules.reads_numbers else "null"
        return Cell(rules.position, number, column.untidied)
    if rules.role == "outcome":
        expression, kind = scope.condition(rules.expression or "", place), "BOOLEAN"
    else:
        expression, kind = scope.value(rules.expression or "", place)
    if rules.role == "time" and kind == "INTERVAL" and scope.study.outcome.time_unit != "days":
        raise StudyError("the time is a difference of dates, which is in days. Remove `time_unit`.")
    # A value that its own predictor refuses must not come back inside another.
    if rules.role == "predictor" and (outside := scope.outside_ranges(rules.expression or "")):
        expression = f"(case when {' or '.join(outside)} then null else {expression} end)"
    value = identifier(f"{rules.column}: value")
    text = as_text(value, kind)
    if kind in ("DOUBLE", "FLOAT"):
        text = f"if(isnan({value}), 'not a number', {text})"
    if not rules.reads_numbers:
        return Cell(rules.position, "null", text, expression)
    number, mark = as_number(value, kind), rules.decimal_mark or table.settings.decimal
    if kind.startswith("VARCHAR") and mark == ",":
        number = f"wardhouse_text.comma_number({value})"
    elif kind.startswith("VARCHAR") and not mark:
        number = f"if(contains({value}, ','), null, {number})"  # no column settles the mark
    return Cell(rules.position, number, text, expression)


def _check_time_unit(outcome: Outcome, column: str) -> None:
    for unit, words in UNIT_WORDS.items():
        if "time_unit" not in outcome.model_fields_set and re.search(
            words, " ".join(words_of(column))
        ):
            raise StudyError(
                f"the time `{column}` seems to be in {unit}, and would be read as days. Give the "
                f"outcome `time_unit: {unit}` or, if it is in days, `time_unit: days`."
            )
