"""The step that faces users' nodes: for each study, whether it can have changed and how to read it."""

import json
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import duckdb
import yaml

from wardhouse import environment, fingerprints, log
from wardhouse.errors import StudyError, nearest
from wardhouse.readers import reading
from wardhouse.readers.extract import Source
from wardhouse.spec.study import (
    DAYS_IN,
    MAX_LEVEL_LENGTH,
    MAX_LEVELS,
    MAX_PRODUCTS,
    MAX_TERMS,
    Outcome,
    Study,
)
from wardhouse.spec.variables import rules_of
from wardhouse.steps import work
from wardhouse.store.history import Damage, History, Run, check_name

Row = dict[str, Any]
LIMITS = {
    "levels": MAX_LEVELS,
    "length": MAX_LEVEL_LENGTH,
    "terms": MAX_TERMS,
    "products": MAX_PRODUCTS,
}


def plan(session: duckdb.DuckDBPyConnection, node: Row) -> Row:
    """A row of `int_plans`. It has a `recipe` if the study is to be read."""
    row = {key: node[key] for key in ("study", "run_id", "description", "defined_in")}
    row |= {"is_full_refresh": node["is_full_refresh"], "started_at": datetime.now(UTC).isoformat()}
    row |= {"code_fingerprint": fingerprints.code(), "versions": fingerprints.versions()}
    with work.attempting(session, node["study"], "reading it") as cursor:
        _plan(cursor, node, row)
    return row


def _plan(cursor: duckdb.DuckDBPyConnection, node: Row, row: Row) -> None:
    name = node["study"]
    check_name(name)
    if node["problem"]:
        raise StudyError(node["problem"])
    meta = yaml.load(node["meta"], yaml.CSafeLoader)
    if "study" not in meta:
        hint = nearest("study", map(str, meta)).replace("Did you mean", "Is it misspelt as")
        raise StudyError(f"it is listed in `studies`, but has no `study` block in its meta.{hint}")
    study = Study.parse(meta["study"], "study")
    row["settings"], variables = study.to_json(), rules_of(study)
    row["settings_fingerprint"] = fingerprints.text(row["settings"] + repr(variables))
    row["checks_fingerprint"] = fingerprints.files(environment.suites(name))
    previous, row["previous_files"] = _last_good(name, is_forgiving=node["is_full_refresh"])
    if previous:
        row |= _of_previous(previous, study, is_shrinkage_accepted=node["is_shrinkage_accepted"])

    sources = [Source(cursor, node["relation"], meta, work.SCHEMA, f"extract: {name}")]
    if study.score.extract:
        score_meta = yaml.load(node["score_meta"], yaml.CSafeLoader)
        copy, label = f"extract to score: {name}", study.score.extract
        sources.append(Source(cursor, node["score_relation"], score_meta, work.SCHEMA, copy, label))
    known = [row[f"{kind}_fingerprint"] for kind in ("settings", "checks", "code")]
    inputs = [source.fingerprint() for source in sources]
    key = fingerprints.text(repr([*known, *inputs])) if all(inputs) else None
    if key and previous and key == previous.input_fingerprint and not node["is_full_refresh"]:
        row["input_fingerprint"] = key
        return

    main = sources[0].open()
    readings = [reading.of(study, variables, main)]
    for source in sources[1:]:
        with source.named():
            readings.append(reading.of(study, variables, source.open(main)))
    row["input_fingerprint"] = key if all(own.is_repeatable for own in readings) else None
    row["recipe"] = {
        "study": name,
        "variables": [asdict(rules) | {"column_name": rules.column} for rules in variables],
        "readings": [asdict(own) for own in readings],
        "products": [
            {"parts": [part._asdict() for part in own.parts], "is_candidate": own.is_candidate}
            for settings in study.chosen.values()
            for own in settings.products(study)
        ],
        "searches": [key for key, settings in study.chosen.items() if settings.is_search],
        "needs_non_events": not all(settings.is_timed for settings in study.chosen.values()),
        "days_per_time_unit": DAYS_IN[study.outcome.time_unit],
        "limits": LIMITS,
    }


def _last_good(study: str, *, is_forgiving: bool) -> tuple[Run | None, dict[str, str]]:
    """The run that tonight builds on, and its files, each seen to be as it was written."""
    history, run, files = History(environment.warehouse()).of(study), None, {}

    def forgive(damage: Damage) -> None:
        if not is_forgiving:
            raise damage
        log.warning(f"{study}: {damage.cause}, so this run does without it.")

    try:
        run = history.last_good()
    except Damage as damage:
        forgive(damage)
    sources = history.tables_of(run) if run else {}
    for source in set(sources.values()):
        try:
            history.strays += history.unlisted(source)
        except Damage as damage:
            forgive(damage)
            sources = {table: own for table, own in sources.items() if own != source}
    for table, source in sources.items():
        try:
            if file := history.file(source, table):
                files[table] = str(file)
        except Damage as damage:
            forgive(damage)
    for stray in history.strays:
        path = stray.relative_to(history.warehouse)
        log.warning(
            f"{study}: {path} is no part of the history, and is ignored. Move it elsewhere."
        )
    return run, files


def _of_previous(previous: Run, study: Study, *, is_shrinkage_accepted: bool) -> Row:
    now, then = json.loads(study.to_json()), json.loads(previous.settings or "{}")
    for settings in now, then:
        # Parsed again, since a key that is new in this release must not count as an edit.
        settings["outcome"] = Outcome.model_validate(settings["outcome"] | {"label": None})
    row: Row = {
        "previous": previous.model_dump(mode="json", exclude={"settings"}),
        # Scores of another outcome, or under other ids, say nothing of this one.
        "has_same_outcome": all(now.get(key) == then.get(key) for key in ("id", "outcome")),
    }
    if not is_shrinkage_accepted:
        row["previous_n_rows"] = previous.n_rows
        row["previous_n_eligible"] = previous.n_eligible if now["where"] == then["where"] else None
    return row
