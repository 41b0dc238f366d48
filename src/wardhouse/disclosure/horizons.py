"""The events by each horizon. Where few came between two, nothing that rests on one's count may be said."""

from typing import NamedTuple

import numpy as np

from wardhouse.disclosure.counts import HIDDEN, Count, apart, is_small, smoothed
from wardhouse.disclosure.evidence import Evidence, Row
from wardhouse.spec.words import percent

THIRDS = ("low", "middle", "high")


class RiskByDay(NamedTuple):
    day: int
    at_risk: Count
    observed: str
    predicted: str
    by_third: dict[str, str]


class EventsInTime:
    def __init__(self, evidence: Evidence, lead: int | None, n_events: Count):
        """The `lead` horizon is the first to be exact, and then the number of events in all."""
        self._evidence, self._limit = evidence, evidence.limit
        rows = evidence.rows(
            f"""select horizon_days, max(n_patients) as n_patients, max(n_events) as n_events
            from {evidence.of("performance")} where is_headline and horizon_days > 0 and validation <> 'external'
            group by horizon_days order by horizon_days is distinct from {lead or 0}, horizon_days"""
        )
        self._given = {0, *(row["n_patients"] for row in rows)}
        self._counts: dict[int, Count] = {}
        self.in_all = n_events
        for row in rows:
            self._counts[row["horizon_days"]] = self._add(row["n_events"])
            if row is rows[0] and n_events.is_exact:
                self.in_all = self._add(n_events.low)
        self.blurred = [day for day, count in self._counts.items() if not count.is_exact]

    def _add(self, n_events: int) -> Count:
        count = apart(n_events, self._given, self._limit)
        self._given |= {n_events} if count.is_exact else set()
        return count

    def risks(self, model: Row) -> list[RiskByDay]:
        incidence = self._evidence.rows(
            f"""from {self._evidence.of("cumulative_incidence", model)}
            where days in {list(model["stored"].horizons)} order by days"""
        )
        by_group = {(row["risk_group"], row["days"]): row for row in incidence}
        risks = []
        for row in (row for row in incidence if row["risk_group"] == "all"):
            day, predicted = row["days"], row["predicted_risk"]
            count = self._counts.get(day, Count.of(row["n_events"], self._limit))
            if count.is_exact:  # an existing score may have fewer patients than the others
                count = apart(row["n_events"], self._given, self._limit)
            thirds = {
                third: self._observed(
                    of_it, Count.of(of_it["n_events"], self._limit).roughly(self._limit)
                )
                if count.is_exact
                else HIDDEN
                for third in THIRDS
                if (of_it := by_group.get((third, day)))
            }
            # Rounded, as the difference of two would give the few who left between them.
            at_risk = Count.of(row["n_at_risk"], self._limit).roughly(self._limit)
            predicted = "gives no risks" if predicted is None else percent(predicted)
            observed = self._observed(row, count)
            risks.append(
                RiskByDay(day, at_risk, observed, predicted if count.is_exact else HIDDEN, thirds)
            )
        return risks

    def _observed(self, row: Row, count: Count) -> str:
        n, n_events = row["n_patients"], row["n_events"]
        if row["incidence"] is None:
            return "not followed so long"
        if n < 2 * self._limit:
            return "too few to show"
        if is_small(self._limit, n - n_events):
            return "nearly all"
        return count.share_of(Count.exactly(n), row["incidence"] * n / n_events if n_events else 1)

    def curves(self, model: Row) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Days and incidences, for `all` and each third that has enough events."""
        points = self._evidence.frame(
            f"""from {self._evidence.of("cumulative_incidence", model)}
            where incidence is not null and days > 0 order by days"""
        )
        curves = {}
        for group, curve in points.groupby("risk_group"):
            counts = curve["n_events"].to_numpy()
            if counts[-1] >= self._limit:
                line = smoothed(counts, self._limit, self._given if group == "all" else ())
                # Under censoring a late event stands for more patients. It is taken where the line is.
                known = counts >= self._limit
                weights = np.interp(line, counts[known], curve["incidence"][known] / counts[known])
                incidence = np.maximum.accumulate(line * weights).clip(max=1).round(3)
                curves[str(group)] = np.append(0, curve["days"]), np.append(0, incidence)
        return curves
