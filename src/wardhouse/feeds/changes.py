"""How a table's last days differ from its baseline.

Each test adds up its evidence over every stretch that ends tonight, and takes the strongest, as a CUSUM
does. A change must be both large and beyond chance, and must still hold on the last day, so that a mended
feed is at once normal again.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np
from scipy.special import betainc, log_ndtr

from wardhouse.feeds.baseline import FeedBaseline, Values, Volume
from wardhouse.feeds.days import DAY, Days

MAX_STRETCH = 14
LIMIT = 3  # of the evidence, which is -log10 of a chance
# Of its usual number, the share that a table and that one code may fall to.
QUIET, MIN_SHARE_OF_CODE = 0.7, 0.1
# So many days of a stretch may have that share of the quietest weekday's.
N_HOLIDAYS, HOLIDAY = 2, 0.5
MIN_SHIFT, MAX_DRIFT, DRIFT_A_DAY = 0.45, 0.3, 0.05  # in standard deviations of the results
N_OTHERS = 10  # the commonest tests, which show the drift
MIN_REPEATED = 0.15  # more than usual, of the events
MAX_DELAY = 28


@dataclass(frozen=True)
class Change:
    kind: Literal["fewer", "values", "repeats"]
    codes: tuple[str, ...]  # none, for the whole table
    n_days: int  # for which it has lasted
    evidence: float
    observed: float  # events; the mean score of the results; or the share that are repeats
    usual: float


def changes(
    baseline: FeedBaseline, days: Days, codes: Collection[str], has_totals: bool
) -> list[Change]:
    """Those of these codes, and of the whole table if its totals matter. The widest come first."""
    known = sorted(code for code in codes if code in baseline.volumes)
    suspects = [*_of_volumes(baseline, days, known, has_totals), _of_repeats(baseline, days)]
    suspects += _of_values(baseline, days, known)
    return [change for change in suspects if change and change.evidence > LIMIT]


def _of_volumes(
    baseline: FeedBaseline, days: Days, codes: list[str], has_totals: bool
) -> Iterator[Change | None]:
    total, usual = days.count(days.events), baseline.total.on(days.weekdays)
    busy = np.ones(days.n_days)
    if baseline.rows and days.rows is not None:
        busy = _ratio(days.rows, baseline.rows.on(days.weekdays))
    least = _least(baseline.total, days, busy, HOLIDAY)
    if has_totals:
        yield _shortfall((), total, usual, least, baseline.total.dispersion, QUIET)
    counts = {code: days.count(days.of(code)) for code in baseline.volumes}
    if len(codes) > 1:
        means = np.sum([baseline.volumes[code].by_weekday for code in codes], axis=0)
        pooled = Volume(by_weekday=means.tolist(), dispersion=baseline.total.dispersion)
        observed = np.sum([counts[code] for code in codes], axis=0)
        fewest = _least(pooled, days, busy, HOLIDAY)
        expected = pooled.on(days.weekdays)
        yield _shortfall(tuple(codes), observed, expected, fewest, pooled.dispersion, QUIET / 2)
    for code in codes:
        volume = baseline.volumes[code]
        expected = volume.on(days.weekdays)
        # The other codes show how busy the hospital is, unless there are hardly any.
        if (usual - expected).sum() >= 0.2 * usual.sum():
            fewest = _least(volume, days, _ratio(total - counts[code], usual - expected), QUIET)
        else:
            fewest = _least(volume, days, busy, HOLIDAY)
        yield _shortfall(
            (code,), counts[code], expected, fewest, volume.dispersion, MIN_SHARE_OF_CODE
        )


def _ratio(observed: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Over each stretch, and at most 1."""
    return np.minimum(1, observed.cumsum() / np.maximum(usual.cumsum(), 1e-9))


def _least(volume: Volume, days: Days, busy: np.ndarray, holiday: float) -> np.ndarray:
    """For each stretch, the mean number of events if it is as quiet as a sound one can be."""
    usual, least = volume.on(days.weekdays[:MAX_STRETCH]), []
    for n_days in range(1, len(usual) + 1):
        means = np.sort(usual[:n_days])[::-1] * busy[n_days - 1]
        holidays = np.minimum(means[:N_HOLIDAYS], min(volume.by_weekday))
        least.append(holiday * holidays.sum() + QUIET * means[N_HOLIDAYS:].sum())
    return np.array(least)


def _evidence_of_few(observed: np.ndarray, mean: np.ndarray, dispersion: float) -> np.ndarray:
    """By the negative binomial."""
    chance = betainc(np.maximum(mean, 1e-9) / (dispersion - 1), observed + 1, 1 / dispersion)
    return -np.log10(chance.clip(1e-99))


def _shortfall(
    codes: tuple[str, ...],
    counts: np.ndarray,
    usual: np.ndarray,
    least: np.ndarray,
    dispersion: float,
    share: float,
) -> Change | None:
    observed, expected = counts[: len(least)].cumsum(), usual[: len(least)].cumsum()
    evidence = _evidence_of_few(observed, least, dispersion) * (observed <= share * least / QUIET)
    last = int(np.argmax(expected >= 1))  # the last day on which any were due
    if observed[last] > share * expected[last]:
        return None
    best = int(evidence.argmax())
    return Change("fewer", codes, best + 1, evidence[best], observed[best], expected[best])


def _of_values(baseline: FeedBaseline, days: Days, codes: list[str]) -> Iterator[Change]:
    """Sicker patients move many tests a little, where a fault moves one. So each is allowed the others' drift."""
    moves = {code: _shifts(usual, days, code) for code, usual in baseline.values.items()}
    beyond_chance = {code: shifts**2 - errors**2 for code, (shifts, errors, _) in moves.items()}
    for code in (code for code in codes if code in moves):
        shifts, errors, latest = moves[code]
        others = [squares for other, squares in beyond_chance.items() if other != code]
        drift = np.sqrt(np.median(others[:N_OTHERS], axis=0).clip(0, MAX_DRIFT**2)) if others else 0
        # Among few patients that drift cannot be seen, and the longer the stretch, the more of it there may be.
        unseen = np.minimum(MAX_DRIFT, DRIFT_A_DAY * (2 + np.arange(len(shifts))))
        excess, z = np.abs(shifts) - drift, (np.abs(shifts) - np.maximum(drift, unseen)) / errors
        evidence = -(log_ndtr(-z) + np.log(2 * len(moves.keys() & codes))) / np.log(10)
        evidence *= (excess >= MIN_SHIFT) & (latest * np.sign(shifts) >= np.abs(shifts) / 2)
        best = int(evidence.argmax())
        yield Change("values", (code,), best + 1, evidence[best], shifts[best], 0)


def _shifts(usual: Values, days: Days, code: str) -> tuple[np.ndarray, np.ndarray, float]:
    """For each stretch, the mean score of a test's results and its standard error; and that of the latest few."""
    sums, counts = (by_day[:MAX_STRETCH].cumsum() for by_day in usual.by_day(days, days.of(code)))
    shifts, n_days = sums / np.maximum(counts, 1), 1 + np.arange(len(sums))
    effects = usual.design_effect - (usual.design_effect - usual.day_effect) / n_days
    return shifts, np.sqrt(effects / np.maximum(counts, 1)), shifts[np.argmax(counts >= 5)]


def _of_repeats(baseline: FeedBaseline, days: Days) -> Change | None:
    events = days.events
    repeats, counts = (
        days.total(events, events[name].to_numpy())[:MAX_STRETCH].cumsum()
        for name in ("n_repeats", "n")
    )
    shares, most = repeats / np.maximum(counts, 1), baseline.share_repeated + MIN_REPEATED
    excess = (shares - baseline.share_repeated).clip(0) * counts
    variance = np.maximum(counts * baseline.share_repeated, 1) * baseline.total.dispersion
    evidence = -log_ndtr(-excess / np.sqrt(variance)) / np.log(10) * (shares >= most)
    best = int(evidence.argmax())
    return Change("repeats", (), best + 1, evidence[best], shares[best], baseline.share_repeated)


def delay(baseline: FeedBaseline, days: Days) -> int:
    """For how many of the last days events are still to come, as when codes are backdated."""
    counts, usual = days.count(days.events), baseline.total.on(days.weekdays)
    most = min(MAX_DELAY, days.n_days // 2)
    observed, expected = counts[:most].cumsum(), usual[:most].cumsum()
    # The stretch that falls furthest short of most of its due.
    n_days = int((QUIET * expected - observed).argmax()) + 1
    evidence = _evidence_of_few(observed, expected, baseline.total.dispersion)[n_days - 1]
    is_short = observed[n_days - 1] < QUIET * expected[n_days - 1]
    return n_days if is_short and evidence > 2 else 0


def accept(baseline: FeedBaseline, days: Days) -> None:
    """Makes usual what the last days show, so that a true change stops the list only once."""
    n_late = delay(baseline, days)
    if 0 < n_late < MAX_STRETCH and not days.count(days.events)[0]:
        baseline.edge, days = baseline.edge - n_late * DAY, days.ending_sooner(n_late)
    for change in changes(baseline, days, baseline.volumes, has_totals=True):
        if change.kind == "repeats":
            baseline.share_repeated = change.observed
        elif change.kind == "values":
            events = days.of(code := change.codes[0])
            recent = Values.of(days, events[events["days_back"] < change.n_days])
            baseline.values.pop(code)
            baseline.values |= {code: recent} if recent else {}
        else:
            if not change.codes:
                baseline.total.scale(change.observed / change.usual)
            for code in change.codes:
                volume, observed = baseline.volumes[code], days.count(days.of(code))
                expected = volume.on(days.weekdays[: change.n_days]).sum()
                volume.scale(min(1, observed[: change.n_days].sum() / max(expected, 1e-9)))


def learn(days: Days, clock: datetime) -> FeedBaseline | None:
    """From days that end with the table's last event."""
    if (baseline := FeedBaseline.of(days, clock)) and (n_days := delay(baseline, days)):
        baseline = FeedBaseline.of(days := days.ending_sooner(n_days), clock)
    if baseline:
        accept(baseline, days)
    return baseline
