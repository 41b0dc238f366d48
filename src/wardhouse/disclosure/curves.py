"""The points of figures. A drawing's coordinates can be read back exactly, so none may hold what its text hides."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from wardhouse.disclosure.counts import bins, is_small, smoothed
from wardhouse.disclosure.evidence import Evidence, Row
from wardhouse.disclosure.horizons import EventsInTime

MIN_EVENTS = 100  # for a curve at a horizon
# The events that it takes, in limits, for smoothing to move a point or a line by less than chance does.
LIMITS_A_POINT, LIMITS_A_LINE = 3, 5


@dataclass
class Curves:
    _evidence: Evidence
    _events: EventsInTime

    @property
    def _limit(self) -> int:
        return self._evidence.limit

    def _headline(self, mart: str, model: Row, horizon: int | None = None) -> str:
        at = f" and horizon_days = {horizon}" if horizon else ""
        return f"(from {self._evidence.of(mart, model)} where is_headline{at})"

    def _tested(self, model: Row) -> tuple[int, int]:
        """The patients, and their events."""
        [row] = self._evidence.rows(
            f"from {self._headline('performance', model)} where metric = '{model['metric']}'"
        )
        return row["n_patients"], row["n_events"]

    def roc(self, model: Row) -> tuple[np.ndarray, np.ndarray] | None:
        n_patients, n_events = self._tested(model)
        if model["estimate"] is None or is_small(self._limit, n_patients):
            return None
        points = self._evidence.frame(
            f"from {self._headline('roc_points', model)} order by threshold desc"
        )
        return coarse_roc(points, n_events, n_patients - n_events, self._limit)

    def horizon(self, model: Row) -> int | None:
        """That of its list, if enough events came by then for a curve. Otherwise the last with an exact count."""
        stored = model["stored"]
        listed = self._evidence.settings.listed_horizon(stored.horizons, stored.lead)
        exact = [day for day in stored.horizons if day not in self._events.blurred]
        query = (
            f"from {self._headline('performance', model, listed)} where n_events >= {MIN_EVENTS}"
        )
        return (
            listed if not exact or (listed in exact and self._evidence.rows(query)) else exact[-1]
        )

    def calibration(self, model: Row, horizon: int | None) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The smooth curve and the groups' points, as `predicted_risk` and `observed_risk`. Either may be empty."""
        is_shown = not (model["has_few"] or horizon in self._events.blurred)
        curves = self._evidence.frame(
            f"from {self._headline('calibration_curves', model, horizon)} where {is_shown} order by point desc"
        )
        risks = ["predicted_risk", "observed_risk"]
        smooth, tenths = (curves[curves["curve"] == kind] for kind in ("smooth", "grouped"))
        n, n_events = tenths["n_patients"], tenths["n_events"]
        sums = tenths[risks].mul(n, axis=0).assign(n=n)
        if n_events.sum():
            sums["observed_risk"] = np.diff(
                self._smoothed(sums["observed_risk"], n_events.sum()), prepend=0
            )
        sums = sums.groupby(bins(LIMITS_A_POINT * self._limit, n_events, n - n_events)).sum()
        points = sums[risks].div(sums["n"], axis=0).clip(0, 1)
        return smooth[risks].round(4), points.round(4) if len(points) > 1 else points[:0]

    def _smoothed(self, weights: pd.Series, n_patients: int) -> np.ndarray:
        """Their running sum, where they are the weights of so many patients, whose number the page gives."""
        rising = weights.cumsum().to_numpy()
        if not rising[-1]:
            return rising
        counts = (rising / rising[-1] * n_patients).round(6)
        return smoothed(counts, self._limit, [n_patients]) * rising[-1] / n_patients

    def net_benefit(self, model: Row, horizon: int | None) -> pd.DataFrame:
        """By threshold: that of treating `by_model`, and of treating `all`."""
        is_shown = not (model["has_few"] or horizon in self._events.blurred)
        by_percent = self._evidence.frame(
            f"""select least(floor(risk * 100 + 1e-9), 99)::integer as percent,
                sum(weight * observed) as events, count_if(observed = 1)::bigint as n_events,
                sum(weight * (1 - observed)) as others, count_if(observed = 0)::bigint as n_others
            from {self._headline("predictions", model, horizon)}
            where {is_shown} and weight > 0 and risk is not null group by all"""
        )
        if by_percent[["n_events", "n_others"]].sum().min() < LIMITS_A_LINE * self._limit:
            return by_percent[:0]
        downwards = by_percent.set_index("percent").reindex(range(99, -1, -1), fill_value=0)
        events, others = (
            self._smoothed(downwards[name], downwards[f"n_{name}"].sum())
            for name in ("events", "others")
        )
        threshold = downwards.index.to_numpy() / 100
        odds, total = threshold / (1 - threshold), events[-1] + others[-1]
        benefits = {"by_model": events - others * odds, "all": events[-1] - others[-1] * odds}
        return (pd.DataFrame(benefits, index=threshold) / total).round(4)[-2::-1]

    def event_times(self) -> pd.DataFrame:
        """Equal bins of time: each one's `start_days`, and its events `observed` and `expected`."""
        narrow = self._evidence.frame(f"from {self._evidence.of('return_histogram')} order by bin")
        if len(narrow) < 2 or self._evidence.n_events < 2 * self._limit:
            return narrow[:0]
        line = smoothed(narrow["n_observed"].cumsum().to_numpy(), self._limit)
        observed = np.diff(line, prepend=0)
        expected = narrow["expected"] / narrow["expected"].sum() * line[-1]
        joined = pd.Series(observed).groupby(bins(self._limit, observed)).transform("mean")
        return narrow[["start_days"]].assign(observed=joined.round(1), expected=expected.round(1))

    def mean_residuals(self) -> pd.DataFrame:
        """Of the search's model, in groups by `risk`."""
        slices = self._evidence.frame(
            f"""select count(*) as n, sum(outcome)::bigint as n_events,
                sum(columns(['risk', 'ordinary', 'pearson', 'deviance']))
            from (select *, ntile(30) over (order by risk) as slice from {self._evidence.of("residuals")})
            group by slice order by slice"""
        )
        n_events, n = slices.pop("n_events"), slices["n"]
        groups = slices.groupby(bins(self._limit, n_events, n - n_events)).sum()
        return groups.div(groups["n"], axis=0).round(2)

    def mean_times(self, model: Row, condition: str) -> pd.DataFrame:
        """Days `fitted` and `actual`, in groups of the patients of that validation who had the event."""
        n_groups = 0 if model["is_hidden"] else min(10, self._tested(model)[1] // (2 * self._limit))
        return self._evidence.frame(
            f"""select median(mean_days) as fitted, avg(days) as actual from (
                select *, ceil({n_groups} * cume_dist() over (order by mean_days)) as slice
                from {self._evidence.of("return_times", model)} where {condition} and outcome = 1 and mean_days > 0
            ) group by slice having count(*) >= {self._limit} order by fitted"""
        ).map(lambda days: float(f"{days:.3g}"))


def coarse_roc(
    points: pd.DataFrame, n_events: int, n_others: int, limit: int
) -> tuple[np.ndarray, np.ndarray]:
    """Steps of at least `limit` patients or, where that leaves too few, the binormal curve."""
    x, y = 1 - points["specificity"].to_numpy(), points["sensitivity"].to_numpy()
    inner = (x > 0) & (x < 1) & (y > 0) & (y < 1)
    if n_events >= 8 * limit <= n_others or inner.sum() < 8:
        # A step may be flat or upright, but then it must not also hold a few of the other outcome.
        kept, last = list[int](), (0, 0)
        for i, (false, true) in enumerate(
            np.column_stack([x * n_others, y * n_events]).round().tolist()
        ):
            step = false - last[0], true - last[1]
            is_long = sum(step) >= (n_events + n_others) / 200
            if is_long and not is_small(limit, *step, n_others - false, n_events - true):
                kept, last = [*kept, i], (false, true)
        return np.array([0, *x[kept], 1]), np.array([0, *y[kept], 1])
    slope = ndtri(y[inner]).std() / max(ndtri(x[inner]).std(), 1e-9) or 1.0
    # Placed so that the area under it is the area under the steps.
    area = np.clip(np.trapezoid([0, *y], [0, *x]), 1e-6, 1 - 1e-6)
    grid = ndtr(np.linspace(-5, 5, 101))
    return grid, ndtr(ndtri(area) * np.hypot(1, slope) + slope * ndtri(grid))
