"""Numbers and lists as a reader sees them."""

from collections.abc import Mapping, Sequence
from typing import Any

ESTIMATE = ("estimate", "ci_lower", "ci_upper")
RATIO = ("ratio", "ratio_lower", "ratio_upper")
UNDEFINED = "not estimable"


def number(value: float | None, digits: int = 3) -> str:
    if value is None:
        return UNDEFINED
    if 10 ** (digits - 1) <= abs(value) < 1e7:
        return f"{value:,.0f}"
    return f"{value:z#.{digits}g}".rstrip(".")


def p_value(p: float | None) -> str:
    return UNDEFINED if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def p_phrase(p: float | None) -> str:
    return "no p-value" if p is None else "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def interval(row: Mapping[str, Any], keys: Sequence[str] = ESTIMATE, places: int = 2) -> str:
    """To more places if the ends would match."""
    estimate, lower, upper = (row[key] for key in keys)
    if estimate is None:
        return UNDEFINED
    if lower is None or upper is None:
        return f"{estimate:z.{places}f}"
    places += next(
        (more for more in (0, 1) if round(lower, places + more) != round(upper, places + more)), 0
    )
    return f"{estimate:z.{places}f} ({lower:z.{places}f} to {upper:z.{places}f})"


def ratio(row: Mapping[str, Any]) -> str:
    """With as many digits as it takes to tell it from 1, if it is known so closely."""
    estimate, lower, upper = (row[key] for key in RATIO)
    if estimate is None:
        return "too large to give"
    if abs(estimate - 1) < 1e-9:
        return "no effect in this model"
    digits = next(
        (n_digits for n_digits in range(3, 7) if abs(estimate - 1) >= 1.5 * 10 ** (1 - n_digits)), 7
    )
    if lower is not None and upper is not None and upper > 1.1 * lower:
        digits = 3  # the interval shows that it cannot be told from 1
    ends = (
        "" if None in (lower, upper) else f" ({number(lower, digits)} to {number(upper, digits)})"
    )
    return number(estimate, digits) + ends


def listing(items: Sequence[object], most: int = 12) -> str:
    """`a, b and c`."""
    words = [str(item) for item in items[:most]] + [f"{len(items) - most:,} more"] * (
        len(items) > most
    )
    return " and ".join([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def of_many(n_shown: int, n_all: int, which: str) -> str:
    return f" The {n_shown} {which} of {n_all:,} are shown." if n_all > n_shown else ""
