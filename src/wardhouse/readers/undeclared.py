"""The columns of an extract that its study does not use. They may show how its rows were gathered."""

from contextlib import suppress

import numpy as np
import pandas as pd

from wardhouse.errors import StudyError
from wardhouse.names import Words, run_together
from wardhouse.readers import dates
from wardhouse.readers.columns import ROW, Column, ExtractTable, is_nested
from wardhouse.spec.study import Study
from wardhouse.spec.variables import rules_of

MAX_CELLS = 2_000_000
N_PROBED = 200  # rows, to tell whether a column holds dates
MIN_DATED = (
    0.95  # of rows. A date that many lack, such as that of a death, follows from the outcome
)
NO_BEGINNING = Words(
    r"birth\w*|born|dob|dod|death\w*|died|last|follow\w*|fu|censor\w*|end|stop|exit|event|outcome|next"
    r"|readm\w*|relapse|recur\w*|updated|modified|loaded|export\w*|extract\w*"
)
DISCHARGE = Words(r"dis?ch\w*|left")


def columns_of(table: ExtractTable, study: Study) -> list[Column]:
    """Those that are neither the study's id nor one of its variables."""
    declared = {run_together(name or "") for name in (study.id, study.outcome.time)}
    declared |= {run_together(rules.source or "") for rules in rules_of(study)}
    return [
        column
        for name, column in table.columns.items()
        if not is_nested(column.type) and run_together(name) not in declared
    ]


def texts(table: ExtractTable, columns: list[Column], source_rows: np.ndarray) -> pd.DataFrame:
    """Of as many of these rows as there is room for, indexed by their places in `source_rows`."""
    # The first rows of the file, since rows that belong together often stand together.
    places = np.argsort(source_rows)[: max(2_000, MAX_CELLS // max(1, len(columns)))]
    frame = _read(table, [column.raw for column in columns], source_rows[places])
    return frame.set_axis([column.name for column in columns], axis=1).set_axis(places)


def likely_at(table: ExtractTable, columns: list[Column], *, is_of_returns: bool) -> Column | None:
    """The date that seems to say when each prediction is made: the earliest or, for a return, the discharge."""
    named = [column for column in columns if column.name not in NO_BEGINNING]
    probes = ", ".join(f"bool_or(wardhouse_text.looks_like_date({c.raw}))" for c in named)
    looks = table.one(probes, f"{ROW} <= {N_PROBED}") if named else ()
    middles = {}
    for column, is_like_a_date in zip(named, looks, strict=True):
        with suppress(
            StudyError
        ):  # no model rests on it, so one that cannot be read is passed over
            if is_like_a_date or column.is_date_type or _is_compact_date(column):
                day = _days_sql(column)
                share, n_days, middle = table.one(
                    f"count({day}) / count(*), approx_count_distinct({day}), median({day})"
                )
                if share >= MIN_DATED and n_days > 2:
                    middles[column] = (not (is_of_returns and column.name in DISCHARGE), middle)
    return min(middles, key=middles.__getitem__, default=None)


def days(column: Column, source_rows: np.ndarray) -> np.ndarray:
    """A column of dates, as days from 1970."""
    frame = _read(column.table, [_days_sql(column)], source_rows)
    return frame.iloc[:, 0].to_numpy(dtype=float, na_value=np.nan)


def ids(column: Column, source_rows: np.ndarray) -> pd.Series:
    return _read(column.table, [column.id], source_rows).iloc[:, 0].reset_index(drop=True)


def _is_compact_date(column: Column) -> bool:
    has_digits = f"regexp_matches({column.raw}, '^(19|20)\\d{{6}}') and {ROW} <= {N_PROBED}"
    return bool(column.table.one("count(*)", has_digits)[0]) and dates.is_compact(column)


def _days_sql(column: Column) -> str:
    return f"epoch(({dates.read(column)})::timestamp) / 86400"


def _read(table: ExtractTable, selections: list[str], source_rows: np.ndarray) -> pd.DataFrame:
    named = "".join(f", {sql} as c{number}" for number, sql in enumerate(selections))
    query = f"select {ROW}{named} from {table.source} where {ROW} <= {source_rows.max()}"
    frame = table.cursor.sql(query).to_arrow_table().to_pandas()
    return frame.set_index(ROW[1:-1]).loc[source_rows]
