"""The counts of patients that several tables share, each blurred once so that they agree."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from wardhouse.report.disclosure import Count, blur, is_small

if TYPE_CHECKING:
    from wardhouse.report.results import Results

Row = dict[str, Any]
GROUPS = ("event", "no_event")
RARE = "rare levels"


@dataclass
class Described:
    """One predictor's rows of `baseline_characteristics`."""

    cells: dict[str | None, dict[str, Row]]  # by level and outcome group
    levels: dict[str, dict[str, Count]] = field(default_factory=dict)  # likewise, of a categorical
    missing: Count = field(default_factory=lambda: Count(0))  # of a categorical, under imputation
    # Some count of it is small, so nothing may be shown that is worked out from its true counts.
    is_masked: bool = False


class Counts:
    def __init__(self, results: "Results"):
        self.results, self.limit = results, results.limit
        n, n_events = results.study["n_patients"], results.study["n_events"]
        self.sizes = dict(zip(GROUPS, blur([n_events, n - n_events], self.limit), strict=True))

    @cached_property
    def variables(self) -> dict[str, Described]:
        rows = self.results.rows(
            f"from {self.results.of('baseline_characteristics')} order by position"
        )
        found = {}
        for name, own in groupby(rows, itemgetter("variable")):
            levels = groupby(own, itemgetter("level"))
            cells = {level: {row["outcome_group"]: row for row in pair} for level, pair in levels}
            found[name] = self._number(cells) if None in cells else self._categorical(cells)
        return found

    @cached_property
    def masked(self) -> set[str]:
        return {name for name, own in self.variables.items() if own.is_masked}

    def _number(self, cells: dict[Any, dict[str, Row]]) -> Described:
        def is_telling(row: Row) -> bool:
            """Of a flag or count that few have, the mean times the patients gives how many."""
            n, off = row["n_patients"], row["mean"] - row["median"]
            squares = (n - 1) * (row["sd"] or 0) ** 2 + n * off**2
            is_whole = abs(squares - round(squares)) < 1e-6 and abs(n * off - round(n * off)) < 1e-6
            return is_small(self.limit, n) or (is_whole and is_small(self.limit, round(squares)))

        return Described(cells, is_masked=any(map(is_telling, cells[None].values())))

    def _categorical(self, cells: dict[Any, dict[str, Row]]) -> Described:
        def size(level: str, *groups: str) -> int:
            return sum(cells[level][group]["n_patients"] for group in groups)

        rare = [level for level in cells if is_small(self.limit, size(level, *GROUPS))]
        rows = {level: [level] for level in cells if level not in rare} | (
            {RARE: rare} if rare else {}
        )
        found = Described(cells, {name: {} for name in rows}, is_masked=bool(rare))
        for group, total in self.sizes.items():
            counts = [sum(size(level, group) for level in levels) for levels in rows.values()]
            *blurred, missing = blur(
                [*counts, next(iter(cells.values()))[group]["n_missing"]], self.limit
            )
            if not total.is_exact:  # they would add up to it
                blurred, missing = [Count(1, "hidden")] * len(rows), Count(1, "hidden")
            for name, count in zip(rows, blurred, strict=True):
                found.levels[name][group] = count
            found.missing += missing
            found.is_masked |= not all(own.is_exact for own in [*blurred, missing])
        return found
