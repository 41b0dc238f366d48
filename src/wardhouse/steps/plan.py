"""The step that faces users' nodes: for each study, what stands, what could serve, and how to read it."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import yaml

from wardhouse import environment, fingerprints, log
from wardhouse.errors import StudyError
from wardhouse.runtime import dictionaries, earlier, recipe, work, written
from wardhouse.runtime.nodes import Row
from wardhouse.runtime.plan import Listing, Plan
from wardhouse.service import versions
from wardhouse.service.choice import choose_version
from wardhouse.spec.study import Study
from wardhouse.spec.variables import rules_of
from wardhouse.sql import literal
from wardhouse.store.history import check_name

NODE = "reading it"


def run(session: work.Cursor, listed: Row) -> Row:
    """A row of `int_plans`, which has a `recipe` if the study is to be read. The plan goes beside it."""
    started_at = datetime.now(UTC).replace(tzinfo=None)
    plan = Plan(listing=Listing(**listed), clock=environment.build.clock, started_at=started_at)
    attempt, row = partial(work.attempt, session, plan.study, NODE), {"study": plan.study}
    if attempt("both", partial(_has_work, plan)):
        attempt("scoring", partial(_find_version, plan))
        row |= attempt("both", partial(_recall, plan)) or {}
        row |= attempt("both", partial(_read, plan)) or {}
    with session.cursor() as cursor:
        values = f"{literal(plan.study)}, {plan.can_serve}, {literal(plan.model_dump_json())}"
        cursor.execute(f"insert into {work.PLANS} values ({values})")
    return row | {"settings": plan.settings}


def _has_work(plan: Plan, cursor: work.Cursor) -> bool:
    """Reads the block and the history. False if the last good run is sure to stand."""
    listing = plan.listing
    check_name(plan.study)
    if listing.problem:
        raise StudyError(listing.problem)
    meta = yaml.load(listing.meta, yaml.CSafeLoader)
    plan.block = study = Study.of(meta)  # its JSON cannot tell a default from the same value, given
    plan.settings, plan.templates = study.to_json(), written.templates_of(listing, meta["study"])
    # One that is absent is reported when it is needed.
    files = (environment.project() / name for a in study.chosen.values() for name in a.files())
    plan.files_fingerprint = fingerprints.files(path for path in files if path.is_file())
    if entries := dictionaries.load(cursor, plan):
        plan.files_fingerprint = fingerprints.text(repr([plan.files_fingerprint, entries]))
    plan.checks_fingerprint = fingerprints.files(environment.suites(plan.study))
    # After a withdrawal, what rested on those scores is worked out again.
    about = (plan.settings, rules_of(study), plan.files_fingerprint, sorted(plan.history.withdrawn))
    plan.settings_fingerprint = fingerprints.text(repr(about))

    plan.standing, faults = earlier.standing(cursor, plan)
    plan.next_version = plan.history.next_version()
    for nodes, name in environment.build.failures.items():
        if nodes <= set(listing.lineage or ()):
            message = f"it cannot be read, because {name} failed. See the log of the build."
            faults.append(StudyError(message, check="file_is_readable"))
    if listing.is_change_accepted and listing.is_acceptance_standing:
        faults.append(
            StudyError(
                "`accept_change` in dbt_project.yml would switch off the checks against earlier nights "
                f"for good. Remove it, and build once with --vars '{{accept_change: [{plan.study}]}}'."
            )
        )
    for fault in faults:
        work.record(cursor, plan.study, NODE, "both", fault)
    with suppress(StudyError):  # it is raised again as the extract is read
        inputs = [source.fingerprint() for source in recipe.sources_of(cursor, plan)]
        known = [plan.settings_fingerprint, plan.checks_fingerprint, fingerprints.code()]
        plan.input_fingerprint = fingerprints.text(repr(known + inputs)) if all(inputs) else None
    last = plan.standing.latest if plan.standing else None
    is_same = last and plan.input_fingerprint and plan.input_fingerprint == last.input_fingerprint
    return bool(
        faults or not (last and is_same) or plan.occasion_to_train(last.training_fingerprint)
    )


def _find_version(plan: Plan, cursor: work.Cursor) -> None:
    """What serves if nothing is fitted tonight."""
    # Without an approved version, tonight's fit may have the model that `serve` names.
    with suppress(*([] if plan.block.approved_version else [StudyError])):
        choice = choose_version(plan.candidates(cursor), plan.block.serve, plan.latest_version)
        if served := choice.served:
            key = served.version, served.analysis, served.model
            versions.definition_of(plan.stored(cursor), *key)  # raises if it is damaged
            plan.served_model = key
        is_off = choice.why == "switched_off" and plan.latest_version is not None
        plan.can_serve = served is not None or is_off


def _recall(plan: Plan, cursor: work.Cursor) -> Row:
    last, listed = plan.source_of("data"), plan.source_of("service")
    edits, since_the_list = plan.edits_since(last), plan.edits_since(listed)
    # Scores of another outcome, or under other ids, say nothing of this one.
    has_same_outcome = listed is not None and not (since_the_list.meaning or since_the_list.id)
    if listed and listed.block.id and listed.n_scored and not has_same_outcome:
        log.warning(f"{plan.study}: `id` or `outcome` was edited, so `first_scores` starts afresh.")
    has_same_ids = bool(plan.block.id) and not edits.id
    carried, pulse = earlier.carried(cursor, plan), last and last.pulses.get("at")
    return earlier.limits(plan) | {
        "earlier": carried,
        "is_acted_on": plan.block.is_acted_on or "list_entries" in carried,
        "feed_moved_on": str(pulse.moved_on) if pulse else None,
        "has_same_ids": has_same_ids,
        "has_same_outcome": has_same_outcome,
        "has_same_rows": has_same_outcome and not (edits.rows or edits.outcome),
        "has_new_serve": listed is not None and listed.block.serve != plan.block.serve,
        "as_of": str(plan.clock.local),
        "next_version": plan.next_version,
        # Of a training row that is not known from earlier nights. Without ids, any version may have seen it.
        "unseen_version": plan.next_version
        if has_same_ids and (last or plan.next_version == 1)
        else 1,
        "searches": [name for name, settings in plan.block.chosen.items() if settings.is_search],
    }


def _read(plan: Plan, cursor: work.Cursor) -> Row:
    query = f"from {work.PROBLEMS} where study = {literal(plan.study)} and stops = 'both'"
    if cursor.execute(query).fetchall():
        return {}
    how, plan.extract, is_repeatable = recipe.read(cursor, plan)
    if not is_repeatable:
        plan.input_fingerprint = None
    return plan.extract.model_dump(exclude={"relation"}) | {"recipe": how}
