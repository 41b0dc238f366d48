"""An extract's columns, and the SQL that reads each by its own convention."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import duckdb

from wardhouse.errors import StudyError, name_rows
from wardhouse.readers import header
from wardhouse.spec.extract import Extract
from wardhouse.spec.study import is_number
from wardhouse.sql import identifier, literal

Kind = Literal["number", "date", "text", "empty", "typed"]
ROW = '"wardhouse row"'
PROBED_AT_ONCE = 100  # DuckDB takes time to plan that is quadratic in columns
NUMBER_TYPES = ("INT", "DOUBLE", "FLOAT", "DECIMAL")
NUMBER_READERS = {".": "wardhouse_text.point_number", ",": "wardhouse_text.comma_number"}
DATE_READERS = {
    "day_first": "wardhouse_text.day_first",
    "month_first": "wardhouse_text.month_first",
}


class Table:
    """A table's columns. Rows are numbered from 1, in the order of the extract.

    An extract to score has the study's own as its `main`. A night's few rows say too little of how
    to read a column, and one bad value among them must not stop the study.
    """

    def __init__(
        self,
        cursor: duckdb.DuckDBPyConnection,
        name: str,
        settings: Extract,
        main: "Table | None" = None,
    ):
        self.cursor, self.settings, self.main = cursor, settings, main
        self.relation = name
        relation = cursor.sql(f"from {name}")
        self.columns = {
            column: Column(self, column, str(kind))
            for column, kind in zip(relation.columns, relation.types, strict=True)
        }
        self._names = header.Names(self.columns)
        self._marks: dict[str, tuple[bool, bool]] = {}

    @cached_property
    def source(self) -> str:
        """Its rows with their numbers. A table's own row ids let every core read it."""
        number = "row_number() over ()"
        if "rowid" not in map(str.lower, self.columns):
            gapless = f"select max(rowid) + 1 = count(*) from {self.relation}"
            number = "rowid + 1" if self.cursor.sql(gapless).fetchall()[0][0] else number
        return f"(select {number} as {ROW}, * from {self.relation})"

    def find(self, name: str) -> "Column | None":
        found = self._names.match(name)
        return None if found is None else self.columns[found]

    def require(self, name: str, place: str) -> "Column":
        if column := self.find(name):
            return column
        raise header.absent(name, self.columns, place)

    def one(self, select: str, where: str = "true") -> tuple[Any, ...]:
        return self.cursor.sql(f"select {select} from {self.source} where {where}").fetchall()[0]

    def rows_where(self, condition: str) -> str | None:
        """`rows 3, 8 and 2 more`, or None if there is none."""
        first, total = self.one(f"min({ROW}, 5), count(*)", condition)
        return name_rows(first, total) if total else None

    def marks_in(self, column: "Column") -> tuple[bool, bool]:
        """Whether it has a comma, and a point. The columns after it are probed in the same pass."""
        if column.name not in self._marks:
            texts = [own for own in self.columns.values() if own.is_text]
            batch = texts[texts.index(column) :][:PROBED_AT_ONCE]
            probes = (
                f"(bool_or(contains({c.raw}, ',')), bool_or(contains({c.raw}, '.')))" for c in batch
            )
            [found] = self.cursor.sql(f"select {', '.join(probes)} from {self.relation}").fetchall()
            self._marks |= zip((own.name for own in batch), found, strict=True)
        return self._marks[column.name]

    @cached_property
    def has_decimal_commas(self) -> bool:
        texts = [column.raw for column in self.columns.values() if not column.is_number_type]
        top = f"(select unnest([{', '.join(texts)}]) as x from (from {self.relation} limit 1000))"
        found = rf"select bool_or(regexp_full_match(x, '-?\d+,(\d\d?|\d{{4,}})')) from {top}"
        return bool(self.cursor.sql(found).fetchall()[0][0])


@dataclass(eq=False)
class Column:
    table: Table
    name: str
    type: str

    @property
    def is_number_type(self) -> bool:
        return (
            self.type != "INTERVAL"
            and any(kind in self.type for kind in NUMBER_TYPES)
            and self.type[-1] != "]"
        )

    @property
    def is_text(self) -> bool:
        return self.type.startswith(("VARCHAR", "ENUM"))

    @property
    def raw(self) -> str:
        return as_text(identifier(self.name), self.type)

    @property
    def untidied(self) -> str:
        """Text as typed; null where it is one of the extract's own missing codes."""
        if not self.table.settings.missing:
            return self.raw
        codes = ", ".join(
            f"wardhouse_text.code({literal(c)}, true)" for c in self.table.settings.missing
        )
        return f"if(wardhouse_text.code({self.raw}, true) in ({codes}), null, {self.raw})"

    @property
    def tidy(self) -> str:
        return f"wardhouse_text.tidy({self.untidied})"

    @property
    def text(self) -> str:
        """Null where the value is missing."""
        return f"if(wardhouse_text.is_blank({self.tidy}), null, {self.tidy})"

    def number(self, decimal: str | None = None) -> str:
        """Null where the value is missing or is not a number."""
        if self.is_text:
            reader = NUMBER_READERS[decimal or self.table.settings.decimal or self.decimal()]
            number = f"{reader}({self.raw})"
        else:
            number = as_number(identifier(self.name), self.type)
        return (
            f"if({self.untidied} is null, null, {number})"
            if self.table.settings.missing
            else number
        )

    def decimal(self) -> str:
        """The decimal mark that the column's values settle."""
        has_comma, has_point = self.table.marks_in(self)
        if not has_comma and not (has_point and self.table.has_decimal_commas):
            return "."
        mark = self._convention(NUMBER_READERS, self.raw)
        if mark is None:
            self._refuse_ambiguity(NUMBER_READERS, self.raw, '`decimal: "."` or `decimal: ","`')
        return mark or "."

    def moment(self) -> str:
        """A timestamp; null where the value is missing or is not a date."""
        order = self.table.settings.dates or self._convention(DATE_READERS, self.text)
        if order is None and self.table.main and (own := self.table.main.find(self.name)):
            order = own.table.settings.dates or own._convention(DATE_READERS, own.text)
        if order is None:
            settings = "`dates: day_first` or `dates: month_first`"
            self._refuse_ambiguity(DATE_READERS, self.text, settings)
        if order is None or order in DATE_READERS:
            return f"{DATE_READERS[order or 'day_first']}({self.text})"
        return f"coalesce(try_strptime({self.text}, {literal(order)}), try_cast({self.text} as timestamp))"

    def _convention(self, readers: dict[str, str], text: str) -> str | None:
        """Of two, the one that more values can only be read by. None if no value tells."""
        (first, a), (second, b) = ((key, f"{reader}(x)") for key, reader in readers.items())
        only_first, only_second = self.table.cursor.sql(
            f"select count(*) filter ({a} is not null and {b} is null), "
            f"count(*) filter ({b} is not null and {a} is null) "
            f"from (select distinct {text} as x from {self.table.relation})"
        ).fetchall()[0]
        return second if only_second > only_first else first if only_first else None

    def _refuse_ambiguity(self, readers: dict[str, str], text: str, settings: str) -> None:
        if rows := self.table.rows_where(" <> ".join(f"{r}({text})" for r in readers.values())):
            raise StudyError(
                f"column `{self.name}` can be read in two ways in {rows}, and no other value "
                f"settles which. Set {settings} under `extract`.",
                check="values_are_readable",
                variable=self.name,
            )

    def as_declared_number(self, decimal: str | None, missing: list[str]) -> str:
        """For the user's SQL: a numeric predictor's column, with its missing codes as null."""
        number = self._strict_number(self.number(decimal), missing)
        if codes := ", ".join(literal(float(code)) for code in missing if is_number(code)):
            number = f"if({number} in ({codes}), null, {number})"
        return self._whole_if_possible(number)

    def kind(self, may_be_codes: bool) -> Kind:
        """What its values are. A column that is `typed` already stays as it is."""
        if not self.is_text:
            is_plain = self.type not in ("DOUBLE", "FLOAT") and not self.table.settings.missing
            return "number" if self.is_number_type and not is_plain else "typed"
        number = "coalesce(wardhouse_text.point_number(x), wardhouse_text.comma_number(x))"
        n_values, n_numbers, n_dates, has_padding, has_twins = self.table.cursor.sql(
            rf"""select count(x), count({number}), count(*) filter (wardhouse_text.looks_like_date(x)),
                bool_or(regexp_matches(x, '^0\d')),
                count(distinct {number}) < count(distinct wardhouse_text.code(x, false))
            from (select distinct {self.text} as x from {self.table.relation})"""
        ).fetchall()[0]
        if n_values == 0:
            return "empty"
        # As numbers, the codes `010` and `10` would be one, and so would `250.1` and `250.10`.
        if n_numbers == n_values and not has_padding and not (has_twins and may_be_codes):
            return "number"
        return "date" if n_dates > n_values / 2 else "text"

    def as_kind(self, kind: Kind) -> str:
        """For the user's SQL. Text ignores case there."""
        if kind == "number":
            return self.as_declared_number(None, [])
        if kind == "date" and self.is_text:
            return self._strict_date()
        if kind == "text":
            return f"({self.text} collate nocase)"
        return "null" if kind == "empty" else identifier(self.name)

    def rows_misordered(self, other: str) -> str | None:
        """Those where, as text, it is not ordered against a number as it is meant. V45 is a code."""
        own, rival = (f"wardhouse_text.point_number({text})" for text in (self.text, other))
        return self.table.rows_where(
            rf"""{rival} is not null and if(
                {own} is null, not regexp_matches({self.text}, '^\pL\d'),
                {own} <> {rival} and ({own} < {rival}) <> ({self.text} < {other})
            )"""
        )

    def _whole_if_possible(self, number: str) -> str:
        # Whole numbers can be added to dates, and read `1` and not `1.0` when cast to text.
        [is_whole] = self.table.one(f"bool_and({number} % 1 = 0 and abs({number}) < 9e15)")
        return f"{number}::bigint" if is_whole else number

    def _strict_number(self, number: str, missing: list[str]) -> str:
        known = ", ".join(f"wardhouse_text.code({literal(code)}, true)" for code in ["", *missing])
        unread = f"wardhouse_text.code({self.text}, true) not in ({known})"
        self._refuse(
            f"case when {number} is null then {unread} end",
            "a number",
            "List such codes under `extract.missing`, or read them with an `expression`.",
        )
        return number

    def _strict_date(self) -> str:
        moment = self.moment()
        self._refuse(
            f"{moment} is null and {self.text} is not null",
            "a date",
            'Give its format, such as `dates: "%d/%m/%y"`, or list codes for an unknown date in '
            "`missing`, under `extract`.",
        )
        [has_no_time] = self.table.one(f"bool_and({moment}::time = time '00:00')")
        return f"{moment}::date" if has_no_time else moment

    def _refuse(self, condition: str, kind: str, remedy: str) -> None:
        if not self.table.main and (rows := self.table.rows_where(condition)):
            raise StudyError(
                f"column `{self.name}` cannot be read as {kind} in {rows}. {remedy}",
                check="values_are_readable",
                variable=self.name,
            )


def as_text(value: str, kind: str) -> str:
    """A value of any type as text. A whole number has no `.0`."""
    if kind in ("DOUBLE", "FLOAT") or kind.startswith("DECIMAL"):
        return rf"regexp_replace(({value})::varchar, '\.0+$', '')"
    return f"({value})::varchar"


def as_number(value: str, kind: str) -> str:
    """A value of any type as a finite double, or null. An interval counts in days."""
    if kind == "INTERVAL":
        return f"epoch({value}) / 86400"
    if kind == "BOOLEAN" or kind.endswith(("INT", "INTEGER")) or kind.startswith("DECIMAL"):
        return f"({value})::double"
    if kind == "DOUBLE":
        return f"if(isfinite({value}), {value}, null)"
    # Through text, a single-precision 0.1 stays 0.1.
    return f"wardhouse_text.point_number(({value})::varchar)"
