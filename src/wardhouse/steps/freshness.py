"""Taking the pulse of a study's feed, and stopping an approved version's list if it has died."""

from pydantic import TypeAdapter

from wardhouse.errors import StudyError
from wardhouse.gate import freshness
from wardhouse.runtime import events
from wardhouse.runtime.nodes import Inputs, Output
from wardhouse.store.runs import Pulse

SILENCES = {
    "at": "its latest `at` has not moved",
    "events": "its tables of events have had no later one",
    "rows": "its extract has had nothing new",
}


def run(inputs: Inputs) -> Output:
    plan, today = inputs.plan, inputs.plan.clock.local.date()
    pulses = plan.standing.latest.pulses if plan.standing else {}
    if marks := inputs.row("fingerprints"):  # otherwise nothing has changed
        pulses = _tonight(inputs, pulses, marks["steady_fingerprint"], marks["ids_fingerprint"])
    max_age_days = plan.block.serve.max_age_days if plan.block.serve else None
    for sign, pulse in pulses.items() if plan.block.approved_version or max_age_days else ():
        if overdue := freshness.overdue(pulse, today, max_age_days):
            since, allowed = overdue
            raise StudyError(
                f"the feed seems to have stopped: {SILENCES[sign]} since {since}, which is "
                f"{(today - since).days} days (the limit is {allowed}). Restart it or, if that is "
                "usual, raise `serve.max_age_days`.",
                check="data_are_fresh",
            )
    return Output([{"pulses": TypeAdapter(dict[str, Pulse]).dump_json(pulses).decode()}])


def _tonight(inputs: Inputs, last: dict[str, Pulse], values: str, ids: str) -> dict[str, Pulse]:
    today, pulses = inputs.plan.clock.local.date(), dict[str, Pulse | None]()
    if inputs.study.at:
        query = f"""select max(predicted_at) from {inputs.wide("rows")}
            where isfinite(predicted_at) group by predicted_at::date"""
        times = [time for (time,) in inputs.cursor.execute(query).fetchall()]
        pulses["at"] = freshness.of_times(last.get("at"), today, times)
    if inputs.study.stay or not inputs.study.at:  # an open stay's moments go on without any feed
        tables = events.of_models(inputs.cursor, inputs.plan.listing.lineage)
        times = [time for table in tables for time in table.last_of_each_day]
        pulses["events"] = freshness.of_times(last.get("events"), today, times) if tables else None
    if not pulses.get("at"):
        pulses["rows"] = freshness.of_rows(last.get("rows"), today, values, ids)
    return {sign: pulse for sign, pulse in pulses.items() if pulse}
