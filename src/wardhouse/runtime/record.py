"""From how a study's night went to the record of its run. Nothing here touches a database or a file."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Json

from wardhouse import environment, fingerprints
from wardhouse.runtime.plan import Plan
from wardhouse.store.history import FORMAT
from wardhouse.store.runs import Pulse, Run, Step

# What a run says of the latest fit, of the patients and of the list, if they are an earlier run's.
INHERITED = {
    "evaluation": (
        "version",
        "fit_fingerprint",
        "n_patients",
        "n_events",
        "n_people",
        "patients_a_day",
    ),
    "data": (
        "n_rows",
        "n_eligible",
        "ends_in_line_break",
        "data_fingerprint",
        "training_fingerprint",
        "pulses",
    ),
    "service": ("served_version", "n_scored", "alarm"),
}


class Attempt(BaseModel):
    """A row of `int_attempts`."""

    study: str
    fault: str | None
    failed_step: Step | None
    is_unchanged: bool
    is_accepted: bool  # its patients passed every check against earlier nights
    is_judged: bool
    is_refitted: bool
    is_served: bool
    has_tonights_patients: bool
    version: int | None
    fit_fingerprint: str | None
    fit_seconds: float | None
    n_patients: int | None
    n_events: int | None
    n_people: int | None
    patients_a_day: float | None
    n_rows: int | None
    n_eligible: int | None
    data_fingerprint: str | None
    training_fingerprint: str | None
    pulses: Json[dict[str, Pulse]] | None
    served_version: int | None
    n_scored: int | None
    alarm: str | None
    parting_alarm: str | None


def record(plan: Plan, attempt: Attempt, now: datetime) -> Run:
    """A run stands on earlier ones for whatever it did not work out again."""
    listing, standing = plan.listing, plan.standing
    has_list = attempt.is_served and attempt.has_tonights_patients
    stores = {
        "fit": attempt.is_refitted,
        "evaluation": attempt.is_judged,
        "service": attempt.is_served,
    }
    stores["data"] = attempt.is_judged or has_list
    stores["accepted"] = stores["data"] and attempt.is_accepted
    fields = _of_the_plan(plan, now) | {
        "failed_step": attempt.failed_step,
        "fit_seconds": attempt.fit_seconds,
    }
    fields |= {"reason": _reason(plan, attempt), "has_list": has_list or attempt.is_unchanged}
    measured = attempt.model_dump() | {
        "ends_in_line_break": plan.extract and plan.extract.ends_in_line_break
    }
    if not (any(stores.values()) or attempt.is_unchanged):
        known = {
            name: measured[name] for name in (*INHERITED["data"][:-1], "n_patients", "n_events")
        }
        return Run(**fields | known | {"status": "failed", "input_fingerprint": None})

    for kind, is_stored in stores.items():
        source = getattr(standing, kind) if standing else None
        fields[f"{kind}_run_id"] = listing.run_id if is_stored else source and source.run_id
        for name in INHERITED.get(kind, ()) if is_stored or source else ():
            fields[name] = measured[name] if is_stored else getattr(source, name)
    fields["status"] = (
        "unchanged" if attempt.is_unchanged else "fitted" if attempt.is_refitted else "scored"
    )
    fields["last_version"] = (plan.next_version or 1) - (not attempt.is_refitted)
    fields["parting_alarm"] = attempt.parting_alarm
    fields["pulses"] = (
        attempt.pulses
        if attempt.pulses is not None and fields["has_list"]
        else fields.get("pulses")
    )
    if stores["data"]:
        fields["is_change_accepted"] = bool(listing.is_change_accepted)
        fields["is_shrinkage_accepted"] = bool(listing.is_shrinkage_accepted)
    if attempt.failed_step:  # the next build must look again, whatever the files are
        fields["input_fingerprint"] = None
    if standing and standing.service and attempt.is_served and not has_list:
        # Of tonight's block, only `serve` has taken effect.
        block = standing.service.block.model_copy(update={"serve": plan.block.serve})
        fields |= {"settings": block.to_json(), "templates": standing.service.templates}
    return Run(**{name: value for name, value in fields.items() if value is not None})


def _of_the_plan(plan: Plan, now: datetime) -> dict[str, Any]:
    fields = plan.model_dump(include={*Run.model_fields} - {"clock"})
    return fields | {
        "format": FORMAT,
        "study": plan.study,
        "run_id": plan.listing.run_id,
        "description": plan.listing.description,
        "target": environment.build.target,
        "clock": plan.clock,
        "finished_at": now,
        "duration_seconds": (now - plan.started_at).total_seconds(),
        "code_fingerprint": fingerprints.code(),
        "versions": fingerprints.versions(),
    }


def _reason(plan: Plan, attempt: Attempt) -> str | None:
    """The fault, and what it cost."""
    study = f"{plan.study} ({plan.listing.defined_in})"
    if not attempt.fault:
        return None
    if attempt.is_served and attempt.has_tonights_patients:
        return f"{attempt.fault} Training has stopped for {study}. Tonight's list was published."
    if attempt.is_served:
        return (
            f"{attempt.fault} There is no new list for {study}. The last one now follows `serve`."
        )
    if attempt.is_judged:
        return f"{attempt.fault} There is no new list for {study}. Version {attempt.version} was published."
    return f"{attempt.fault} Nothing was published for {study}."
