"""How `stg_rows` is to read one extract: a reader for each column, and the user's SQL, checked."""

from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace

from wardhouse.errors import StudyError
from wardhouse.readers import sets
from wardhouse.readers.columns import ROW, Column, ExtractTable, as_number, as_text
from wardhouse.readers.expressions import Scope, blame
from wardhouse.spec import words
from wardhouse.spec.features import UNCOVERED, UNREADABLE, keys_in
from wardhouse.spec.outcome import Outcome, time_unit_in
from wardhouse.spec.study import Study
from wardhouse.spec.variables import Rules
from wardhouse.sql import identifier, literal

IS_STAY_OPEN = "is_stay_open"  # a column that `wardhouse.moments` makes


@dataclass
class Cell:
    """SQL for a variable's number and its text: over the raw columns or, with an `expression`, over
    that expression's value."""

    position: int
    number: str = "null"
    text: str = "null"
    expression: str | None = None
    entries: str | None = None  # of a set: its features, over the raw or else the typed columns


@dataclass
class Doubt:
    """Rows with a value that cannot be read, and that is no variable's own."""

    name: str  # of a column, or of a place in the block
    condition: str  # over the typed columns
    message: str | None  # None for events that `look_back` could not read
    code: str = "in_doubt"  # of the `Refusal`
    variable: str | None = None  # and what it is of, if not its name


@dataclass
class Reading:
    numbered_rows: str
    is_to_score: bool
    patient_id: str = ""
    person: str | None = None
    stay: str = "null"
    at: str = "null"
    event_at: str = "null"
    entry: str = "null"
    weight: str = "null"
    stratum: str = "null"
    cluster: str = "null"
    typed_columns: list[str] = field(default_factory=list)  # those that the user's SQL names
    conditions: dict[int, str] = field(default_factory=dict)  # of `where`, by their number
    flags: dict[str, str] = field(default_factory=dict)  # the other true/false SQL, by its key
    shown: list[str] = field(default_factory=list)  # SQL for the text of each of `score.show`
    cells: list[Cell] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    # For `expressions.blame`, should the user's SQL fail on some value.
    typed_rows: str = ""
    checked: dict[str, str] = field(default_factory=dict)
    is_repeatable: bool = False


def of(
    study: Study, variables: list[Rules], table: ExtractTable, *, is_forgiving: bool = False
) -> Reading:
    """Of the study's own extract, or of its `score.extract`, which has no outcome.

    A value that the block's SQL cannot take stops it. If it `is_forgiving`, that only puts the row in doubt.
    """
    faults: dict[str, StudyError] = {}
    while True:
        try:
            reading = _read(study, variables, table, {k: str(fault) for k, fault in faults.items()})
            if is_forgiving and (fault := blame(table.cursor, reading.typed_rows, reading.checked)):
                raise fault
            return reading
        except StudyError as error:
            if not is_forgiving or error.variable is None or error.variable in faults:
                raise faults.get(error.variable or "", next(iter(faults.values()), error)) from None
            faults[error.variable] = error
            table.forgiven.add(error.variable)


def _read(
    study: Study, variables: list[Rules], table: ExtractTable, messages: dict[str, str]
) -> Reading:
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
        reading.patient_id = scope.require_text(study.id, "`id`").id
    has_controls = study.serve and study.serve.control_share  # who are people, and not stays
    if study.patient and (not reading.is_to_score or has_controls or table.find(study.patient)):
        reading.person = scope.require_text(study.patient, "`patient`").id
    flags = {
        "outcome.known_when": study.outcome.known_when,
        "outcome.treated": study.outcome.treated,
        "train_where": study.train_where,
        "score.where": study.score.where,
        "outcome.competing": getattr(study.outcome.competing, "expression", None),
    }
    if not reading.is_to_score:
        reading.flags = {key: scope.condition(sql, f"`{key}`") for key, sql in flags.items() if sql}
    if study.at and (table.find(study.at) or scope.has_columns_for(study.at)):
        reading.at = _moment(scope, study.at, "`at`")
    if study.outcome.at and not reading.is_to_score:
        reading.event_at = _moment(scope, study.outcome.at, "`outcome.at`")
    if study.stay:
        reading.stay = scope.require_text(study.stay, "`stay`").id
        if table.find(IS_STAY_OPEN):
            reading.flags[IS_STAY_OPEN] = scope.condition(IS_STAY_OPEN, f"`{IS_STAY_OPEN}`")
    if not reading.is_to_score:
        _read_design(reading, scope)
    _read_for_worklist(reading, scope)
    reading.typed_columns += scope.selections(scope.used)
    reading.typed_rows = scope.typed(scope.used)
    reading.checked, reading.is_repeatable = scope.checked, scope.is_repeatable()
    _note_doubts(reading, scope, messages)
    _note_overflows(reading, scope, variables)
    return reading


def _read_design(reading: Reading, scope: Scope) -> None:
    """How each row came to be in the extract. A number that cannot be read is null, and the gate counts it."""

    def number(sql: str, place: str) -> str:
        if column := scope.table.find(sql):
            name = identifier(f":{place}")
            reading.typed_columns.append(f"{column.number(None, [])} as {name}")
            return name
        return f'if(":failed" is null, {as_number(*scope.value(sql, f"`{place}`"))}, null)'

    if entry := scope.study.outcome.entry:
        reading.entry = number(entry, "outcome.entry")
    if (survey := scope.study.survey) and survey.weight:
        reading.weight = number(survey.weight, "sampling.weight")
        if survey.strata:
            reading.stratum = scope.require_text(survey.strata, "`sampling.strata`").id
        if survey.cluster:
            reading.cluster = scope.require_text(survey.cluster, "`sampling.cluster`").id


def _moment(scope: Scope, at: str, place: str) -> str:
    column = scope.table.find(at)
    expression, kind = scope.value(identifier(column.name) if column else at, place)
    is_time = kind.startswith(("DATE", "TIMESTAMP"))
    if not is_time and (not column or column.table.rows_where(f"{column.text} is not null")):
        raise StudyError(
            f"{place} must be a date or a time. Name such a column or, if it is one, give its format "
            "as `dates` under `extract`."
        )
    return expression


def _note_doubts(reading: Reading, scope: Scope, messages: dict[str, str]) -> None:
    doubts = [Doubt(name, sql, messages.get(name)) for sql, name in scope.table.unreadable.items()]
    for column in scope.table.columns.values():
        if column.type == "MAP(VARCHAR, DOUBLE)":
            doubts += _of_marks(column.name, scope.study)
    for number, doubt in enumerate(doubts):
        reading.typed_columns.append(f'{doubt.condition} as ":doubt {number}"')
        reading.doubts.append(replace(doubt, condition=f'":doubt {number}"'))
    reading.doubts += [Doubt(place, sql, messages[place]) for sql, place in scope.failing.items()]


def _of_marks(name: str, study: Study) -> Iterator[Doubt]:
    """The keys with which `look_back` says what is wrong with a row's events."""

    def has(key: str) -> str:
        return f"map_contains({identifier(name)}, {literal(key)})"

    yield Doubt(name, has(UNREADABLE), None)
    message = (
        f"`{name}` has no events at all over a stretch of time that some rows look back into, as when a table "
        "begins later than the stays, so those patients would look healthy. Leave them out with "
        f'`where: "not map_contains({name}, {literal(UNCOVERED)})"` or, if there truly were none, '
        "give that table `'complete': true` in its `look_back`."
    )
    yield Doubt(f"{name} {UNCOVERED}", has(UNCOVERED), message, "uncovered", name)
    texts = [*study.where, *(each.expression or "" for each in study.inputs.values())]
    keys = {key for text in texts for key in keys_in(text, name) if key and not key.is_count}
    for key in sorted(keys, key=str):
        test = f"{name}[{key.code}]"
        message = words.two_units(test)
        yield Doubt(f"{name}[{key}]", has(key.in_two_units), message, "two_units", test)


def _note_overflows(reading: Reading, scope: Scope, variables: list[Rules]) -> None:
    """`########` is no level, code or id. It is unreadable, unless the block lists it."""
    listed = [
        scope.table.find(rules.source)
        for rules in variables
        if rules.source and any(code.code.startswith("##") for code in rules.codes)
    ]
    columns = dict.fromkeys([*scope.texts, *(column for column, _ in scope.used.values())])
    for number, column in enumerate(columns):
        if column not in listed and (condition := column.overflow):
            message = (
                f"column `{column.name}` has `####` in place of a value, as a spreadsheet saves a column "
                "that is too narrow. Widen it and save it again, or list that text under `extract.missing`."
            )
            reading.typed_columns.append(f'{condition} as ":overflow {number}"')
            reading.doubts.append(Doubt(column.name, f'":overflow {number}"', message))


def _read_for_worklist(reading: Reading, scope: Scope) -> None:
    """With an extract to score, that one must have the columns, and the study's own may lack them."""
    score = scope.study.score
    may_lack = bool(score.extract) and not reading.is_to_score
    if score.list_where:
        with suppress(StudyError) if may_lack else nullcontext():
            reading.flags["score.list_where"] = scope.condition(
                score.list_where, "`score.list_where`"
            )
    for name in score.show:
        column = scope.table.find(name) if may_lack else scope.table.require(name, "`score.show`")
        reading.shown.append(column.raw if column else "null")


def _cell(scope: Scope, rules: Rules) -> Cell:
    table = scope.table
    if rules.role == "set":
        return _set(scope, rules)
    if table.main and rules.role not in ("predictor", "existing"):
        return Cell(rules.position)
    places = {"predictor": f"predictor `{rules.variable}`", "existing": f"`{rules.variable}`"}
    place = places.get(rules.role, f"the {rules.role}")
    name = rules.source
    if rules.role == "time" and table.find(rules.expression or ""):
        name = rules.expression
    if name:
        column = (table.require if rules.reads_numbers else scope.require_text)(name, place)
        if rules.role == "time":
            _check_time_unit(scope.study.outcome, column)
        number, text = _number(column, rules), column.untidied
        if rules.reads_numbers and column.is_number_type:  # writing every number out would be slow
            text = f"case when {number} is null then {text} end"
        return Cell(rules.position, number, text)
    if rules.role == "outcome":
        expression, kind = scope.condition(rules.expression or "", place), "BOOLEAN"
    else:
        expression, kind = scope.value(rules.expression or "", place)
    if rules.role == "time" and kind == "INTERVAL":
        _check_duration(scope.study.outcome)
    # A value that its own predictor refuses must not come back inside another.
    if rules.role in places and (outside := scope.outside_ranges(rules.expression or "")):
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


def _set(scope: Scope, rules: Rules) -> Cell:
    predictor, place = scope.study.predictors[rules.variable], f"predictor `{rules.variable}`"
    if rules.source:
        column = scope.require_text(rules.source, place)
        value = column.untidied if column.is_text else identifier(column.name)
        entries = sets.entries(value, column.type, predictor, place)
    elif names := scope.listed_columns(rules.expression or "", place):
        # Each as it is written, since as numbers 250.1 and 250.10 would be one code.
        texts = ", ".join(scope.require_text(name, place).untidied for name in names)
        value = f"[{texts}]"
        entries = sets.entries(value, "VARCHAR[]", predictor, place)
    else:
        value, kind = scope.value(rules.expression or "", place)
        entries = sets.entries(value, kind, predictor, place)
        size = identifier(f"{rules.column}: value")
        return Cell(rules.position, size, expression=f"len({entries})", entries=entries)
    return Cell(rules.position, f"len({entries})", entries=entries)


def _number(column: Column, rules: Rules) -> str:
    if not rules.reads_numbers:
        return "null"
    missing = [missing_code.code for missing_code in rules.codes if missing_code.level is None]
    number = column.number(rules.decimal_mark, missing)
    if not (rules.at_limit and column.is_text):
        return number
    limit, side = column.limit(rules.decimal_mark)
    if rules.cuts:
        # `>60` has a band only if no cut lies above 60.
        low, high = literal(rules.cuts[0]), literal(rules.cuts[-1])
        has_band = f"if(regexp_matches({column.raw}, '[<≤]'), {limit} <= {low}, {limit} >= {high})"
        limit = f"if({has_band}, wardhouse_text.just_beyond({limit}, {side}), null)"
    if missing:
        limit = f"if({column.is_among(missing)}, null, {limit})"
    return f"coalesce({number}, {limit})"


def _check_duration(outcome: Outcome) -> None:
    if outcome.time_unit != "days":
        raise StudyError("the time is a duration, which is read in days. Remove `time_unit`.")


def _check_time_unit(outcome: Outcome, column: Column) -> None:
    unit = time_unit_in(column.name)
    if column.type == "INTERVAL":
        _check_duration(outcome)
    elif unit not in (None, "days") and "time_unit" not in outcome.model_fields_set:
        raise StudyError(
            f"the time `{column.name}` seems to be in {unit}, and would be read as days. Give the "
            f"outcome `time_unit: {unit}` or, if it is in days, `time_unit: days`."
        )
