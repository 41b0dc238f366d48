"""The step that faces users' nodes: for each study, whether it can have changed and how to read it."""

from contextlib import nullcontext, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import duckdb
import yaml

from wardhouse import environment, fingerprints
from wardhouse.errors import StudyError, nearest
from wardhouse.readers import load, reading
from wardhouse.readers.extract import Source
from wardhouse.spec.study import (
    DAYS_IN,
    MAX_LEVEL_LENGTH,
    MAX_LEVELS,
    MAX_PRODUCTS,
    MAX_SET_TERMS,
    MAX_TERMS,
    Study,
)
from wardhouse.spec.variables import rules_of
from wardhouse.steps import earlier, undated, work
from wardhouse.store.history import Damage, History, Run, StudyHistory, check_name

Row = dict[str, Any]
LIMITS = {
    "levels": MAX_LEVELS,
    "length": MAX_LEVEL_LENGTH,
    "terms": MAX_TERMS,
    "products": MAX_PRODUCTS,
    "set_terms": MAX_SET_TERMS,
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
    row["settings_fingerprint"] = fingerprints.text(
        row["settings"] + repr(variables) + _of_files(study)
    )
    row["checks_fingerprint"] = fingerprints.files(environment.suites(name))
    history = History(environment.output()).of(name)
    previous, row["previous_files"] = earlier.last_good(
        history, is_forgiving=node["is_full_refresh"]
    )
    with suppress(Damage) if node["is_full_refresh"] else nullcontext():
        row["withdrawn"] = sorted(history.withdrawn)
    if row.get("withdrawn"):  # what rested on their scores is worked out again
        row["settings_fingerprint"] = fingerprints.text(
            f"{row['settings_fingerprint']} {row['withdrawn']}"
        )
    if previous:
        row["previous"] = previous.model_dump(mode="json", exclude={"settings"})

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

    from wardhouse.registry import versions  # slow to import

    row |= _of_history(history, previous, study, node)
    if held := versions.held(cursor, history, study, row["previous_files"].get("service")):
        row["held"] = held.model_dump()
    main = sources[0].open()
    loaded = load.Loaded.of(cursor, main.relation)
    row |= {"ends_in_line_break": loaded.ends_in_line_break, "n_passed_over": loaded.n_passed_over}
    if main.find("return_outcome") and (flag := main.find("is_invalid")):  # from `readmissions`
        [row["n_invalid_stays"]] = main.one("count(*)", f"{flag.raw} = 'true'")
    row |= undated.of_models(cursor, node["lineage"])
    readings = [reading.of(study, variables, main)]
    for source in sources[1:]:
        with source.named():
            readings.append(reading.of(study, variables, source.open(main)))
    row["input_fingerprint"] = key if all(own.is_repeatable for own in readings) else None
    products = [own for settings in study.chosen.values() for own in settings.products(study)]
    parts = [part for own in products for part in own.parts]
    row["recipe"] = {
        "study": name,
        "variables": [asdict(rules) | {"column_name": rules.column} for rules in variables],
        "readings": [asdict(own) for own in readings],
        "products": [
            {"parts": [part._asdict() for part in own.parts], "is_candidate": own.is_candidate}
            for own in products
        ],
        "splines": sorted({(part.variable, part.n_knots) for part in parts if part.n_knots}),
        "has_sets": bool(study.sets),
        "searches": [key for key, settings in study.chosen.items() if settings.is_search],
        "needs_non_events": not all(settings.is_timed(study) for settings in study.chosen.values()),
        "days_per_time_unit": DAYS_IN[study.outcome.time_unit],
        "limits": LIMITS,
    }


def _of_files(study: Study) -> str:
    """A fingerprint of those that its analyses read. One that is absent is reported when it is needed."""
    paths = (environment.project() / name for own in study.chosen.values() for name in own.files())
    return "".join(fingerprints.checksum(path) for path in paths if path.is_file())


def _of_history(history: StudyHistory, previous: Run | None, study: Study, node: Row) -> Row:
    if node["is_change_accepted"] and node["is_acceptance_standing"]:
        raise StudyError(
            "`accept_change` in dbt_project.yml would switch off the checks against earlier nights "
            f"for good. Remove it, and build once with --vars '{{accept_change: [{history.study}]}}'."
        )
    row: Row = {
        "next_version": history.next_version(),
        "is_change_accepted": bool(node["is_change_accepted"]),
        "is_shrinkage_accepted": bool(node["is_shrinkage_accepted"]),
    }
    with suppress(Damage):
        withdrawn = {history.run(run_id).data_fingerprint for run_id in history.withdrawn}
        row["withdrawn_data"] = list(withdrawn - {previous.data_fingerprint if previous else None})
    if previous:
        row |= earlier.since(previous, study)
        if not (row["is_change_accepted"] or row["is_shrinkage_accepted"]):
            row |= earlier.peaks(history, study)
        if history.run(previous.data_run_id or previous.run_id).format == 1:
            row["format_1_runs"] = earlier.format_1_runs(history)
    return row
