"""One study's extract as rows of `staged_rows`: ids, the user's conditions, and declared values."""

import duckdb

from wardhouse.errors import StudyError
from wardhouse.extracts.columns import ROW, Table, as_number, as_text
from wardhouse.extracts.expressions import Scope
from wardhouse.extracts.variables import Rules
from wardhouse.spec.study import Study
from wardhouse.sql import literal

# Rows of a `score.extract` count down from -1. `numbers` and `texts` have an entry per variable,
# in the order of its position: the number if one was read, and otherwise the text.
COLUMNS = """
    study varchar, source_row bigint, patient_id varchar, person varchar,
    failed_condition integer, is_condition_unknown boolean, is_known boolean, is_later boolean,
    is_added_to_score boolean, is_competing boolean, numbers double[], texts varchar[],
    may_be_fitted boolean
"""


def insert(target: str, name: str, study: Study, rules: list[Rules], table: Table) -> None:
    """Stage the study's extract, or its `score.extract`, which has no outcome."""
    query, main = _Query(study, table), table.main
    cells = [query.cell(variable) for variable in rules]
    steps = query.steps()
    failed = "".join(f" when {step} is not true then {i}" for i, step in steps.items())
    unknown = "".join(f" when {i} then {step} is null" for i, step in steps.items())
    row = f"-{ROW}" if main else ROW
    patient_id = query.text(study.id, "`id`") if study.id else f"'{'new ' * bool(main)}' || {ROW}"
    has_person = study.patient and (not main or table.find(study.patient))
    person = query.text(study.patient, "`patient`") if study.patient and has_person else "null"
    competing = getattr(study.outcome.competing, "expression", None)
    is_known = query.flag(study.outcome.known_when, "`outcome.known_when`", otherwise=not main)
    is_training = query.flag(study.train_where, "`train_where`", otherwise=True)
    is_added = query.flag(study.score.where, "`score.where`", otherwise=False)
    is_competing = query.flag(competing, "`outcome.competing`", otherwise=False)
    # A blank outcome is never fitted, unless the block gives blanks a meaning.
    has_outcome = " or ".join(
        [
            "not wardhouse_text.is_blank(texts[1])",
            str(rules[0].blank_level is not None),
            *(f"wardhouse_text.is_blank({literal(c.code)})" for c in rules[0].codes if c.level),
        ]
    )
    inner = ", ".join([ROW, *query.inner, *query.scope.selections()])
    outer = ", ".join(["*", *query.outer])
    statement = f"""
        insert into {target}
        with typed as (select {inner} from {table.source}),
        judged as (
            select *, case when false then 0 {failed} end as "wardhouse failed",
                {is_known} as "wardhouse known", not {is_training} as "wardhouse later",
                {is_added} as "wardhouse added", {is_competing} as "wardhouse competing",
                "wardhouse failed" is null or "wardhouse added" as "wardhouse needed"
            from typed
        ),
        valued as (select {outer} from judged),
        staged (study, source_row, patient_id, person, failed, unknown, is_known, is_later,
            is_added, is_competing, numbers, texts) as (
            select {literal(name)}, {row}, {patient_id}, {person}, "wardhouse failed",
                case "wardhouse failed" when 0 then false {unknown} else false end,
                "wardhouse known", "wardhouse later", "wardhouse added", "wardhouse competing",
                [{", ".join(f"({number})::double" for number, _ in cells)}],
                [{", ".join(f"({text})::varchar" for _, text in cells)}]
            from valued
        )
        select *, failed is null and is_known and ({has_outcome} or is_competing) from staged
    """
    try:
        table.cursor.execute(statement)
    except (duckdb.OutOfMemoryException, duckdb.IOException, duckdb.TransactionException):
        raise StudyError("the machine ran out of memory or disk while reading it.") from None
    except duckdb.Error:
        raise query.scope.blame() from None


class _Query:
    """Gathers what the statement selects: `inner` from raw columns, `outer` from typed ones."""

    def __init__(self, study: Study, table: Table):
        self.study, self.table, self.main = study, table, table.main
        self.scope = Scope(table, study)
        self.inner: list[str] = []
        self.outer: list[str] = []

    def _select(self, into: list[str], value: str) -> str:
        alias = f'"wardhouse {len(self.inner) + len(self.outer)}"'
        into.append(f"{value} as {alias}")
        return alias

    def text(self, column: str, place: str) -> str:
        return self._select(self.inner, self.table.require(column, place).text)

    def steps(self) -> dict[int, str]:
        """The conditions of `where` by number. One that a score extract cannot answer is waived."""
        return {
            number: self.scope.condition(text, f"`where: {text}`")
            for number, text in enumerate(self.study.where, 1)
            if self.scope.has_columns_for(text)
        }

    def flag(self, text: str | None, place: str, *, otherwise: bool) -> str:
        if text is None or self.main:
            return str(otherwise)
        return f"coalesce({self.scope.condition(text, place)}, false)"

    def cell(self, rules: Rules) -> tuple[str, str]:
        """SQL for a variable's number and for its text."""
        if self.main and rules.role != "predictor":
            return "null", "''"
        is_predictor = rules.role == "predictor"
        place = f"predictor `{rules.variable}`" if is_predictor else f"the {rules.role}"
        name = rules.column_name
        if rules.role == "time" and self.table.find(rules.expression or ""):
            name = rules.expression
        if name:
            column = self.table.require(name, place)
            if not rules.reads_numbers:
                return "null", self._select(self.inner, f"coalesce({column.tidy}, '')")
            number = self._select(self.inner, column.number(rules.decimal_mark))
            typed = self._select(self.inner, column.untidied)
            return (
                number,
                f"case when {number} is null then coalesce(wardhouse_text.tidy({typed}), '') end",
            )
        if rules.role == "outcome":
            expression, kind = self.scope.condition(rules.expression or "", place), "BOOLEAN"
        else:
            expression, kind = self.scope.value(rules.expression or "", place)
        # Rows that `where` leaves out may hold values that the expression cannot take.
        value = self._select(self.outer, f'case when "wardhouse needed" then {expression} end')
        text = f"coalesce(wardhouse_text.tidy({as_text(value, kind)}), '')"
        if kind in ("DOUBLE", "FLOAT"):
            text = f"if(isnan({value}), 'not a number', {text})"
        if not rules.reads_numbers:
            return "null", text
        number = as_number(value, kind)
        if (
            kind.startswith("VARCHAR")
            and (rules.decimal_mark or self.table.settings.decimal) == ","
        ):
            number = f"wardhouse_text.comma_number({value})"
        elif kind.startswith("VARCHAR") and not (rules.decimal_mark or self.table.settings.decimal):
            number = f"if(contains({value}, ','), null, {number})"  # no column settles the mark
        return number, f"case when {number} is null then {text} end"
