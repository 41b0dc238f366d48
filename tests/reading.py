"""Reading a file and staging a study, as a build does, without dbt."""

import duckdb

from wardhouse.readers import files, rows
from wardhouse.readers.columns import Table, create_macros
from wardhouse.spec.variables import rules_of
from wardhouse.spec.extract import Extract
from wardhouse.spec.study import Study


def table_of(path, **settings):
    connection, settings = duckdb.connect(), Extract.parse(settings, "extract")
    create_macros(connection)
    paths = files.find(path.name, path.parent)
    connection.execute(f"create table extract as {files.select(connection, paths, settings)}")
    return Table(connection, "from extract", settings)


def contents(path, **settings):
    """The header, then the rows."""
    relation = table_of(path, **settings).cursor.table("extract")
    return [tuple(relation.columns), *relation.fetchall()]


def staged(path, predictor, where=(), main=None, **settings):
    """The number or text of the one predictor, in each row that passes `where`."""
    block = {
        "outcome": {"expression": "true"},
        "predictors": {"x": predictor},
        "analyses": {"logit": {}},
    }
    study, table = Study.parse(block | {"where": where}, "study"), table_of(path, **settings)
    table.main = main
    table.cursor.execute(f"create table staged ({rows.COLUMNS})")
    rows.insert("staged", "s", study, rules_of(study), table)
    found = table.cursor.sql(
        "select numbers[2], texts[2] from staged where failed_condition is null order by abs(source_row)"
    )
    return [text if number is None else number for number, text in found.fetchall()]
