"""The watch on a study's tables of events: each is held to the baseline of the version in service."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import numpy as np

from wardhouse.feeds import changes
from wardhouse.feeds.baseline import MIN_EVENTS, FeedBaseline
from wardhouse.feeds.changes import Change
from wardhouse.feeds.days import Days
from wardhouse.gate.nights import Measure
from wardhouse.gate.reliance import Reliance
from wardhouse.runtime import events
from wardhouse.runtime.feeds import Feed
from wardhouse.runtime.nodes import Inputs, TableRows, stamped

MAX_CODES_SHOWN, MAX_NAMED = 40, 3
HOUR = timedelta(hours=1)


@dataclass
class Watch:
    measures: list[Measure] = field(default_factory=list)
    tables: list[TableRows] = field(default_factory=list)
    # For each set that is watched, the features that the version in service uses.
    features: dict[str, set[str]] = field(default_factory=dict)


def watch(inputs: Inputs) -> Watch:
    plan, result = inputs.plan, Watch()
    tables = _by_name(events.of_models(inputs.cursor, plan.listing.lineage))
    if not tables:
        return result
    served = plan.served_model[0] if plan.served_model else None
    stored = plan.stored(inputs.cursor).rows(plan.source_of("data"), "feed_baselines")
    kept = {
        (row["version"], row["events"]): FeedBaseline.model_validate_json(row["baseline"])
        for row in stored
        if row["version"] in (served, plan.latest_version) and row["events"] in tables
    }
    is_training = (inputs.row("studies") or {})["occasion"] is not None
    for name, table in tables.items():
        feed = Feed(inputs.cursor, table, plan.clock)
        if is_training and (fresh := feed.learn()):
            kept[plan.next_version, name] = fresh
        usual = kept.get((served or plan.next_version, name))
        if served and not (usual and usual.source == feed.source):
            version = plan.history.version(served)
            kept.pop((served, name), None)
            is_replaced = is_training and not plan.block.approved_version
            if usual := None if is_replaced else feed.learn(version.fit if version else None):
                kept[served, name] = usual
        if usual:
            _watch_one(inputs, name, feed, usual, result)
    rows = [
        {"version": version, "events": name, "baseline": usual.model_dump_json()}
        for (version, name), usual in kept.items()
    ]
    result.tables += stamped([("feed_baselines", rows)])
    return result


def _by_name(tables: list[events.EventTable]) -> dict[str, events.EventTable]:
    """An extract to score may give another table the same name. That is then `labs (2)`."""
    named: dict[str, events.EventTable] = {}
    for table in tables:
        namesakes = [other for other in named.values() if other.name == table.name]
        if all(other.events_query != table.events_query for other in namesakes):
            named[f"{table.name} ({len(namesakes) + 1})" if namesakes else table.name] = table
    return named


def _watch_one(inputs: Inputs, name: str, feed: Feed, usual: FeedBaseline, result: Watch) -> None:
    days, reliance = feed.tonight(usual), Reliance(inputs, feed.table)
    if inputs.plan.listing.is_change_accepted:
        changes.accept(usual, days)
    elif reliance.codes or reliance.has_totals:
        unusual = changes.changes(usual, days, reliance.codes, reliance.has_totals)
        harmful = next((change for change in unusual if reliance.is_harmed(change, usual)), None)
        evidence, what = (harmful.evidence, _words(harmful, usual, days)) if harmful else (0, "")
        result.measures.append(
            Measure("feed", name, evidence, changes.LIMIT, f"In `{name}`, {what}")
        )
    result.features |= reliance.features
    codes = [code for code in usual.volumes if code in reliance.codes or not reliance.model]
    rows = [row for code in [None, *codes[:MAX_CODES_SHOWN]] for row in _rows(usual, days, code)]
    delay = feed.delay
    rows[0] |= {
        "delay_hours": None if delay is None else max(0, delay / HOUR),
        "usual_delay_hours": max(0, (usual.clock - usual.edge) / HOUR),
    }
    result.tables += stamped([("feed_measures", rows)], events=name, is_published=False)


def _words(change: Change, usual: FeedBaseline, days: Days) -> str:
    """With no value of any one patient's."""
    since = f"since {days.date(change.n_days - 1)}"
    named = ", ".join(f"`{usual.names[code]}`" for code in change.codes[:MAX_NAMED])
    if change.kind == "repeats":
        return (
            f"{change.observed:.0%} of the events {since} repeat another's patient, time, code and "
            f"value, as if loaded twice ({change.usual:.0%} is usual)"
        )
    if change.kind == "values":
        values = usual.values[change.codes[0]]
        side = "higher" if change.observed > 0 else "lower"
        return (
            f"the results of {named} have been {side} than in training {since}: typically "
            f"{values.number(change.observed):.3g} or beyond, where {values.number(0):.3g} is usual"
        )
    of_codes = f" of {named}" if named else ""
    if len(change.codes) > MAX_NAMED:
        of_codes += " and the model's other codes"
    what = (
        f"there are {change.observed:,.0f} events{of_codes} {since}, where about {change.usual:,.0f} "
        "are usual by now"
    )
    recent = days.events[days.events["days_back"] < change.n_days]
    strange = recent[~recent["code"].isin(list(usual.volumes))].groupby("written")["n"].sum()
    if change.codes and strange.sum() >= change.usual / 2:
        example = f", such as `{strange.idxmax()}`," if strange.max() >= MIN_EVENTS else ""
        return f"{what}. New codes{example} seem to have taken their place"
    return f"{what}. That feed has stopped, or is late"


def _rows(usual: FeedBaseline, days: Days, code: str | None) -> Iterator[dict[str, Any]]:
    """Of `feed_measures`."""
    of_code, volume = days.of(code), usual.total if code is None else usual.volumes[code]
    counts, repeats = days.count(of_code), days.count(of_code, "n_repeats")
    typical = np.full(days.n_days, np.nan)
    if values := usual.values.get(code or ""):
        sums, sizes = values.by_day(days, of_code)
        typical = np.where(sizes >= MIN_EVENTS, values.number(sums / np.maximum(sizes, 1)), np.nan)
    for day, expected in enumerate(volume.on(days.weekdays)):
        yield {
            "code": code and usual.names[code],
            "day": days.date(day),
            "n_events": int(counts[day]),
            "n_usual": expected,
            "n_repeats": int(repeats[day]),
            "typical_value": float(f"{typical[day]:.4g}"),
            "usual_value": float(f"{values.number(0):.4g}") if values else np.nan,
        }
