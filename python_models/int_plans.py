from pkgutil import resolve_name

from wardhouse.runtime import earlier, work
from wardhouse.sql import rows_of, typed_rows
from wardhouse.store import build_database

COLUMNS = """
    study varchar, settings varchar, recipe json, searches varchar[], next_version integer,
    unseen_version integer, has_same_ids boolean, has_same_outcome boolean, has_same_rows boolean,
    has_new_serve boolean, as_of timestamp, peak_n_rows bigint, peak_n_eligible bigint,
    withdrawn_data varchar[], ended_in_line_break boolean, ends_in_line_break boolean,
    n_passed_over bigint, n_invalid_stays bigint, n_undated_events bigint, undated_events varchar,
    doubts json, is_acted_on boolean, feed_moved_on date
"""


def model(dbt, session):
    listed = rows_of(session, dbt.ref("stg_studies").sql_query())
    work.start(session)
    rows = [resolve_name("wardhouse.steps.plan:run")(session, row) for row in listed]
    with session.cursor() as cursor:
        build_database.pack_text_only_if_large(cursor)
        earlier.attach(cursor, [row.get("earlier", {}) for row in rows])
    return session.sql(typed_rows(rows, COLUMNS))
