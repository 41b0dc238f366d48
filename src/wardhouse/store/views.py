"""Each study's wide values in the marts, stored once, and the views and macros over them.

The table is in `main`, beside `patient_values`, since older DuckDBs cannot follow a view into another
schema of a file that they have attached.
"""

from collections import Counter
from collections.abc import Iterable, Mapping

import duckdb

from wardhouse.sql import identifier, literal
from wardhouse.store import contracts
from wardhouse.store.contracts import MartColumn

CELLS = "_cells"
LISTS = "worklist_history"
IN_SERVICE = "risk_in_service"
FITTED = "fitted_cohort"  # the cohort as it was when the design was made of it
# The columns of a stored cohort that are no variable's. Their names there start with a colon.
FIXED = {
    "patient_id": "The study's id as typed, or else the row's number.",
    "source_row": "The row's place in the extract, as in `patients`.",
    "part": "train (fitted, or due to be), later (held back by `train_where`), score (no known outcome) or excluded.",
    "outcome": "1 for the event, 0 otherwise. Null if it is not known.",
    "days": "Days of follow-up.",
    "has_competing_event": "Whether follow-up ended in the competing event.",
    "at": "When the row's prediction is made, in local time.",
}
DESIGN_SETS = [
    MartColumn("patient_id", "varchar", FIXED["patient_id"]),
    MartColumn("term", "varchar", "As in `terms`. Without a row here, it is 0."),
    MartColumn(
        "value", "double", "A count; a measure less its `terms.centre`; or 1, for `measured`."
    ),
]


def comments(kind: str, name: str, description: str, columns: Iterable[MartColumn]) -> str:
    return f"comment on {kind} {name} is {literal(description)};" + "".join(
        f"comment on column {name}.{identifier(column.name)} is {literal(column.description)};"
        for column in columns
    )


def table_of(kind: str, study: str) -> str:
    return f"main.{identifier(f'_{kind}_{study}')}"


def _store(connection: duckdb.DuckDBPyConnection, table: str, query: str, view: str) -> list[str]:
    """Makes a table of wide values that this view shows, and returns its columns."""
    connection.execute(f"create or replace table {table} as {query}")
    columns = connection.sql(f"from {table}").columns
    about = [MartColumn(name, "", f"See {view}.") for name in columns]
    connection.execute(comments("table", table, f"Query {view}, which shows this.", about))
    return columns


def _fixed(*names: str) -> list[tuple[str, str, str]]:
    return [(f'":{name}"', name, FIXED[name]) for name in names]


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


def create_macros(connection: duckdb.DuckDBPyConnection, study: str) -> None:
    for name, statement, is_in_service in connection.execute(
        f"""select macro_name, macro_sql, is_in_service from stored_models
        where study = {literal(study)} and macro_sql <> ''"""
    ).fetchall():
        if not name.endswith(f".{IN_SERVICE}"):
            connection.execute(statement)
        if is_in_service:  # no study's or model's name has a bracket
            signature = statement.partition("(")[2]
            connection.execute(f"create macro {identifier(study)}.{IN_SERVICE}({signature}")


def create_cohort(connection: duckdb.DuckDBPyConnection, study: str, query: str) -> None:
    table = table_of("cohort", study)
    stored = _store(connection, table, query, f"{study}.cohort")
    shown = _fixed(*(name for name in FIXED if f":{name}" in stored))
    for column, name in _variables(stored).items():
        shown.append((identifier(column), name, f"The clean value of {name}. Null if it has none."))
    description = "One row per eligible or scored row, as cleaned."
    create_view(connection, f"{identifier(study)}.cohort", description, shown, table)


def create_design(
    connection: duckdb.DuckDBPyConnection,
    study: str,
    queries: Mapping[str, str | None],
    is_refitted: bool,
) -> None:
    """Over the cohort itself until that moves on, and then over a copy of it as it was."""
    table, view = table_of("fitted", study), f"{identifier(study)}.design"
    exists = f"from duckdb_tables() where table_name = {literal(f'_fitted_{study}')}"
    if not queries.get(FITTED):
        connection.execute(f"drop table if exists {table}")
        table = table_of("cohort", study)
    elif is_refitted or not connection.execute(exists).fetchall():
        _store(connection, table, f"""from ({queries[FITTED]}) where ":part" = 'train'""", view)
    else:
        return
    if not (listed := queries["design_terms"]):
        connection.execute(f"drop view if exists {view}")
        return
    terms = connection.execute(listed).fetchall()
    columns = _fixed("patient_id", "outcome")
    columns += [(sql, name, f"The term, which is {sql}.") for name, sql in terms]
    description = (
        "One row per fitted patient, with a column per term. Null where a value is imputed."
    )
    create_view(connection, view, description, columns, f"""{table} where ":part" = 'train'""")


def create_design_sets(
    connection: duckdb.DuckDBPyConnection, study: str, query: str | None
) -> None:
    view, table = f"{identifier(study)}.design_sets", table_of("design_sets", study)
    connection.execute(f"drop view if exists {view}; drop table if exists {table}")
    if query:
        _store(connection, table, query, f"{study}.design_sets")
        description = "One row per fitted patient and term of a set that they have."
        connection.execute(
            f"create view {view} as from {table}; {comments('view', view, description, DESIGN_SETS)}"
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
    for sql, name, comment in columns:
        taken[name.lower()] += 1
        name += f" ({taken[name.lower()]})" if taken[name.lower()] > 1 else ""
        selected.append(f"{sql} as {identifier(name)}")
        about.append(MartColumn(name, "", comment))
    query = f"select {', '.join(selected)} from {source}"
    connection.execute(f"create or replace view {view} as {query}")
    connection.execute(comments("view", view, description, about))


def create_patient_values(
    connection: duckdb.DuckDBPyConnection, published: Mapping[str, str | None]
) -> None:
    """The stored cells that have no value, and a row for each value of the wide tables."""
    wide = """select table_name[9:], map(list(column_name), list(data_type)) from duckdb_columns()
        where schema_name = 'main' and starts_with(table_name, '_cohort_') group by all order by all"""
    parts = [f"select * from {CELLS}"]
    for study, types in connection.execute(wide).fetchall():
        variables = _variables(types)

        def cells(
            kind: str, types: dict[str, str] = types, columns: Iterable[str] = variables
        ) -> str:
            listed = (identifier(name) if types[name] == kind else "null" for name in columns)
            return f"unnest([{', '.join(listed)}]::{kind}[])"

        parts.append(
            f"""select * from (
                select {literal(study)}, {literal(published[study])}, ":patient_id", ":source_row",
                    unnest([{", ".join(map(literal, variables.values()))}]),
                    {cells("DOUBLE")} as ":number", {cells("VARCHAR")} as ":level", null::varchar, false
                from {table_of("cohort", study)}
            ) where ":number" is not null or ":level" is not null"""
        )
    mart = contracts.marts()["patient_values"]
    connection.execute(
        f"create or replace view patient_values as {' union all '.join(parts)}; "
        + comments("view", mart.name, mart.description, mart.columns)
    )


def create_worklist_history(connection: duckdb.DuckDBPyConnection) -> None:
    """A night on which nothing changed publishes the last list again, and stores nothing."""
    mart = contracts.marts()[LISTS]
    connection.execute(
        f"""create view {LISTS} as select {mart.names}
        from (select * exclude (run_id), run_id as service_run_id from _lists)
        inner join (
            select study, service_run_id, as_of, arg_min(run_id, finished_at) as run_id,
                bool_or(is_withdrawn) as is_withdrawn
            from runs where has_list or run_id = service_run_id group by all
        ) using (study, service_run_id);
        {comments("view", LISTS, mart.description, mart.columns)}"""
    )
