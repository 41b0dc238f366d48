"""Which predictors' SQL looks at other patients' rows, as a rank or a mean does.

Such a value moves whenever their records do, so no version that uses it can be approved.
"""

import json
from collections.abc import Iterator
from typing import Any

import duckdb

from wardhouse.spec.study import Study

Node = dict[str, Any]  # of DuckDB's parse tree
ROW_MAKERS = {"unnest", "range", "generate_series", "json_each"}  # these read no table


def predictors_over_others(cursor: duckdb.DuckDBPyConnection, block: Study) -> set[str]:
    judge = _Judge(cursor, block)
    return {
        name
        for name, rules in block.inputs.items()
        if rules.expression and judge.looks_at_others(rules.expression)
    }


class _Judge:
    def __init__(self, cursor: duckdb.DuckDBPyConnection, block: Study):
        self.cursor = cursor
        self.ids = {name.lower() for name in (block.id, block.stay, block.patient) if name}
        self.signs_of_patients = self.ids | {(block.outcome.column or "").lower()}

    def looks_at_others(self, expression: str) -> bool:
        query = "select json_serialize_sql(?::varchar, skip_null := true)"
        [(tree,)] = self.cursor.execute(query, [f"select (\n{expression}\n)"]).fetchall()
        selects = [node for node in _nodes(json.loads(tree)) if _is_select(node)]
        own_tables = {
            entry["key"].lower()
            for node in _nodes(selects[:1])
            for entry in node.get("cte_map", {}).get("map", ())
        }
        return any(map(self._has_window_over_others, selects[:1])) or any(
            self._reads_others(subquery, own_tables) for subquery in selects[1:]
        )

    def _has_window_over_others(self, select: Node) -> bool:
        return any(
            not any(map(self._is_id, node.get("partitions", ())))
            for node in _parts(select)
            if node.get("class") == "WINDOW"
        )

    def _reads_others(self, subquery: Node, own_tables: set[str]) -> bool:
        """It may read the patient's own rows, or look a value up in a table that has no patients."""
        parts = list(_parts(subquery))
        columns = {
            (table.get("alias") or name).lower(): self._columns_of(name)
            for table in parts
            if (name := _table_name(table)) and name not in own_tables
        }
        if not columns or self._keeps_to_the_patient(subquery.get("where_clause", {}), columns):
            return False
        has_patients = any(names & self.signs_of_patients for names in columns.values())
        return has_patients or self._sums_up(parts)

    def _keeps_to_the_patient(self, where: Node, columns: dict[str, set[str]]) -> bool:
        if where.get("type") == "CONJUNCTION_AND":
            return any(self._keeps_to_the_patient(part, columns) for part in where["children"])
        return where.get("type") == "COMPARE_EQUAL" and any(
            self._is_id(side) and _is_of_outer_row(side, columns)
            for side in (where["left"], where["right"])
        )

    def _is_id(self, node: Node) -> bool:
        return node.get("column_names", [""])[-1].lower() in self.ids

    def _columns_of(self, table: str) -> set[str]:
        """One that the database does not list, such as a file, is taken to have patients."""
        query = "select lower(column_name) from duckdb_columns() where lower(table_name) = ?"
        listed = {name for (name,) in self.cursor.execute(query, [table]).fetchall()}
        return listed or self.signs_of_patients

    def _sums_up(self, parts: list[Node]) -> bool:
        query = "from duckdb_functions() where function_type = 'aggregate' and function_name in ?"
        called = ["", *(node["function_name"] for node in parts if "function_name" in node)]
        has_window = any(node.get("class") == "WINDOW" for node in parts)
        return has_window or bool(self.cursor.execute(query, [called]).fetchall())


def _is_of_outer_row(column: Node, columns: dict[str, set[str]]) -> bool:
    """In SQL, a bare name means the subquery's own column, if it has one."""
    *tables, name = (part.lower() for part in column["column_names"])
    if tables:
        return tables[-1] not in columns
    return not any(name in names for names in columns.values())


def _table_name(node: Node) -> str | None:
    if node.get("type") == "TABLE_FUNCTION":
        name = node["function"]["function_name"]
        return None if name in ROW_MAKERS else name
    return node["table_name"].lower() if node.get("type") == "BASE_TABLE" else None


def _is_select(node: Node) -> bool:
    return node.get("type") == "SELECT_NODE"


def _parts(select: Node) -> Iterator[Node]:
    """Without those of its subqueries."""
    return _nodes(list(select.values()), has_subqueries=False)


def _nodes(tree: Any, *, has_subqueries: bool = True) -> Iterator[Node]:
    if isinstance(tree, dict) and (has_subqueries or not _is_select(tree)):
        yield tree
        tree = list(tree.values())
    for child in tree if isinstance(tree, list) else ():
        yield from _nodes(child, has_subqueries=has_subqueries)
