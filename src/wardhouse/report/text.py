"""Numbers and tables as a reader sees them."""

from collections.abc import Sequence
from dataclasses import dataclass

from wardhouse.report.results import Row

ABSENT = "\N{EN DASH}"


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    n_text_columns: int = 1  # the others hold numbers
    emphasised: Sequence[int] = ()  # rows


def number(value: float | None, digits: int = 3) -> str:
    if value is None:
        return ABSENT
    if 10 ** (digits - 1) <= abs(value) < 1e7:
        return f"{value:,.0f}"
    return f"{value:z#.{digits}g}".rstrip(".")


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"


def p_value(p: float | None) -> str:
    return ABSENT if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def interval(
    row: Row | None,
    keys: Sequence[str] = ("estimate", "ci_lower", "ci_upper"),
    places: int | None = 2,
) -> str:
    """To fixed places or, given none, to three significant digits; more if the ends would match."""
    if row is None or row[keys[0]] is None:
        return ABSENT
    for more in range(3):
        estimate, lower, upper = (
            number(row[key], 3 + more)
            if places is None or row[key] is None
            else f"{row[key]:z.{places + more}f}"
            for key in keys
        )
        if lower != upper or row[keys[1]] == row[keys[2]]:
            break
    return estimate if lower == upper == ABSENT else f"{estimate} ({lower} to {upper})"


def listing(items: Sequence[object], most: int = 12) -> str:
    """`a, b and c`."""
    words = [str(item) for item in items[:most]] + [f"{len(items) - most:,} more"] * (
        len(items) > most
    )
    return " and ".join([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words)
