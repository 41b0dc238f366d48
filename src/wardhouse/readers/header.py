"""Finding a table's header among the rows above it, and naming its columns."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from wardhouse.errors import StudyError, nearest
from wardhouse.names import folded

MAX_COLUMNS = 10_000
SEARCHED_ROWS = 50
TOTALS = {"total", "totals", "grand total", "sum", "average", "mean"}
_NUMBER = re.compile(r"[-+]?[\d.,:/ -]+(e[-+]?\d+)?", re.IGNORECASE)
_DUPLICATE = re.compile(r" \[duplicate \d+\]$")


def unreadable(message: str) -> StudyError:
    return StudyError(message, check="file_is_readable")


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """The first row with about as many words as any. A title has fewer; data has numbers."""
    words = [
        sum(bool(cell.strip()) and not _NUMBER.fullmatch(cell.strip()) for cell in row)
        for row in rows
    ]
    if not any(words):
        raise unreadable("no row names the columns. Export the file again with a header row.")
    return next(i for i, count in enumerate(words) if count > 0.75 * max(words))


def named(header: Sequence[str], body: pa.Table) -> pa.Table:
    """The text under a header, without empty rows, repeats of it, totals or unnamed blanks."""
    check_width(len(header))
    is_empty = is_header = pa.repeat(True, len(body))
    columns = []
    for number, (name, column) in enumerate(zip(header, body.columns, strict=True), 1):
        if name.strip() and not pc.any(pc.or_(is_empty, is_header)).as_py():
            columns.append((name, column))
            continue
        trimmed = pc.utf8_trim_whitespace(column)
        is_blank = pc.equal(trimmed, "")
        is_empty = pc.and_(is_empty, is_blank)
        is_header = pc.and_(is_header, pc.equal(pc.utf8_ltrim(trimmed, "\ufeff"), name.strip()))
        if name.strip() or not pc.all(is_blank, min_count=0).as_py():
            columns.append((name if name.strip() else f"column {number}", column))
    table = pa.table([column for _, column in columns], names=distinct([n for n, _ in columns]))
    is_not_data = pc.or_(is_empty, is_header)
    table = table.filter(pc.invert(is_not_data)) if pc.any(is_not_data).as_py() else table
    return table[:-1] if _ends_in_totals(table) else table


def _ends_in_totals(table: pa.Table) -> bool:
    """The last row starts with a word such as `Total`, which that column has nowhere else."""
    for column in table.columns if len(table) else ():
        if label := column[-1].as_py().strip():
            is_total = folded(label).rstrip(":") in TOTALS
            return (
                is_total
                and pc.sum(pc.match_substring(column, label, ignore_case=True)).as_py() == 1
            )
    return False


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise unreadable(
            f"it has {n_columns:,} columns; the limit is {MAX_COLUMNS:,}. Export fewer columns."
        )


def distinct(header: Sequence[str]) -> list[str]:
    """Names that DuckDB can tell apart. All twins are marked, so that none is taken by chance."""
    counts = Counter(map(folded, header))
    return [
        f"{name} [duplicate {number}]" if counts[folded(name)] > 1 else name.strip()
        for number, name in enumerate(header, 1)
    ]


class Names:
    """An extract's column names, by the names that a study block may use for them."""

    def __init__(self, columns: Iterable[str]):
        self.exact: dict[str, list[str]] = defaultdict(list)
        self.loose: dict[str, list[str]] = defaultdict(list)
        for column in columns:
            header = _DUPLICATE.sub("", column)
            for name in {column, header}:
                self.exact[name].append(column)
            self.loose[folded(header)].append(column)

    def match(self, name: str) -> str | None:
        """The column that a declared name means. An exact match wins."""
        found = self.exact.get(name) or self.loose.get(folded(name), [])
        if len(found) > 1:
            raise StudyError(
                f"`{name}` fits {len(found)} columns of the extract: "
                f"{', '.join(f'`{column}`' for column in found)}. Name one of these in full.",
                check="columns_are_present",
                variable=name,
            )
        return found[0] if found else None


def absent(name: str, columns: Iterable[str], place: str) -> StudyError:
    return StudyError(
        f"{place} needs the column `{name}`, which the extract does not have."
        + (nearest(name, columns) or " Correct the name, or export the column."),
        check="columns_are_present",
        variable=name,
    )
