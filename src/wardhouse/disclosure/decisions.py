"""Whom each cut-off would flag and reach: among everyone, and in each site and subgroup."""

from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from wardhouse.disclosure.counts import HIDDEN, WITHHELD, Count, blur, blur_parts, is_small
from wardhouse.disclosure.evidence import Evidence, Row
from wardhouse.disclosure.horizons import EventsInTime
from wardhouse.disclosure.predictors import Described, Predictors
from wardhouse.names import folded
from wardhouse.spec import words
from wardhouse.spec.words import percent
from wardhouse.sql import literal

USUAL_CAPACITY = 0.1


class Rule(NamedTuple):
    """A cut-off, and what it gives among held-out patients."""

    name: str  # `top` or `threshold`
    capacity: float | None
    cutoff: float
    share_flagged: float
    observed_risk: float  # of everyone
    reached: str  # of the events
    with_event: str  # of the flagged
    per_event: tuple[float, float]  # the fewest and the most patients for each one
    is_exact: bool


class Group(NamedTuple):
    name: str
    n_patients: Count
    n_events: Count
    predicted: str
    observed: str
    ranking: Row | str  # its AUC or concordance with an interval, or why there is none
    flagged: str
    reached: str


@dataclass
class Decisions:
    """Of one model, at the horizon of its list."""

    _evidence: Evidence
    _predictors: Predictors
    _events: EventsInTime
    _model: Row

    def __post_init__(self) -> None:
        stored = self._model["stored"]
        self.horizon = self._evidence.settings.listed_horizon(stored.horizons, stored.lead)
        self._limit = self._evidence.limit
        is_at_horizon = f"horizon_days is not distinct from {literal(self.horizon)}"
        self._rows = (
            f"(from {self._evidence.of('capacity_decisions', self._model)} where {is_at_horizon})"
        )
        self._has_few = self._model["has_few"] or self.horizon in self._events.blurred
        self.rules = [] if self._has_few else self._rules()

    def _rules(self) -> list[Rule]:
        """The main one first: the study's own threshold or, without one, the capacity nearest to a tenth.

        If a cell is small, or its difference from that of an exact rule, the events that it reaches are a range.
        """
        is_set = self._evidence.settings.threshold is not None
        rows = self._evidence.rows(
            f"""from {self._rows} where variable is null and n_flagged between 1 and n_patients - 1
            order by (rule = 'threshold') != {is_set}, abs(capacity - {USUAL_CAPACITY})"""
        )
        rules, exact, sizes = [], list[np.ndarray](), set()
        for row in (row for row in rows if row["n_flagged"] not in sizes):
            cells, n_flagged, n_events = _cells(row), row["n_flagged"], row["n_events"]
            reached = Count.exactly(int(cells[0]))
            if is_small(
                self._limit, *cells, *(gap for other in exact for gap in abs(cells - other))
            ):
                fewest = max(0, n_flagged - (row["n_patients"] - n_events))
                reached = Count.between(reached.low, fewest, min(n_flagged, n_events), self._limit)
            if reached.high and not reached.is_hidden:
                rules.append(_rule(row, reached))
                exact += [cells] * reached.is_exact
                sizes.add(n_flagged)
        return rules

    def groups(self, rule: Rule | None) -> dict[str, list[Group]]:
        """By variable."""
        chosen = f"capacity = {USUAL_CAPACITY}"
        if rule:
            chosen = f"(rule, capacity) is not distinct from ({literal(rule.name)}, {literal(rule.capacity)})"
        rankings = self._evidence.of("group_performance", self._model)
        rows = self._evidence.rows(
            f"""select decisions.*, estimate, ci_lower, ci_upper, ranking.n_events as n_ever
            from {self._rows} as decisions
            left join (from {rankings} where metric = '{self._model["metric"]}') as ranking using (variable, level)
            where {chosen} order by variable nulls first, level"""
        )
        if self._model["is_hidden"] or self.horizon in self._events.blurred:
            return {}
        by_variable = groupby(rows[1:], itemgetter("variable"))
        return {name: self._groups(rows[0], list(of_it), rule) for name, of_it in by_variable}

    def _groups(self, everyone: Row, rows: list[Row], rule: Rule | None) -> list[Group]:
        def with_the_rest(key: str) -> list[int]:
            """The last is of those who are in no group."""
            return [*(row[key] for row in rows), everyone[key] - sum(row[key] for row in rows)]

        sizes = blur(with_the_rest("n_patients"), self._limit)
        events = blur_parts(with_the_rest("n_events"), with_the_rest("n_patients"), self._limit)
        described = self._in_table_1(rows[0]["variable"])
        if self._has_few or any(about.is_blurred for about in described):
            sizes = events = [WITHHELD] * len(
                rows
            )  # a second set of counts could undo the first's blurring
        elif (
            described and self._evidence.settings.train_where
        ):  # Table 1 less these is the training patients
            sizes, events = (
                [count.roughly(self._limit) for count in counts] for counts in (sizes, events)
            )
        # One group's small cell could be worked out from the others' exact shares, and so could their sum.
        is_rough = not (rule and rule.is_exact and all(count.is_exact for count in events))
        is_rough |= any(is_small(self._limit, *_cells(row)) for row in rows)
        groups = [self._group(*about, is_rough) for about in zip(rows, sizes, events, strict=False)]
        # A model that knows the groups predicts what it saw in each.
        return [
            group._replace(predicted=HIDDEN) if described and not group.n_events.is_exact else group
            for group in groups
        ]

    def _in_table_1(self, variable: str) -> list[Described]:
        """Under any name."""
        predictors = self._evidence.settings.predictors
        return [
            described
            for name, described in self._predictors.described.items()
            if folded(variable) in (folded(name), folded(predictors[name].column or ""))
        ]

    def _group(self, row: Row, n_patients: Count, n_events: Count, is_rough: bool) -> Group:
        def share(part: int, whole: Count, true_whole: int) -> str:
            whole = Count.exactly(true_whole).roughly(self._limit) if whole.is_hidden else whole
            count = Count.exactly(part)
            if is_rough:
                count = Count.between(min(part, whole.low), 0, whole.low, self._limit)
                count += Count(0, (whole.high - whole.low) * (count.high >= whole.low))
            return "too few to show" if count.is_hidden or whole.low < 2 else count.share_of(whole)

        if is_small(self._limit, row["n_patients"]):
            return Group(
                "a small group", n_patients, WITHHELD, HIDDEN, HIDDEN, HIDDEN, HIDDEN, HIDDEN
            )
        predicted = "gives no risks" if row["mean_risk"] is None else percent(row["mean_risk"])
        observed = "not followed so long"
        if row["observed_risk"] is not None:
            observed = n_events.share_of(n_patients, _weight(row))
        ranking: Row | str = {key: row[key] for key in ("estimate", "ci_lower", "ci_upper")}
        if self._evidence.is_too_few(row["n_patients"], row["n_ever"] or 0):
            ranking = HIDDEN
        elif row["estimate"] is None:
            ranking = "one outcome only"
        flagged = share(row["n_flagged"], n_patients, row["n_patients"])
        reached = share(int(_cells(row)[0]), n_events, row["n_events"])
        name = words.level(row["level"])
        return Group(name, n_patients, n_events, predicted, observed, ranking, flagged, reached)


def _cells(row: Row) -> np.ndarray:
    """Those with the event who are flagged, and who are not; then the others likewise."""
    n_events, n_reached = row["n_events"], round((row["sensitivity"] or 0) * row["n_events"])
    n_false = max(0, row["n_flagged"] - n_reached)
    return np.array(
        [n_reached, n_events - n_reached, n_false, row["n_patients"] - n_events - n_false]
    )


def _weight(row: Row) -> float:
    """How many events each one that was seen stands for."""
    return row["observed_risk"] * row["n_patients"] / row["n_events"] if row["n_events"] else 1


def _rule(row: Row, reached: Count) -> Rule:
    about = [row[key] for key in ("rule", "capacity", "cutoff", "share_flagged", "observed_risk")]
    if reached.is_exact:
        shares = percent(row["sensitivity"]), percent(row["ppv"])
        return Rule._make([*about, *shares, (1 / row["ppv"],) * 2, True])
    n_flagged = row["share_flagged"] * row["n_patients"]  # as many as they stand for
    weight = _weight(row) * row["n_flagged"] / n_flagged
    shares = (
        reached.share_of(Count.exactly(row["n_events"])),
        reached.share_of(Count.exactly(row["n_flagged"]), weight),
    )
    fewest, most = (
        max(1, n_flagged / _weight(row) / n) if n > 1 else np.inf
        for n in (reached.high, reached.low)
    )
    return Rule._make([*about, *shares, (fewest, most), False])
