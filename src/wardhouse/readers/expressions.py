"""The user's SQL: `where`, `expression` and their like, over an extract's raw columns."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import duckdb

from wardhouse.errors import StudyError, name_rows, nearest
from wardhouse.readers import dates, headers
from wardhouse.readers.columns import ROW, Column, ExtractTable
from wardhouse.spec.predictor import is_number
from wardhouse.spec.study import Study
from wardhouse.sql import identifier, literal

# The ways in which SQL takes the column `{0}` for a number or text, though 20250131 could be a date.
AS_DIGITS = (
    r"(?i)\b{0}[\\\"]* ?("
    r"(::| as )(?! ?(date|timestamp))|[/%*|\[]"
    r"|([<>=!-]+|(not )?(between|in)) ?\(?'?\d{{5}}"
    r")|\b(left|right|substr\w*|\w*strptime|len(gth)?|\w+_with|contains|regexp_\w+|floor|round)\([\\\"]*{0}\b"
)


class Scope:
    """Checks expressions against a table, and gathers the typed columns that they use."""

    def __init__(self, table: ExtractTable, study: Study):
        self.table, self.study = table, study
        self.used: dict[str, tuple[Column, str]] = {}  # by the user's name, in lower case
        self.checked: dict[str, str] = {}  # SQL by its place in the block
        self.texts: list[Column] = []  # read as they are written: ids, levels and codes
        self.functions: set[str] = set()
        self.looks_elsewhere = False  # at another table, or at something such as `current_date`
        self.failing: dict[str, str] = {}  # SQL for the rows that a forgiven place fails on
        self._block = study.to_json()

    def require_text(self, name: str, place: str) -> Column:
        self.texts.append(column := self.table.require(name, place))
        return column

    def selections(self, names: Iterable[str]) -> list[str]:
        """Those of these names that are columns, each as the user's SQL sees it."""
        used = dict.fromkeys(name.lower() for name in names if name.lower() in self.used)
        return [f"{self.used[name][1]} as {identifier(name)}" for name in used]

    def typed(self, names: Iterable[str]) -> str:
        return f"(select {', '.join([ROW, *self.selections(names)])} from {self.table.source})"

    def is_repeatable(self) -> bool:
        """Whether the same extract is sure to give the same results on another night."""
        if self.looks_elsewhere or not self.functions:
            return not self.looks_elsewhere
        listed = ", ".join(map(literal, self.functions))
        return not self.table.cursor.sql(
            f"""from duckdb_functions() where function_name in ({listed}) and (
                not internal or stability <> 'CONSISTENT' or function_name in ('age', 'getvariable')
                or regexp_matches(macro_definition, '(?i)current|now|today|random|uuid|select'))"""
        ).fetchall()

    def has_columns_for(self, text: str) -> bool:
        """False if it needs a column that the study's extract has and this one, to score, lacks."""
        main, names = self.table.main, self._names(text, "where")
        return not main or all(self.table.find(name) or not main.find(name) for name in names)

    def value(self, text: str, place: str) -> tuple[str, str]:
        """The expression, safe to embed, and its type."""
        expression, kind = self._bind(text, place)
        return self._checked(expression, place), kind

    def _checked(self, expression: str, place: str) -> str:
        if place in self.table.forgiven:
            self.failing[f"try({expression} is null) is null"] = place
            expression = f"try({expression})"
        self.checked[place] = expression
        return expression

    def _bind(self, text: str, place: str) -> tuple[str, str]:
        names = self._names(text, place)
        for name in names:
            self._use(name)
        expression = f"(\n{text}\n)"
        try:
            kind = str(
                self.table.cursor.sql(f"select {expression}, {ROW} from {self.typed(names)}").types[
                    0
                ]
            )
        except duckdb.Error as error:
            raise self._explain(error, names, place) from None
        if not self.table.main:
            self._refuse_ordering_text(text, place)
            self._refuse_unknown_features(text, place)
        used = [self.used[name.lower()] for name in names if name.lower() in self.used]
        times = [column for column, typed in used if column.is_date_type or "known_moment" in typed]
        dates.refuse_mixed_clocks(times, place)
        return expression, kind

    def listed_columns(self, text: str, place: str) -> list[str]:
        """The names in `[a, b, c]`. Any other expression has none."""
        nodes = [node for node in self._parse(text, place) if "class" in node]
        is_list = nodes[0].get("function_name") == "list_value"
        if is_list and all(node["class"] == "COLUMN_REF" for node in nodes[1:]):
            return [".".join(node["column_names"]) for node in nodes[1:]]
        return []

    def condition(self, text: str, place: str) -> str:
        expression, kind = self._bind(text, place)
        # Through text, so that `yes` and `1` are true, and `2` is an error and not true.
        is_boolean = kind == "BOOLEAN"
        return self._checked(expression if is_boolean else f"{expression}::varchar::boolean", place)

    def outside_ranges(self, text: str) -> list[str]:
        """For each column in the expression that is a predictor with a `range`, SQL for leaving it."""
        conditions = []
        for name in (name for name in self._names(text, "") if name.lower() in self.used):
            for predictor_name, predictor in self.study.predictors.items():
                source = (
                    None
                    if predictor.expression
                    else self.table.find(predictor.column or predictor_name)
                )
                if predictor.range and source is self.used[name.lower()][0]:
                    for sign, limit in zip("<>", predictor.range, strict=True):
                        if limit is not None:
                            conditions.append(f"{identifier(name)} {sign} {literal(limit)}")
        return conditions

    def _refuse_ordering_text(self, text: str, place: str) -> None:
        """`lab >= '50'` is true of 6 and of `<5`, where a stray value has made `lab` text."""
        for pair in _ordered_pairs(self._parse(text, place)):
            for operand, other in (pair, pair[::-1]):
                column, bound = self._text_column(operand), other.get("literal", {})
                rows = None
                if column and bound.get("kind") == "STRING" and is_number(bound["text"]):
                    rows = column.rows_misordered(literal(bound["text"]))
                elif column and (rival := self._text_column(other)):
                    rows = column.rows_misordered(rival.text)
                if column and rows:
                    raise StudyError(
                        f"{place} would compare `{column.name}` as text, and so misjudge {rows}. List "
                        "what is not a number under `extract.missing`, or convert it with `try_cast`. "
                        "If it holds codes, add `::varchar`.",
                        check="values_are_readable",
                        variable=column.name,
                    )

    def _refuse_unknown_features(self, text: str, place: str) -> None:
        """A misspelt `labs['sodium last 2d']` would read as a test that nobody had."""
        for name, key in re.findall(r"(\w+)\"?\['([^']*)'\]", text):
            column = self.table.find(name)
            if not column or not column.type.startswith("MAP(VARCHAR"):
                continue
            quoted_name = identifier(column.name)
            if not self.table.one(f"bool_or(map_contains({quoted_name}, {literal(key)}))")[0]:
                common = self.table.cursor.sql(
                    f"""select key from (select unnest(map_keys({quoted_name})) as key from {self.table.relation})
                    group by key having count(*) >= {self.study.min_cell_count} order by key"""
                ).fetchall()
                raise StudyError(
                    f"{place} uses the feature `{key}` of `{column.name}`, which no row has."
                    f"{nearest(key, [feature for (feature,) in common])} If that is as it should be, write "
                    f"`map_extract_value({name}, '{key}')`."
                )

    def _text_column(self, node: dict[str, Any]) -> Column | None:
        name = ".".join(node.get("column_names", ())).lower()
        if name not in self.used:
            return None
        column, typed = self.used[name]
        return column if typed in (column.text, column.as_kind("text")) else None

    def _parse(self, text: str, place: str) -> list[dict[str, Any]]:
        try:
            duckdb.SQLExpression(text)
        except duckdb.Error as error:
            raise StudyError(f"{place} is not one SQL expression ({_first_line(error)}).") from None
        query = "select json_serialize_sql(?::varchar)"
        tree = self.table.cursor.execute(query, [f"select (\n{text}\n)"]).fetchall()[0][0]
        return list(_nodes(json.loads(tree)))

    def _names(self, text: str, place: str) -> list[str]:
        nodes = self._parse(text, place)
        self.functions |= {node["function_name"] for node in nodes if "function_name" in node}
        self.looks_elsewhere |= any(node.get("class") == "SUBQUERY" for node in nodes)
        columns = (node["column_names"] for node in nodes if node.get("class") == "COLUMN_REF")
        return list(dict.fromkeys(map(".".join, columns)))

    def _use(self, name: str) -> None:
        column = self.table.find(name)
        if column is None:
            # It may be `current_date` or a lambda's argument. If not, binding fails.
            self.looks_elsewhere = True
            return
        if name.lower() not in self.used:
            self.used[name.lower()] = column, self._read(column)
        elif self.used[name.lower()][0] is not column:
            raise StudyError(f"SQL cannot tell the columns named `{name}` apart. Rename one.")

    def _read(self, column: Column) -> str:
        def means_column(name: str | None) -> bool:
            return name is not None and self.table.find(name) is column

        if any(map(means_column, (self.study.id, self.study.stay, self.study.patient))):
            return column.text
        block = self._block
        # A quoted decimal, as in icd = '250.10', says that some column holds codes.
        may_be_codes = bool(re.search(r"'\d+\.\d+'", block))
        for name, predictor in self.study.predictors.items():
            if not predictor.expression and means_column(predictor.column or name):
                if predictor.reads_numbers:
                    missing = list(map(str, predictor.missing))
                    return column.as_declared_number(predictor.decimal, missing, predictor.at_limit)
                may_be_codes = True
        # A column with labels is compared with them in quotes, and with its numbers without.
        as_text = r"(not )?i?like " + (
            r"|(=|<>|!=|(not )?in ?\() ?'" if column.share_labelled else ""
        )
        if re.search(rf"(?i)\b{re.escape(column.name)}[\\\"]* ?({as_text})", block):
            return column.as_kind("text")
        is_used_as_digits = re.search(AS_DIGITS.format(re.escape(column.name)), block)
        are_digits_wanted = bool(is_used_as_digits) and column.name != self.study.at
        kind = column.kind(may_be_codes, are_digits_wanted)
        # Rows to score must mean in SQL what the training rows meant.
        if self.table.main and (training_column := self.table.main.find(column.name)):
            trained = training_column.kind(may_be_codes, are_digits_wanted)
            if trained not in ("typed", "empty"):
                kind = trained
            elif training_column.is_number_type:
                kind = "number"
        return column.as_kind(kind)

    def _explain(self, error: duckdb.Error, names: list[str], place: str) -> StudyError:
        for name in names:
            if "." in name and self.table.find(name) and name.split(".")[0] in _first_line(error):
                return StudyError(f'{place}: write the column `{name}` in double quotes: "{name}".')
        unknown = [name for name in names if name.lower() not in self.used]
        for name in unknown:
            if f'"{name.split(".")[0]}"' in _first_line(error):
                return headers.absent(name, self.table.columns, place)
        hints, suspect = [], None
        for column, typed in (self.used[name.lower()] for name in names if name not in unknown):
            if "collate" in typed:
                rows = self.table.rows_where(
                    f"{column.text} is not null and {column.number('.')} is null"
                )
                why = (
                    f"it is not a number in {rows}"
                    if rows
                    else "it holds codes such as 010 or 250.10"
                )
                suspect = suspect or (column.name if rows else None)
                hints.append(
                    f" `{column.name}` is text because {why}. To use it as a number, list such codes "
                    "under `extract.missing` or convert them."
                )
        if "TIMESTAMP" in _first_line(error):
            hints.append(" A column with a time of day needs `::date` before days are added.")
        message = f"{place} is not valid here ({_first_line(error)}).{''.join(hints)}"
        return StudyError(message, variable=suspect)


def blame(
    cursor: duckdb.DuckDBPyConnection, typed: str, checked: dict[str, str]
) -> StudyError | None:
    """Which expression fails on the `typed` rows. DuckDB's own message would quote the value."""
    for place, expression in checked.items():
        try:
            cursor.sql(f"select count(x) from (select {expression} as x from {typed})").fetchall()
        except duckdb.Error:
            rows = "some rows"
            with suppress(duckdb.Error):  # `try` cannot hold a window or a subquery
                failing = f"from {typed} where try({expression} is null) is null"
                [(first, total)] = cursor.sql(
                    f"select min({ROW}, 5), count(*) {failing}"
                ).fetchall()
                rows = name_rows(first, total) if total else rows
            return StudyError(
                f"{place} cannot be computed for {rows}: a value there is not of the kind it needs, "
                "such as text where it takes a number or true/false. List such codes under "
                "`extract.missing`, or use `try_cast`. Write a date in SQL as '2025-12-31'.",
                check="values_are_readable",
                variable=place,
            )
    return None


def _ordered_pairs(nodes: list[dict[str, Any]]) -> Iterator[tuple[dict[str, Any], ...]]:
    """The two sides of each `<`, `>` and `between`."""
    for node in nodes:
        if re.match("COMPARE_(LESS|GREATER)", str(node.get("type"))):
            yield node["left"], node["right"]
        elif node.get("class") == "BETWEEN":
            yield from ((node["input"], node[end]) for end in ("lower", "upper"))


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    for child in tree if isinstance(tree, list) else ():
        yield from _nodes(child)


def _first_line(error: duckdb.Error) -> str:
    """Only for errors from parsing and binding, which have seen no patient."""
    return re.sub(r"^[\w ]+ Error: ", "", str(error).splitlines()[0]).rstrip(".!")
