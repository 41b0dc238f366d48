"""The parts of a feature's key, such as `sodium last 2d`. `look_back` writes them, and only this reads them."""

import re
from typing import NamedTuple

TOTAL = "(all)"  # in place of a code, for all of a table's events together
TWO_UNITS = "(two units)"  # in place of the statistics of a test whose results cannot be used
# Whole keys: how many of a row's events could not be read, and how many days of its window the table lacks.
UNREADABLE, UNCOVERED = "(unreadable)", "(uncovered)"
KEY = re.compile(
    r"(.*?)(?: (count|last|lowest|highest|mean|change|trend|hours since|\(two units\)))? ([\d.]+[dh])",
    re.DOTALL,
)
SPELLING = re.compile(
    r"^([A-Z\d]\d[A-Z\d]|E\d{3})(?:\.?([A-Z\d]{1,4}))?[*†‡+!]?$|([a-zA-Z]{3})[.,;]$"
)


class FeatureKey(NamedTuple):
    code: str
    statistic: str | None = None  # of a measure
    window: str | None = None  # such as `2d` or `6h`. None for a key of the user's own making

    @classmethod
    def of(cls, key: str) -> "FeatureKey":
        return cls(*match.groups()) if (match := KEY.fullmatch(key)) else cls(key)

    def __str__(self) -> str:
        return " ".join(filter(None, [self.code, self.statistic, self.window]))

    @property
    def days(self) -> float:
        return float(self.window[:-1]) / (24 if self.window[-1] == "h" else 1) if self.window else 0

    @property
    def needs_times(self) -> bool:
        """Whether its test's results alone do not give it."""
        return self.statistic in ("trend", "hours since")

    @property
    def is_total(self) -> bool:
        return self.code == TOTAL

    @property
    def is_count(self) -> bool:
        return self.is_total or self.statistic == "count"

    @property
    def is_result(self) -> bool:
        """In a set of measures, whether its value is one that was measured."""
        return not self.is_total and self.statistic in (None, "last", "lowest", "highest")

    @property
    def in_two_units(self) -> str:
        """The key that stands in its place if its test is."""
        return str(self._replace(statistic=TWO_UNITS))


def plain(code: str, *, is_folded: bool = False) -> str:
    """What the spellings of one code share. `wardhouse_text.plain_code` does the same in SQL."""
    code = " ".join(code.upper().split()) if is_folded else code
    return SPELLING.sub(r"\1\2\3", code)


def keys_in(sql: str, column: str) -> list[FeatureKey | None]:
    """For each use of a set in some SQL or Jinja, the feature that it looks up, or None if it takes them all."""
    name = re.escape(column)
    sql = re.sub(rf"""(ref|source)\([^)]*\)|['"]from['"]:[^,]*|--.*|{name}\s*=\s*\{{""", "", sql)
    uses = re.findall(
        rf"""(?i)(?<!\w){name}(?!\w)"?(?:\s*[\[,]\s*'((?:[^']|'')+ [\d.]+[dh])')?""", sql
    )
    return [FeatureKey.of(key.replace("''", "'")) if key else None for key in uses]


def plausible(low: float, high: float) -> tuple[float, float]:
    """The results that can be true of a test, given the middle 98% of them.

    The sickest patients lie far out, so only a slip such as 1280 for 128 is beyond these. A test that
    varies by multiples, as an enzyme does, reaches by multiples. One that is closely held has a floor.
    """
    if high <= low:
        return -1e20, 1e20
    reach, ratio = 6 * (high - low), high / low if low > 0 else 1e3
    floor = max(low - reach, low / 3) if ratio < 1.5 else low - reach
    return floor, max(high + reach, high * min(ratio**1.5, 100) if low >= 0 else 0)
