"""What may be said of each predictor: its row of Table 1, and whether a model's parameters would say more."""

from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from wardhouse.data.encoder import Variable
from wardhouse.disclosure.counts import NONE, WITHHELD, Count, blur, is_small
from wardhouse.disclosure.evidence import Evidence, Row

GROUPS = ("event", "no_event")
EVERYONE, RARE = "all", "rare levels"
Level = str | None
Cells = dict[Any, dict[str, Row]]  # rows of `baseline_characteristics`, by level and outcome group


@dataclass
class Described:
    unit: str | None
    strength: float  # its largest standardised difference, to choose among many
    cells: Cells  # none if a count of it is small, as the rest would give that away
    levels: dict[str, dict[str, Count]] = field(default_factory=dict)  # by Table 1's column
    with_a_value: list[Count] = field(default_factory=list)  # in each of those columns
    missing: Count = NONE  # of a categorical, under imputation

    @property
    def is_masked(self) -> bool:
        return not self.cells

    @property
    def is_blurred(self) -> bool:
        """In Table 1."""
        counts = [count for level in self.levels.values() for count in level.values()]
        is_exact = all(count.is_exact for count in [self.missing, *counts])
        return not is_exact if self.levels else self.is_masked


class Predictors:
    def __init__(self, evidence: Evidence):
        self._limit, self._is_timed = evidence.limit, bool(evidence.settings.outcome.time)
        self._n_patients = evidence.n_patients
        n_events, n_others = evidence.n_events, evidence.n_patients - evidence.n_events
        self.sizes = dict(zip(GROUPS, blur([n_events, n_others], self._limit), strict=True))
        rows = evidence.rows(f"from {evidence.of('baseline_characteristics')} order by position")
        self._cells: dict[str, Cells] = {}
        for name, of_variable in groupby(rows, itemgetter("variable")):
            levels = groupby(of_variable, itemgetter("level"))
            self._cells[name] = {
                level: {row["outcome_group"]: row for row in pair} for level, pair in levels
            }
        self.described = {name: self._describe(cells) for name, cells in self._cells.items()}
        self.masked = {name for name, about in self.described.items() if about.is_masked}

    def rare(self, variable: Variable) -> list[Level]:
        """Its levels with a term that few patients have. For a flag that few have or lack, just None."""
        return [
            level
            for level, pair in self._by_outcome(variable).items()
            if is_small(self._limit, sum(pair))
        ]

    def thin(self, variable: Variable) -> list[Level]:
        """Likewise those at which few have an outcome that is modelled."""
        pairs, outcomes = self._by_outcome(variable).items(), slice(1 if self._is_timed else 2)
        return [level for level, pair in pairs if is_small(self._limit, *pair[outcomes])]

    def commonest(self, variable: Variable) -> Level:
        pairs = self._by_outcome(variable)
        return max(pairs, key=lambda level: sum(pairs[level]))

    def n_gaps(self, name: str) -> int:
        """The study's patients who lack a value of it. Only for the rest of this package."""
        cells = self._cells.get(name, {None: {}})
        return sum(row["n_missing"] for row in next(iter(cells.values())).values())

    def _by_outcome(self, variable: Variable) -> dict[Level, list[int]]:
        cells = self._cells.get(variable.name, {})
        if None in cells:
            return {None: [_n_unusual(cells[None].get(group)) for group in GROUPS]}
        unpooled = variable.unpooled_levels
        members = {level: [level] for level in unpooled if level in cells}
        if variable.other is not None:
            members[variable.levels[variable.other]] = [
                level for level in cells if level not in unpooled
            ]
        return {
            term: [_size(cells, levels, [group]) for group in GROUPS]
            for term, levels in members.items()
        }

    def _describe(self, cells: Cells) -> Described:
        rows = [row for by_group in cells.values() for row in by_group.values()]
        strength = max(abs(row["standardised_difference"] or 0) for row in rows)
        shown = {
            level: {group: _rounded(row) for group, row in pair.items()}
            for level, pair in cells.items()
        }
        if None in cells:
            counts = np.array([[row["n_patients"], _n_unusual(row)] for row in rows])
            is_masked = is_small(
                self._limit, *(counts.sum(axis=0) if self._is_timed else counts.flat)
            )
            return Described(rows[0]["unit"], strength, {} if is_masked else shown)
        rare = [level for level in cells if is_small(self._limit, _size(cells, [level], GROUPS))]
        lines = {level: [level] for level in cells if level not in rare}
        lines |= {RARE: rare} if rare else {}

        def column(*groups: str) -> list[Count]:
            """Each line's count, and then that of those without a value."""
            if len(groups) == 1 and not self.sizes[groups[0]].is_exact:  # they would add up to it
                return [WITHHELD] * (len(lines) + 1)
            counts = [_size(cells, levels, groups) for levels in lines.values()]
            n_missing = sum(next(iter(cells.values()))[group]["n_missing"] for group in groups)
            return blur([*counts, n_missing], self._limit)

        groups = {EVERYONE: [*GROUPS]} if self._is_timed else {group: [group] for group in GROUPS}
        columns = {key: column(*of_it) for key, of_it in groups.items()}
        is_exact = all(count.is_exact for counts in columns.values() for count in counts)
        sizes = self.sizes | {EVERYONE: Count.exactly(self._n_patients)}
        return Described(
            rows[0]["unit"],
            strength,
            shown if is_exact and not rare else {},
            {line: {key: of[k] for key, of in columns.items()} for k, line in enumerate(lines)},
            [sizes[key] - counts[-1] for key, counts in columns.items()],
            sum((counts[-1] for counts in columns.values()), NONE),
        )


def _rounded(row: Row) -> Row:
    """The two groups' exact z-scores are in the ratio of their sizes."""
    return row | {"mean_z_score": row["mean_z_score"] and round(row["mean_z_score"], 2)}


def _size(cells: Cells, levels: list[str], groups: Any) -> int:
    return sum(cells[level][group]["n_patients"] for level in levels for group in groups)


def _n_unusual(row: Row | None) -> int:
    """Of a flag or a rare count, the patients who are off its median, as its mean and SD tell. Otherwise all."""
    if not (row and (n := row["n_patients"])):
        return 0
    if row["n_off_median"] is not None:
        return row["n_off_median"]
    off = n * (row["mean"] - row["median"])
    squares = (n - 1) * (row["sd"] or 0) ** 2 + off**2 / n

    def is_whole(number: float) -> bool:
        return abs(number - round(number)) < 1e-6

    if squares < 1e-12:
        return 0
    if is_whole(of_two_values := off**2 / squares) and round(of_two_values):
        return round(of_two_values)
    return min(n, round(squares)) if is_whole(squares) and is_whole(off) else n
