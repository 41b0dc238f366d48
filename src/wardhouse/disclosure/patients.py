"""Who is in a study, who was left out, and what they lacked."""

from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from wardhouse.disclosure.counts import NONE, Count, apart, blur, is_small
from wardhouse.disclosure.evidence import Evidence, Row
from wardhouse.disclosure.predictors import Predictors
from wardhouse.spec.features import FeatureKey


class Step(NamedTuple):
    reason: str
    removed: Count
    remaining: Count


class Population:
    def __init__(self, evidence: Evidence, predictors: Predictors):
        self._evidence, self._predictors, self._limit = evidence, predictors, evidence.limit
        self.n = evidence.n_patients
        n_people = evidence.run.n_people
        self.people = apart(n_people, [self.n], self._limit) if n_people else None
        # A sample's own pace is not the hospital's.
        self.a_day = (
            None
            if evidence.settings.sampling or evidence.settings.stay
            else evidence.run.patients_a_day
        )

    @cached_property
    def held_back(self) -> Count:
        """By `train_where`."""
        if not self._evidence.settings.train_where:
            return NONE
        query = f"select max(n_patients) as n from {self._evidence.of('fitted_models')} where method <> 'as_it_stands'"
        n_training = self._evidence.rows(query)[0]["n"] or self.n
        return Count.of(self.n - n_training, self._limit)

    @cached_property
    def flow(self) -> list[Step]:
        """From the whole extract. It is counted back from the study's own patients."""
        steps, remaining = [], Count.exactly(self.n)
        for row in self._attrition:
            steps.append(Step(row["reason"], Count.of(row["n_removed"], self._limit), remaining))
            remaining += steps[-1].removed
        return [Step("", NONE, remaining), *reversed(steps)]

    @cached_property
    def _attrition(self) -> list[Row]:
        return self._evidence.rows(
            f"from {self._evidence.of('attrition')} where is_published and n_removed > 0 order by step desc"
        )

    @property
    def has_trial(self) -> bool:
        return any(row["reason"].startswith("listed in a trial") for row in self._attrition)

    @cached_property
    def eligible(self) -> Count:
        """Those whose missing values are counted."""
        return sum((step.removed for step in self._for_a_gap), Count.exactly(self.n))

    @cached_property
    def _for_a_gap(self) -> list[Step]:
        return [step for step in self.flow if step.reason.endswith(" missing")]

    @cached_property
    def missing(self) -> dict[str, Count]:
        """By variable. One is often missing whenever another is, and then their difference is a count too.

        So each is kept apart from the flow's counts, from Table 1's and from the others.
        """
        removed = [step.removed.low * step.removed.is_exact for step in self._for_a_gap]
        given = {*removed, *accumulate(removed)}
        counts = {}
        lacked = (row for row in self._missing_values if row["n_missing"])
        for row in sorted(lacked, key=lambda row: row["n_missing"]):
            name, n_missing = row["variable"], row["n_missing"]
            parts = self._given_parts(name)
            if is_small(self._limit, row["n_patients"] - n_missing):
                counts[name] = self.eligible - Count.of(1, self._limit)
            elif all(shown.is_exact for _, shown in parts) or is_small(self._limit, n_missing):
                counts[name] = apart(
                    n_missing, {*given, *(n for n, shown in parts if shown.is_exact)}, self._limit
                )
            else:  # any other range could end where a blurred part does
                rest = apart(n_missing - sum(n for n, _ in parts), given, self._limit)
                counts[name] = sum((shown for _, shown in parts), rest)
            given |= {n_missing} if counts[name].is_exact else set()
        return counts

    def _given_parts(self, name: str) -> list[tuple[int, Count]]:
        """Of those who lack a variable, the ones that the flow and Table 1 count: truly, and as they are shown."""
        n_removed = sum(
            row["n_removed"] for row in self._attrition if row["reason"] == f"{name} missing"
        )
        parts = [(n_removed, Count.of(n_removed, self._limit))]
        if (described := self._predictors.described.get(name)) and described.levels:
            parts.append((self._predictors.n_gaps(name), described.missing))
        return parts

    @cached_property
    def _missing_values(self) -> list[Row]:
        return self._evidence.rows(f"from {self._evidence.of('missing_values')} order by variable")

    def filled(self) -> Iterator[tuple[str, str, Count | None]]:
        """Each variable whose blanks the study gives a value: that value, and for how many if that can be said."""
        for row in (row for row in self._missing_values if row["n_filled"]):
            is_few = is_small(self._limit, row["n_filled"], row["n_patients"] - row["n_filled"])
            is_few |= row["variable"] in self._predictors.masked
            count = Count.exactly(row["n_filled"]).roughly(self._limit)
            yield row["variable"], row["filled_with"], None if is_few else count

    def with_results_left_out(self, why: str) -> dict[str, Count]:
        """By test, for a result that is `impossible` or in `two units`."""
        n = "n_impossible" if why == "impossible" else "if(reason = 'two units', n_patients, 0)"
        counts: dict[str, int] = {}
        for row in self._evidence.rows(
            f"select label, level, {n} as n from {self._evidence.of('terms')} where n > 0 order by position"
        ):
            test = row["label"] or FeatureKey.of(row["level"]).code
            counts[test] = max(counts.get(test, 0), row["n"])
        return {test: Count.of(n, self._limit).roughly(self._limit) for test, n in counts.items()}

    def unlike_those_left_out(self) -> list[str]:
        """The variables in which they differ most."""
        differences = self._evidence.rows(
            f"""select variable, max(abs(standardised_difference)) as gap from {self._evidence.of("dropped_patients")}
            where n_dropped >= {self._limit}
                and abs(standardised_difference) > greatest(0.2, 2.5 * sqrt(1 / n_dropped + 1 / n_kept))
            group by all order by gap desc, variable limit 6"""
        )
        return [row["variable"] for row in differences]

    def follow_up(self) -> Row | None:
        """Its `quartiles` in days, its sum in `years`, and any number who had the `competing` event."""
        evidence = self._evidence
        [row] = evidence.rows(
            f"""select quantile_cont(days, [0.25, 0.5, 0.75]) as quartiles, sum(days) / 365.25 as years,
                count_if(has_competing_event)::integer as competing
            from {evidence.of("patients")} where is_training or is_later"""
        )
        if not row["quartiles"]:  # `prune` has deleted its patients
            return None
        n_competing = row["competing"]
        competing, _ = blur([n_competing, self.n - evidence.n_events - n_competing], self._limit)
        is_shown = n_competing and not competing.is_hidden
        is_shown = is_shown and self._predictors.sizes["event"].is_exact
        return row | {"competing": competing if is_shown else None}
