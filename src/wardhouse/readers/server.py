"""The result of a query on any kind of server, copied a batch at a time."""

import duckdb

from wardhouse.readers import headers
from wardhouse.readers.columns import as_text
from wardhouse.servers import session
from wardhouse.spec.extract import Extract
from wardhouse.sql import identifier

USUAL_SECONDS = 3600


def copy(target: duckdb.DuckDBPyConnection, relation: str, settings: Extract) -> None:
    """Replaces the table with the query's rows. A failure leaves it as it was."""
    assert settings.server and settings.query
    target.begin()
    try:
        with session.opened(settings.server, "extract", "`extract.query`", USUAL_SECONDS) as server:
            dialect = server.connection.dialect
            server.execute(*dialect.read_only if dialect else ())
            rows = server.read(_without_semicolon(settings.query), settings.time_zone or "UTC")
            headers.check_width(len(rows.names))
            names = headers.distinct(rows.names)
            target.register("no_rows", rows.batches.schema.empty_table().rename_columns(names))
            target.execute(f"create or replace table {relation} as from no_rows")
            for batch in server.batches(
                rows
            ):  # not as views, each of which would be kept until the commit
                target.from_arrow(batch.rename_columns(names)).insert_into(relation)
        for number in rows.decimals:
            _type_decimals(target, relation, identifier(names[number]))
    except BaseException:
        target.rollback()
        raise
    target.commit()


def _without_semicolon(query: str) -> str:
    """Its closing semicolon goes, with any comments after that."""
    text = query.encode()
    for start, kind in reversed(duckdb.tokenize(query)):
        if text[start:].startswith(b";"):
            text = text[:start]
        elif kind != duckdb.token_type.comment:
            break
    return text.decode()


def _type_decimals(target: duckdb.DuckDBPyConnection, relation: str, column: str) -> None:
    """From text to numbers, unless they would lose digits that tell one id from another."""
    text = f"replace(nullif({column}, 'NaN'), ',', '.')"  # Oracle writes them in the session's language
    digits = as_text(text, "DECIMAL")
    [(is_whole, longest, n_scales)] = target.execute(
        rf"""select bool_and(regexp_full_match({digits}, '-?\d+')), max(length({digits})),
        count(distinct length(split_part({text}, '.', 2))) filter ({text} is not null) from {relation}"""
    ).fetchall()
    kind = "double" if not is_whole else "bigint" if longest <= 18 else "varchar"
    # Quotients have digits without end, and no one scale.
    if kind == "double" and n_scales == 1 and longest > 16:
        merging = f"select count(distinct {text}) > count(distinct {text}::double) from {relation}"
        kind = "varchar" if target.execute(merging).fetchall()[0][0] else kind
    target.execute(f"alter table {relation} alter {column} type {kind} using {digits}::{kind}")
