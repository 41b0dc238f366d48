"""An extract's columns, and the SQL that reads each by its own convention."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import duckdb

from wardhouse.errors import StudyError, name_rows
from wardhouse.readers import dates, headers
from wardhouse.spec.extract import Extract
from wardhouse.spec.predictor import is_number, numbers_among
from wardhouse.sql import identifier, literal

Kind = Literal["number", "date", "text", "empty", "typed"]
ROW = '"wardhouse row"'
PROBED_AT_ONCE = 100  # DuckDB takes time to plan that is quadratic in columns
MARKS = (",", ".", "##")
NUMBER_TYPES = ("INT", "DOUBLE", "FLOAT", "DECIMAL")
NUMBER_READERS = {".": "wardhouse_text.point_number", ",": "wardhouse_text.comma_number"}


class ExtractTable:
    """A table's columns. Rows are numbered from 1, in the order of the extract.

    An extract to score has the study's own as its `main`. A night's few rows say too little of how
    to read a column, and one bad value among them must not stop the study.
    """

    def __init__(
        self,
        cursor: duckdb.DuckDBPyConnection,
        name: str,
        settings: Extract,
        main: "ExtractTable | None" = None,
    ):
        self.cursor, self.settings, self.main = cursor, settings, main
        self.relation = name
        relation = cursor.sql(f"from {name}")
        types = dict(zip(relation.columns, map(str, relation.types), strict=True))
        self.columns = {}
        for header in headers.source_columns(types):
            stored = headers.STORED_NUMBER + header
            self.columns[header] = Column(
                self, header, types[header], identifier(stored) if stored in types else None
            )
        self._names = headers.Names(self.columns)
        self._marks: dict[str, list[str]] = {}
        # Columns, and places in the block, whose bad values cost only their rows; and SQL for those rows.
        self.forgiven: set[str] = set()
        self.unreadable: dict[str, str] = {}

    @cached_property
    def source(self) -> str:
        """Its rows with their numbers. A table's own row ids let every core read it."""
        number = "row_number() over ()"
        if "rowid" not in map(str.lower, self.columns):
            gapless = f"select max(rowid) + 1 = count(*) from {self.relation}"
            number = "rowid + 1" if self.cursor.sql(gapless).fetchall()[0][0] else number
        return f"(select {number} as {ROW}, * from {self.relation})"

    def find(self, name: str) -> "Column | None":
        header = self._names.match(name)
        return None if header is None else self.columns[header]

    def require(self, name: str, place: str) -> "Column":
        if column := self.find(name):
            return column
        raise headers.absent(name, self.columns, place)

    def one(self, select: str, where: str = "true") -> tuple[Any, ...]:
        return self.cursor.sql(f"select {select} from {self.source} where {where}").fetchall()[0]

    def rows_where(self, condition: str) -> str | None:
        """`rows 3, 8 and 2 more`, or None if there is none."""
        first, total = self.one(f"min({ROW}, 5), count(*)", condition)
        return name_rows(first, total) if total else None

    def has_row(self, condition: str) -> bool:
        query = f"select 1 from {self.relation} where {condition} limit 1"
        return bool(self.cursor.sql(query).fetchall())

    def marks_in(self, column: "Column") -> list[str]:
        """Which of `MARKS` it has. The columns after it are probed in the same pass."""
        if column.name not in self._marks:
            texts = [c for c in self.columns.values() if c.is_text and c.name not in self._marks]
            batch = texts[texts.index(column) :][:PROBED_AT_ONCE]
            mark_if_held = "if(bool_or(contains({0}, '{1}')), '{1}', null)"
            probes = (
                f"[{', '.join(mark_if_held.format(c.written, m) for m in MARKS)}]" for c in batch
            )
            [marks] = self.cursor.sql(f"select {', '.join(probes)} from {self.relation}").fetchall()
            self._marks |= zip((probed.name for probed in batch), marks, strict=True)
        return self._marks[column.name]

    @cached_property
    def has_decimal_commas(self) -> bool:
        texts = [column.written for column in self.columns.values() if column.is_text]
        top = f"(select unnest([{', '.join(texts)}]::varchar[]) as x from (from {self.relation} limit 1000))"
        query = rf"select bool_or(regexp_full_match(x, '-?\d+,(\d\d?|\d{{4,}})')) from {top}"
        return bool(self.cursor.sql(query).fetchall()[0][0])


@dataclass(eq=False)
class Column:
    table: ExtractTable
    name: str
    type: str
    stored_number: str | None = None  # SQL for the numbers that the source holds beside its text

    @property
    def is_number_type(self) -> bool:
        return (
            self.type != "INTERVAL"
            and any(kind in self.type for kind in NUMBER_TYPES)
            and not is_nested(self.type)
        )

    @property
    def is_text(self) -> bool:
        return self.type.startswith(("VARCHAR", "ENUM")) and not is_nested(self.type)

    @property
    def is_date_type(self) -> bool:
        return self.type.startswith(("DATE", "TIMESTAMP")) and not is_nested(self.type)

    @property
    def is_zoned_type(self) -> bool:
        return self.type in ("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ_NS")

    @property
    def raw(self) -> str:
        return as_text(identifier(self.name), self.type)

    @property
    def written(self) -> str:
        """The text of those cells whose number, if any, must be read from it."""
        return (
            f"if({self.stored_number} is null, {self.raw}, null)"
            if self.stored_number
            else self.raw
        )

    @property
    def untidied(self) -> str:
        """Text as typed; null where it is one of the extract's own missing codes."""
        codes = self.table.settings.missing
        return f"if({self.is_among(codes)}, null, {self.raw})" if codes else self.raw

    def is_among(self, codes: list[str]) -> str:
        """Codes match by value: 999 is 999.0, and 1900-01-01 is that day's midnight."""
        listed = ", ".join(f"wardhouse_text.missing_code({literal(code)})" for code in codes)
        matches = [f"wardhouse_text.missing_code({self.raw}) in ({listed})"]
        if numbers := _numbers_in_sql(codes):
            # Where commas are the decimal mark, 999.000 is no 999.
            if self.table.settings.decimal != "," and not self.table.has_decimal_commas:
                matches.append(
                    f"if(contains({self.raw}, '.'), try_cast({self.raw} as double), null) in ({numbers})"
                )
            if self.stored_number:
                matches.append(f"{self.stored_number} in ({numbers})")
        return " or ".join(matches)

    @property
    def tidy(self) -> str:
        return f"wardhouse_text.tidy({self.untidied})"

    @property
    def text(self) -> str:
        """Null where the value is missing, or a spreadsheet saved `########` in its place."""
        is_absent = f"wardhouse_text.is_blank({self.tidy})"
        if self.is_text and self.overflow:
            is_absent += f" or {self.overflow}"
        return f"if({is_absent}, null, {self.tidy})"

    @property
    def overflow(self) -> str | None:
        """SQL for the rows that have `########` as their value or among their codes, if any may."""
        if self.is_text:
            has_any = "##" in self.table.marks_in(self)
            return f"wardhouse_text.is_overflow({self.untidied})" if has_any else None
        if not self.type.startswith(("MAP(VARCHAR,", "VARCHAR[")):
            return None
        name = identifier(self.name)
        codes = f"map_keys({name})" if self.type.startswith("MAP") else name
        condition = f"len(list_filter({codes}, lambda code: starts_with(code, '##'))) > 0"
        return condition if self.table.has_row(condition) else None

    @property
    def id(self) -> str:
        """The same, but quicker where each row has another. Most ids need no tidying."""
        if self.table.settings.missing:
            return self.text
        return rf"case when regexp_full_match({self.raw}, '[A-Za-z]*\d+') then {self.raw} else {self.text} end"

    def number(self, decimal: str | None = None, missing: Sequence[str] = ()) -> str:
        """Null where the value is missing or is not a number. `missing` may name labels."""
        if self.is_text:
            number = f"{self._reader(decimal)}({self.written})"
        else:
            number = as_number(identifier(self.name), self.type)
        if self.stored_number:
            number = f"coalesce(wardhouse_text.finite({self.stored_number}), {number})"
        codes = [*self.table.settings.missing]
        codes += [code for code in missing if self.stored_number and not is_number(code)]
        return f"if({self.is_among(codes)}, null, {number})" if codes else number

    def limit(self, decimal: str | None) -> tuple[str, str]:
        """For a result such as `<0.01`: the limit, and the side that it lies on, as -1, 0 or 1."""
        return (
            f"{self._reader(decimal)}(wardhouse_text.limit_of({self.untidied}))",
            f"wardhouse_text.side_of({self.raw})",
        )

    def _reader(self, decimal: str | None) -> str:
        return NUMBER_READERS[decimal or self.table.settings.decimal or self.decimal()]

    def decimal(self) -> str:
        """The decimal mark that the column's values settle."""
        marks = self.table.marks_in(self)
        if "," not in marks and not ("." in marks and self.table.has_decimal_commas):
            return "."
        digits = f"coalesce(wardhouse_text.limit_of({self.written}), {self.written})"
        mark = self.convention(NUMBER_READERS, digits)
        if mark is None:
            self.refuse_ambiguity(NUMBER_READERS, digits, '`decimal: "."` or `decimal: ","`')
        return mark or "."

    def convention(self, readers: dict[str, str], text: str) -> str | None:
        """Of two, the one that more values can only be read by. None if no value tells."""
        (first, a), (second, b) = ((key, f"{reader}(x)") for key, reader in readers.items())
        only_first, only_second = self.table.cursor.sql(
            "select count(a) filter (b is null), count(b) filter (a is null) "
            f"from (select {a} as a, {b} as b from (select distinct {text} as x from {self.table.relation}))"
        ).fetchall()[0]
        return second if only_second > only_first else first if only_first else None

    def refuse_ambiguity(self, readers: dict[str, str], text: str, settings: str) -> None:
        if rows := self.table.rows_where(" <> ".join(f"{r}({text})" for r in readers.values())):
            raise StudyError(
                f"column `{self.name}` can be read in two ways in {rows}, and no other value "
                f"settles which. Set {settings} under `extract`.",
                check="values_are_readable",
                variable=self.name,
            )

    def as_declared_number(
        self, decimal: str | None = None, missing: Sequence[str] = (), at_limit: bool = False
    ) -> str:
        """For the user's SQL: a numeric predictor's column, with its missing codes as null."""
        number = self.number(decimal, missing)
        if at_limit and self.is_text:
            number = (
                f"coalesce({number}, wardhouse_text.just_beyond({', '.join(self.limit(decimal))}))"
            )
        known = ", ".join(f"wardhouse_text.code({literal(code)}, true)" for code in ["", *missing])
        self.refuse(
            f"case when {number} is null then wardhouse_text.code({self.text}, true) not in ({known}) end",
            "a number",
            "List such codes under `extract.missing`, or read them with an `expression`.",
        )
        if codes := _numbers_in_sql(missing):
            number = f"if({number} in ({codes}), null, {number})"
        # Whole numbers can be added to dates, and read `1` and not `1.0` when cast to text.
        [is_whole] = self.table.one(f"bool_and({number} % 1 = 0 and abs({number}) < 9e15)")
        return f"{number}::bigint" if is_whole else number

    @cached_property
    def share_labelled(self) -> float:
        """Of its distinct values, those that are the label of a stored number."""
        if not self.stored_number:
            return 0
        is_label = f"{self.stored_number} is not null and try_cast({self.raw} as double) is null"
        n_labels, n_values = self.table.one(
            f"count(distinct {self.raw}) filter ({is_label}), count(distinct {self.raw})"
        )
        return n_labels / max(1, n_values)

    def kind(self, may_be_codes: bool, are_digits_wanted: bool = False) -> Kind:
        """What its values are. A column that is `typed` already stays as it is."""
        if self.is_date_type or (not are_digits_wanted and dates.is_compact(self)):
            return "date"
        if not self.is_text:
            is_plain = self.type not in ("DOUBLE", "FLOAT") and not self.table.settings.missing
            return "number" if self.is_number_type and not is_plain else "typed"
        stored = self.stored_number if self.stored_number and self.share_labelled <= 0.5 else "null"
        number = "coalesce(stored, wardhouse_text.point_number(x), wardhouse_text.comma_number(x))"
        n_values, n_numbers, n_dates, n_serials, has_padding, has_twins, refusal = (
            self.table.cursor.sql(
                rf"""select count(x), count({number}), count(*) filter (wardhouse_text.looks_like_date(x)),
                count(*) filter (regexp_full_match(x, {dates.SERIAL})),
                bool_or(regexp_matches(x, '^0\d')),
                count(distinct {number}) < count(distinct wardhouse_text.code(x, false)),
                min(x) filter (starts_with(x, '{dates.REFUSAL}column `'))
            from (select distinct {self.text} as x, {stored}::double as stored from {self.table.relation})
            where x is not null"""
            ).fetchall()[0]
        )
        if refusal:
            raise StudyError(refusal.removeprefix(dates.REFUSAL), check="values_are_readable")
        if n_values == 0:
            return "empty"
        if not (are_digits_wanted and n_numbers == n_values) and dates.has_its_format(self):
            return "date"
        # As numbers, the codes `010` and `10` would be one, and so would `250.1` and `250.10`.
        if n_numbers == n_values and not has_padding and not (has_twins and may_be_codes):
            return "number"
        if self.name in self.table.forgiven and not (has_padding or n_dates > n_numbers):
            [is_number_but_for_a_few] = self.table.one(
                f"count({self.number()}) >= 0.9 * count({self.text})"
            )
            if is_number_but_for_a_few:
                return "number"
        return "date" if n_dates and n_dates + n_serials > n_values / 2 else "text"

    def as_kind(self, kind: Kind) -> str:
        """For the user's SQL. Text ignores case there."""
        if kind == "number":
            return self.as_declared_number()
        if kind == "date" and (self.is_text or self.is_date_type or self.is_number_type):
            return dates.read(self)
        if kind == "text":
            return f"({self.text} collate nocase)"
        return "null" if kind == "empty" else identifier(self.name)

    def rows_misordered(self, other: str) -> str | None:
        """Those where, as text, it is not ordered against a number as it is meant. V45 is a code."""
        cell_number, rival = (f"wardhouse_text.point_number({text})" for text in (self.text, other))
        return self.table.rows_where(
            rf"""{rival} is not null and if(
                {cell_number} is null, not regexp_matches({self.text}, '^\pL\d'),
                {cell_number} <> {rival} and ({cell_number} < {rival}) <> ({self.text} < {other})
            )"""
        )

    def refuse(self, condition: str, kind: str, remedy: str) -> None:
        if self.name in self.table.forgiven:
            self.table.unreadable[condition] = self.name
        elif not self.table.main and (rows := self.table.rows_where(condition)):
            raise StudyError(
                f"column `{self.name}` cannot be read as {kind} in {rows}. {remedy}",
                check="values_are_readable",
                variable=self.name,
            )


def is_nested(kind: str) -> bool:
    return kind.endswith("]") or kind.startswith(("MAP", "STRUCT"))


def _numbers_in_sql(codes: Sequence[str]) -> str:
    return ", ".join(map(literal, numbers_among(codes)))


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
        return f"wardhouse_text.finite({value})"
    # Through text, a single-precision 0.1 stays 0.1.
    return f"wardhouse_text.point_number(({value})::varchar)"
