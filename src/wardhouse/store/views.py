"""Each study's wide values in the marts, stored once, and the views and macros over them.

The table is in `main`, beside `patient_values`, since older DuckDBs cannot follow a view into another
schema of a file that they have attached.
"""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import duckdb

from wardhouse.sql import identifier, literal, read_parquet
from wardhouse.store import contracts
from wardhouse.store.contracts import Column

CELLS = "_cells"
IN_SERVICE = "risk_in_service"
# The columns of a stored cohort that are no variable's. Their names there start with a colon.
FIXED = {
    "patient_id": "The study's id as typed, or else the row's number.",
    "source_row": "The row's place in the extract, as in `patients`.",
    "part": "train, later (held back by `train_where`), score (no known outcome) or excluded.",
    "outcome": "1 for the event, 0 otherwise. Null if it is not known.",
    "days": "Days of follow-up.",
    "has_competing_event": "Whether follow-up ended in the competing event.",
}
DESIGN_SETS = [
    Column("patient_id", "varchar", FIXED["patient_id"]),
    Column("term", "varchar", "As in `terms`. Without a row here, it is 0."),
    Column("value", "double", "A count; a measure less its `terms.centre`; or 1, for `measured`."),
]


def comments(kind: str, name: str, description: str, columns: Iterable[Column]) -> str:
    return f"comment on {kind} {name} is {literal(description)};" + "".join(
        f"comment on column {name}.{identifier(own.name)} is {literal(own.description)};"
        for own in columns
    )


def _stored(study: str) -> str:
    return f"main.{identifier(f'_cohort_{study}')}"


def _variables(columns: Iterable[str]) -> dict[str, str]:
    """From a stored cohort's columns to the names of its predictors and subgroups."""
    subgroups = {name: name.partition(": ")[2] for name in columns if name.startswith(":subgroup")}
    return {name: name for name in columns if not name.startswith(":")} | subgroups


def drop_macros(connection: duckdb.DuckDBPyConnection, studies: list[str]) -> None:
    stored = "select study, macro_name from stored_models where macro_name is not null"
    names = [
        (study, name.partition(".")[2]) for study, name in connection.execute(stored).fetchall()
    ]
    for study, name in {*names, *((study, IN_SERVICE) for study, _ in names)}:
        if study in studies:
            connection.execute(f"drop macro if exists {identifier(study)}.{identifier(name)}")


def create_study_schema(
    connection: duckdb.DuckDBPyConnection, study: str, files: dict[str, Path]
) -> None:
    """Its risk macros and, unless it was last stored in format 1, its `cohort` and `design`."""
    connection.execute(f"create schema if not exists {identifier(study)}")
    for name, statement, is_in_service in connection.execute(
        f"""select macro_name, macro_sql, is_in_service from stored_models
        where study = {literal(study)} and macro_sql <> ''"""
    ).fetchall():
        if not name.endswith(
            f".{IN_SERVICE}"
        ):  # an earlier version's own name is tonight's model's
            connection.execute(statement)
        if is_in_service:  # no study's or model's name has a bracket
            signature = statement.partition("(")[2]
            connection.execute(f"create macro {identifier(study)}.{IN_SERVICE}({signature}")
    if "cohort" not in files:
        return
    table = _stored(study)
    connection.execute(f"create or replace table {table} as from {read_parquet([files['cohort']])}")
    stored = connection.sql(f"from {table}").columns
    shown = [(f'":{name}"', name, about) for name, about in FIXED.items() if f":{name}" in stored]
    for column, name in _variables(stored).items():
        shown.append((identifier(column), name, f"The clean value of {name}. Null if it has none."))
    about = [Column(column[1:-1].replace('""', '"'), "", text) for column, _, text in shown]
    connection.execute(comments("table", table, f"Query {study}.cohort, which shows this.", about))
    description = "One row per eligible or scored row, as cleaned."
    create_view(connection, f"{identifier(study)}.cohort", description, shown, table)

    terms = connection.execute(f"from {read_parquet([files['design_terms']])}").fetchall()
    design = [own for own in shown[: len(FIXED)] if own[0] in ('":patient_id"', '":outcome"')]
    design += [(sql, name, f"The term, which is {sql}.") for name, sql in terms]
    description = (
        "One row per fitted patient, with a column per term. Null where a value is imputed."
    )
    training = f"""{table} where ":part" = 'train'"""
    create_view(connection, f"{identifier(study)}.design", description, design, training)
    _create_design_sets(connection, study, files.get("design_sets"))


def _create_design_sets(
    connection: duckdb.DuckDBPyConnection, study: str, file: Path | None
) -> None:
    view, table = f"{identifier(study)}.design_sets", f"main.{identifier(f'_design_sets_{study}')}"
    connection.execute(f"drop view if exists {view}; drop table if exists {table}")
    if file:
        connection.execute(
            f"create table {table} as from {read_parquet([file])}; create view {view} as from {table};"
            + comments("table", table, f"Query {study}.design_sets, which shows this.", DESIGN_SETS)
            + comments(
                "view",
                view,
                "One row per fitted patient and term of a set that they have.",
                DESIGN_SETS,
            )
        )


def create_view(
    connection: duckdb.DuckDBPyConnection,
    view: str,
    description: str,
    columns: list[tuple[str, str, str]],
    source: str,
) -> None:
    """Each column is its SQL, name and comment. A name that is taken already gets a number."""
    selected, about = [], []
    taken: Counter[str] = Counter()
    for sql, own, comment in columns:
        taken[own.lower()] += 1
        own += f" ({taken[own.lower()]})" if taken[own.lower()] > 1 else ""
        selected.append(f"{sql} as {identifier(own)}")
        about.append(Column(own, "", comment))
    query = f"select {', '.join(selected)} from {source}"
    connection.execute(f"create or replace view {view} as {query}")
    connection.execute(comments("view", view, description, about))


def create_patient_values(connection: duckdb.DuckDBPyConnection, published: dict[str, str]) -> None:
    """The stored cells that have no value, and a row for each value of the wide tables."""
    wide = """select table_name[9:], map(list(column_name), list(data_type)) from duckdb_columns()
        where schema_name = 'main' and starts_with(table_name, '_cohort_') group by all order by all"""
    parts = [f"select * from {CELLS}"]
    for study, types in connection.execute(wide).fetchall():
        variables = _variables(types)

        def cells(
            kind: str, types: dict[str, str] = types, columns: Iterable[str] = variables
        ) -> str:
            listed = (identifier(own) if types[own] == kind else "null" for own in columns)
            return f"unnest([{', '.join(listed)}]::{kind}[])"

        parts.append(
            f"""select * from (
                select {literal(study)}, {literal(published[study])}, ":patient_id", ":source_row",
                    unnest([{", ".join(map(literal, variables.values()))}]),
                    {cells("DOUBLE")} as ":number", {cells("VARCHAR")} as ":level", null::varchar, false
                from {_stored(study)}
            ) where ":number" is not null or ":level" is not null"""
        )
    mart = contracts.marts()["patient_values"]
    connection.execute(
        f"create or replace view patient_values as {' union all '.join(parts)}; "
        + comments("view", mart.name, mart.description, mart.columns)
    )
