"""Loading files into the build database, unless it holds them already."""

from pathlib import Path

import duckdb

from wardhouse import fingerprints
from wardhouse.errors import StudyError
from wardhouse.readers import files
from wardhouse.readers.columns import DATE_READERS, NUMBER_READERS, Table
from wardhouse.readers.header import unreadable
from wardhouse.spec.extract import Extract
from wardhouse.sql import identifier, literal

# A study's seed that cannot be read becomes a table with this one column, so that the other
# studies go on.
PROBLEM = "wardhouse problem"
MARK = "Wardhouse read this from files with the fingerprint "


ENDINGS = {True: "Its text ended in a line break. ", False: "Its text ended without a line break. "}


def fingerprint(paths: list[Path], settings: Extract) -> str:
    try:
        contents = [(path.name, fingerprints.checksum(path)) for path in paths]
    except PermissionError as error:
        raise unreadable(f"{Path(error.filename).name}: this user may not read it.") from None
    return fingerprints.text(f"{contents} {settings!r} {fingerprints.code()}")


def fingerprint_of(cursor: duckdb.DuckDBPyConnection, relation: str) -> str | None:
    """That of the files which a table was loaded from. None for any other relation."""
    comment = (comment_on(cursor, relation) or "").partition(MARK)
    return comment[2] or None


def ends_in_line_break(cursor: duckdb.DuckDBPyConnection, relation: str) -> bool | None:
    """Of the text files that a table was loaded from. None for any other relation."""
    comment = comment_on(cursor, relation) or ""
    return next((answer for answer, words in ENDINGS.items() if comment.startswith(words)), None)


def comment_on(cursor: duckdb.DuckDBPyConnection, relation: str) -> str | None:
    """None unless it is a table of a DuckDB database. `relation` has three quoted parts."""
    name = """format('"{}"."{}"."{}"', database_name, schema_name, table_name)"""
    query = f"select coalesce(comment, '') from duckdb_tables() where {name} = {literal(relation)}"
    return next((comment for (comment,) in cursor.execute(query).fetchall()), None)


def load(
    cursor: duckdb.DuckDBPyConnection,
    relation: str,
    paths: list[Path],
    settings: Extract,
    *,
    key: str | None = None,
    feeds_a_model: bool = False,
) -> None:
    """With a `key` from `fingerprint`, files that the table holds already are not read again."""
    if key and key == fingerprint_of(cursor, relation):
        return
    cursor.execute(f"create or replace table {relation} as {files.select(cursor, paths, settings)}")
    if feeds_a_model:
        disambiguate(cursor, relation, settings)
    ending = files.end_in_line_breaks(paths)
    comment = ("" if ending is None else ENDINGS[ending]) + (MARK + key if key else "")
    cursor.execute(f"comment on table {relation} is {literal(comment)}")


def load_problem(cursor: duckdb.DuckDBPyConnection, relation: str, error: StudyError) -> None:
    problem = f"{literal(str(error))} as {identifier(PROBLEM)}"
    cursor.execute(f"create or replace table {relation} as select {problem}")


def disambiguate(cursor: duckdb.DuckDBPyConnection, relation: str, settings: Extract) -> None:
    """Rewrite values such as `1,234` and `01/02/2025` plainly, where their column settles them.

    The public macros read one value at a time, so they cannot see a column's convention.
    """
    table = Table(cursor, relation, settings)
    for column in table.columns.values():
        if not column.is_text:
            continue
        name = identifier(column.name)
        if settings.missing:
            cursor.execute(f"update {relation} set {name} = null where {column.tidy} is null")
        has_number, has_date = table.one(
            rf"bool_or(regexp_matches({name}, '^\s*[-+\x{{2212}}]?\d{{1,3}}[.,]\d{{3}}\s*$')), "
            rf"bool_or(regexp_matches({name}, '^\s*\d\d?[./-](\d\d?|\pL+)[./-]\d\d'))"
        )
        rewrites = []
        try:
            if has_number:
                either = " <> ".join(f"{reader}({name})" for reader in NUMBER_READERS.values())
                if settings.decimal or column.decimal() == ",":
                    rewrites.append((column.number(), either))
                else:
                    rewrites.append((column.number("."), f"{either} and contains({name}, ',')"))
            if has_date:
                moment = column.moment()
                either = " is distinct from ".join(
                    f"{r}({column.text})" for r in DATE_READERS.values()
                )
                unread = f"wardhouse_text.day_first({column.text}) is null"
                rewrites.append((moment, f"{moment} is not null and ({either} or {unread})"))
        except StudyError:
            continue  # It may never be read as a number or date. If it is, the macro refuses it.
        for value, condition in rewrites:
            plain = rf"regexp_replace(({value})::varchar, '(\.0| 00:00:00)$', '')"
            cursor.execute(f"update {relation} set {name} = {plain} where {condition}")
