"""What tonight's DAG reads from each study's last good run."""

import duckdb
import pyarrow as pa

from wardhouse import environment, sql
from wardhouse.store.history import History


def rows(
    session: duckdb.DuckDBPyConnection,
    studies: duckdb.DuckDBPyRelation,
    mart: str,
    columns: str,
    *,
    run: str = "previous_run_id",
) -> pa.Table:
    """These columns ("name type, ...") of a stored mart, for the studies being refreshed."""
    wanted = studies.filter("action in ('fit', 'score')").select(f"study, {run}").fetchall()
    names = [column.split()[0] for column in columns.split(",")]
    query = f"select unnest(null::struct(study varchar, {columns})) where false"
    if wanted:
        history = History(environment.warehouse())
        files = [file for study, run_id in wanted if (file := history.file(study, run_id, mart))]
        if files:
            query += f" union all select study, {', '.join(names)} from {sql.read_parquet(files)}"
    return session.sql(query).to_arrow_table()
