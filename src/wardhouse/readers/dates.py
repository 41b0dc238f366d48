"""The SQL that reads a column as dates, and the signs that its dates cannot be trusted."""

import re
from typing import TYPE_CHECKING

from wardhouse import environment
from wardhouse.errors import StudyError
from wardhouse.names import run_together
from wardhouse.sql import identifier, literal

if TYPE_CHECKING:
    from wardhouse.readers.columns import Column

READERS = {"day_first": "wardhouse_text.day_first", "month_first": "wardhouse_text.month_first"}
REFUSAL = "wardhouse: "  # starts a value that `plain.rewrite` put in place of a date
ISO = r"'^\d{4}-\d\d-\d\d'"
STANDARD = r"'^\d{4}(-\d\d-\d\d|\d{4})'"  # ISO, with or without separators
NUMERIC = r"'^\W*\d\d?[./-]\d\d?[./-]\d\d'"  # such as 01/02/2025
SERIAL = r"'[1-6]\d{4}([.,]\d+)?'"  # Excel's count of days, from 1927 to 2091
# Some systems' zero or end of time, and also real days. `wardhouse_text.is_placeholder` has the rest.
SUSPECTS = [
    *("1901-01-01", "1904-01-01", "1960-01-01", "1969-12-31", "1970-01-01"),
    *("2038-01-19", "2079-06-06", "2099-01-01", "2099-12-31", "2100-01-01", "2100-12-31"),
]
TWO_DIGIT_SUSPECTS = ["1999-12-30", "1999-12-31", "2000-01-01"]
MAX_TWO_DIGIT_SPAN = 80  # years; beyond it, the first and last could be in one century


class Untrustworthy(StudyError):
    """Its values read as dates, but the column shows that some would be the wrong ones."""

    def __init__(self, column: "Column", fault: str):
        message = f"column `{column.name}` {fault}"
        super().__init__(message, check="values_are_readable", variable=column.name)


def read(column: "Column") -> str:
    """For the user's SQL: a date or a timestamp, which is null where it is missing or a placeholder."""
    table, moment = column.table, as_written(column)
    missing = missing_moments(column)
    known = _known(moment, missing, is_cheap=column.is_date_type)
    has_text = "false" if column.is_date_type else f"{column.text} is not null"
    days = table.cursor.sql(
        f"""select (known::date)::varchar as day, count(*) as n, bool_or(is_unread), bool_or(known::time <> '00:00')
        from (
            select {_known("moment", missing, is_cheap=True)} as known, moment is null and has_text as is_unread
            from (select {moment} as moment, {has_text} as has_text from {table.relation})
        )
        group by known::date order by n desc"""
    ).fetchall()
    if any(has_unread for _, _, has_unread, _ in days):
        _refuse_other_text(column, moment)
    if not table.main:
        _refuse_heaps(column, known, [(day, n) for day, n, *_ in days if day])
    is_local_type = column.type.startswith("TIMESTAMP") and not column.is_zoned_type
    return known if is_local_type or any(has_time for *_, has_time in days) else f"{known}::date"


def _known(moment: str, missing: str, *, is_cheap: bool) -> str:
    """A moment that is cheap to work out several times needs no list to name it by, which is slow."""
    if is_cheap:
        return f"if(list_contains({missing}, {moment}), null, wardhouse_text.real_moment({moment}))"
    return f"wardhouse_text.known_moment({moment}, {missing})"


def missing_moments(column: "Column") -> str:
    """The dates among the extract's missing codes, as a list in SQL."""
    codes = (code for code in column.table.settings.missing if re.search(r"\d{4}\D|\D\d{4}", code))
    return f"[{', '.join(f'wardhouse_text.sure_moment({literal(code)})' for code in codes)}]::timestamp[]"


def as_written(column: "Column") -> str:
    """A timestamp, or null. One with a zone or an offset is moved to `extract.time_zone`, or else to UTC.

    That does not hold for a column of dates that were saved as midnights, which would change their day.
    """
    moment, zone = _unmoved(column), column.table.settings.time_zone
    if not zone or not column.table.has_row(is_zoned := _is_zoned(column)):
        return moment
    if _has_only_days(column):
        return _on_its_own_clock(column)
    local = f"wardhouse_text.in_zone({moment}, {literal(zone)}, {missing_moments(column)})"
    return local if column.is_zoned_type else f"if({is_zoned}, {local}, {moment})"


def has_times(column: "Column", moment: str) -> bool:
    """Whether any of these moments is not a midnight."""
    known = _known(moment, "[]::timestamp[]", is_cheap=column.is_date_type)
    return column.table.has_row(f"{known}::time <> '00:00'")


def _is_zoned(column: "Column") -> str:
    if column.is_text:
        return f"wardhouse_text.has_offset({column.text})"
    return "true" if column.is_zoned_type else "false"


def _has_only_days(column: "Column") -> bool:
    """A night's few rows to score may all be at midnight by chance, so their study's must be too."""
    main = column.table.main and column.table.main.find(column.name)
    return not any(has_times(each, _on_its_own_clock(each)) for each in (column, main) if each)


def _on_its_own_clock(column: "Column") -> str:
    """The time before any offset that is written. A typed column's clock is UTC."""
    if not column.is_text:
        return _unmoved(column)
    minutes = f"wardhouse_text.minutes_east(wardhouse_text.offset_of({column.text}))"
    return f"({_unmoved(column)} + to_minutes({minutes}))"


def _unmoved(column: "Column") -> str:
    """A timestamp, which is in UTC if the value has a zone or an offset."""
    if column.is_date_type:
        value = identifier(column.name)
        if column.is_zoned_type:
            return f"timezone('UTC', {value}::timestamptz)"
        return f"{value}::timestamp"
    has_numeric_dates = column.table.has_row(f"regexp_matches({column.raw}, {NUMERIC})")
    if has_numeric_dates:
        _refuse_swapped(column)
    if not (date_format := format_of(column)):
        return f"{READERS[_order(column) if has_numeric_dates else 'day_first']}({column.text})"
    moment = f"wardhouse_text.formatted({column.text}, {literal(date_format)})"
    if "%y" in date_format:
        moment = _in_its_century(column, moment)
    standard = f"if(regexp_matches({column.text}, {STANDARD}), wardhouse_text.day_first({column.text}), null)"
    # Without separators, `%Y%m%d%H%M%S` would also take a time that has no seconds, and misread it.
    readings = (standard, moment) if date_format.startswith("%Y%m%d") else (moment, standard)
    return f"coalesce({', '.join(readings)})"


def is_compact(column: "Column") -> bool:
    """Whether nearly all of its first values are like 20250131 or 202501311304-0500. Ids may be, too."""
    if not (column.is_text or column.is_number_type):
        return False
    first = f"from (select {column.text} as x from {column.table.relation}) where x is not null limit 1000"
    query = f"select avg(wardhouse_text.is_compact(x)::integer) > 0.9 from ({first})"
    return bool(column.table.cursor.sql(query).fetchall()[0][0])


def format_of(column: "Column") -> str | None:
    setting = column.table.settings.dates
    return None if setting in READERS else setting


def has_its_format(column: "Column") -> bool:
    """Whether most values fit `extract.dates`, as 20250201 may though it looks like a number."""
    if not (date_format := format_of(column)):
        return False
    moment = f"wardhouse_text.formatted({column.text}, {literal(date_format)})"
    is_likely = f"year({moment}) between 1890 and 2110 or year({moment}) = 9999"
    return column.table.one(f"count(*) filter ({is_likely}) > 0.9 * count({column.text})")[0]


def refuse_mixed_clocks(columns: list["Column"], place: str) -> None:
    """Times with a UTC offset cannot be set against times without, unless the latter's zone is known."""
    columns = [candidate for candidate in columns if candidate.type != "DATE"]
    if not columns or columns[0].table.settings.time_zone:
        return
    table = columns[0].table
    zoned = [
        candidate
        for candidate in columns
        if table.rows_where(f"wardhouse_text.has_offset({candidate.raw})")
    ]
    for column in columns if zoned else ():
        has_time = f"wardhouse_text.has_time_of_day({column.raw}) and {column.raw} <> '00:00:00'"
        if rows := table.rows_where(f"{has_time} and not wardhouse_text.has_offset({column.raw})"):
            raise StudyError(
                f"{place}: `{zoned[0].name}` has times with a UTC offset, and `{column.name}` has times "
                f"without one in {rows}. Give their zone under `extract`, as in `time_zone: Europe/London`.",
                check="values_are_readable",
                variable=column.name,
            )


def _order(column: "Column") -> str:
    """Of day and month. An extract to score that does not show it has its study's."""
    table = column.table
    order = table.settings.dates or column.convention(READERS, column.text)
    if order is None and table.main and (training_column := table.main.find(column.name)):
        order = training_column.table.settings.dates or training_column.convention(
            READERS, training_column.text
        )
    if order not in READERS:
        column.refuse_ambiguity(READERS, column.text, "`dates: day_first` or `dates: month_first`")
    return order if order in READERS else "day_first"


def _refuse_swapped(column: "Column") -> None:
    """Excel, set for the other order, turns 01/02 into a wrong date and leaves 13/02 as text."""
    could_swap = r"'^\d{4}-\d\d-(0\d|1[012])'"
    has_late_day = r"'^\s*((1[3-9]|[23]\d)[./-]\d\d?|\d\d?[./-](1[3-9]|[23]\d))[./-]\d\d'"
    patterns = (ISO, could_swap, NUMERIC, has_late_day)
    n_iso, n_could_swap, n_text, n_late = column.table.one(
        ", ".join(
            f"count(*) filter (regexp_matches({column.raw}, {pattern}))" for pattern in patterns
        ),
        f"not regexp_matches({column.raw}, '^(000.|1[78]..|1900|1970|9999)-')",  # no placeholder
    )
    is_every_date_early = n_could_swap == n_iso and (n_iso >= 5 or n_late == n_text)
    # Some dates may have been typed in as dates, but then texts would not nearly all be late in a month.
    if n_could_swap and n_late and (is_every_date_early or n_late >= max(10, 0.9 * n_text)):
        is_suspect = f"regexp_matches({column.raw}, {could_swap})"
        raise Untrustworthy(
            column,
            f"has dates in {column.table.rows_where(is_suspect)} whose day and month a spreadsheet seems "
            "to have swapped: only those after the 12th of a month are still text. Export it again, or "
            "import the original file with that column as text.",
        )


def _in_its_century(column: "Column", moment: str) -> str:
    """A year of two digits is the last such year that is not after `latest_year`, or next year."""
    given = {run_together(name): year for name, year in column.table.settings.latest_year.items()}
    stated = given.get(run_together(column.name))
    latest = stated or environment.build.clock.local.year + 1
    moment = f"wardhouse_text.not_after({moment}, {latest})"
    first, last = column.table.one(f"min(year({moment})), max(year({moment}))")
    if stated or first is None:
        return moment
    is_of_births = re.search("dob|birth|brth|born", run_together(column.name))
    # Somebody born a century earlier could be alive, and another date could be still to come.
    if last - first >= MAX_TWO_DIGIT_SPAN or (is_of_births and last > latest - 15):
        rows = column.table.rows_where(f"year({moment}) > {last - 15}")
    else:
        rows = None if is_of_births else column.table.rows_where(f"year({moment}) < {latest - 90}")
    if rows:
        raise Untrustworthy(
            column,
            f"has years of two digits, and those in {rows} could be of either century. Export all four "
            f"digits or, under `extract`, give the last year that it can hold, as in "
            f"`latest_year: {{{column.name}: 2010}}`.",
        )
    return moment


def _refuse_other_text(column: "Column", moment: str) -> None:
    is_unread = f"{moment} is null and {column.text} is not null"
    column.refuse(
        f"{is_unread} and regexp_full_match({column.text}, {SERIAL})",
        "a date",
        "Those are numbers like Excel's serial dates. Format those cells as dates, and save it again.",
    )
    column.refuse(
        is_unread,
        "a date",
        'Give its format, such as `dates: "%d/%m/%y"`, or list codes for an unknown date in '
        "`missing`, under `extract`.",
    )


def _refuse_heaps(column: "Column", moment: str, commonest: list[tuple[str, int]]) -> None:
    suspects = SUSPECTS + (TWO_DIGIT_SUSPECTS if "%y" in (format_of(column) or "") else [])
    ordinary = [(int(day[:4]), n) for day, n in commonest if day not in suspects] or [(0, 1)]
    for day, n in ((day, n) for day, n in commonest if day in suspects):
        is_far_off = all(abs(year - int(day[:4])) > 5 for year, _ in ordinary)
        if n < (2 if is_far_off else 5 * ordinary[0][1]):
            continue
        rows = column.table.rows_where(f"{moment}::date = {literal(day)}")
        raise Untrustworthy(
            column,
            f"has the same day in {rows}, which some systems write for no date. Under `extract`, set "
            f'`missing: ["{day}"]`.',
        )
