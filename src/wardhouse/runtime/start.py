"""What is settled as a build starts, before any model runs: its clock, and where it publishes."""

from contextlib import suppress
from datetime import datetime

import yaml

from wardhouse import environment, log
from wardhouse.clock import Clock
from wardhouse.errors import StudyError
from wardhouse.runtime import work
from wardhouse.spec.study import Study
from wardhouse.store import build_database, marts, owner
from wardhouse.store.folder import claim
from wardhouse.store.history import Damage, StudyHistory, is_storable


def clock_of(as_of: str | None, time_zone: str | None, now: str) -> Clock:
    return Clock.parse(as_of, time_zone, datetime.fromisoformat(now))


def start(
    cursor: work.Cursor,
    *,
    run_id: str | None,  # None unless it is to publish
    target: str,
    all_targets: list[str],
    clock: Clock,
    metas: dict[str, str],  # of the studies that it will publish, as YAML
    rebuilt: list[str],
    lasting: list[str],
) -> None:
    warehouse, environment.build = environment.warehouse(), environment.Build()
    output = owner.folder_for(warehouse, target, all_targets)
    for study in filter(is_storable, metas):
        refuse_going_back(StudyHistory(output, study), clock)
    claim(output)
    if output != warehouse:
        its_owner = owner.owner_of(warehouse)
        log.info(
            f"{warehouse} belongs to the target {its_owner}, so {target} publishes to {output}"
        )
    environment.build = environment.Build(target, output, clock)
    build_database.note_relations(cursor, rebuilt, lasting)
    if run_id and metas:
        marts.start_draft(output, dict.fromkeys(metas, run_id))
    for study, meta in metas.items():
        try:
            Study.of(yaml.load(meta, yaml.CSafeLoader))
        except (
            StudyError
        ) as error:  # `int_plans` stops it, perhaps after hours of the user's models
            work.announce(study, str(error))


def refuse_going_back(history: StudyHistory, clock: Clock) -> None:
    """An earlier night's list would replace a later one's, and its scores would enter the record as new."""
    last = None
    with suppress(Damage):  # which stops only its own study
        last = history.last_good()
    if last and last.clock and clock.instant < last.clock.instant:
        raise StudyError(
            f"This build is for {clock}, but {history.study} was last published for {last.clock}. A "
            "study's clock never goes back. Correct `as_of`, replay that night on another target, or "
            "`wardhouse withdraw` the later runs."
        )
