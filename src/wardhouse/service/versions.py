"""Finding in the history the versions that could serve, and seeing that each still scores as it did."""

from contextlib import suppress
from typing import Any

from wardhouse import fingerprints
from wardhouse.errors import StudyError
from wardhouse.service.choice import Candidate
from wardhouse.service.other_patients import predictors_over_others
from wardhouse.spec.edits import Templates
from wardhouse.spec.study import Study
from wardhouse.sql import literal
from wardhouse.store.history import Damage
from wardhouse.store.runs import Standing, Version
from wardhouse.store.tables import StoredTables


def candidate_of(merits: dict[str, Any], block: Study, **facts: Any) -> Candidate:
    """From a row of `merits`, of a fit under that block."""
    known = {key: value for key, value in merits.items() if key in Candidate.__annotations__}
    settings = block.chosen.get(merits["analysis"])
    return Candidate(
        **{"log_likelihood": float("-inf")} | {k: v for k, v in known.items() if v is not None},
        version=merits["model_version"],
        is_of_search=bool(settings and settings.is_search),
        **facts,
    )


def candidates(
    tables: StoredTables, standing: Standing | None, block: Study, templates: Templates
) -> list[Candidate]:
    """Every model of the latest fit, of the version that made the last list, and of the approved one.

    Their objections are to patients who are cleaned as `block` says.
    """
    latest = standing.evaluation.version if standing and standing.evaluation else None
    numbers, serving, named = (
        {block.approved_version, latest},
        None,
        block.serve and block.serve.model,
    )
    with suppress(Damage):  # these are only there to fall back on
        for row in tables.rows(standing.service if standing else None, "service"):
            serving = row["analysis"], row["model"], row["version"]
            numbers.add(row["version"])
    offered = []
    for number in sorted(filter(None, numbers)):
        is_approved = number == block.approved_version
        if not (version := tables.history.version(number)):
            continue
        with suppress(*([] if is_approved else [Damage])):
            merits = tables.rows(version.evaluation, "merits")
            if is_approved and not merits:
                raise StudyError(
                    f"`serve` names version {number}, whose models were pruned or are damaged. "
                    "Choose another version.",
                    check="served_model_is_whole",
                )
            for row in merits:
                was_serving = serving == (row["analysis"], row["model"], number)
                last_used = standing.service if standing and was_serving else version.fit
                is_known = bool(last_used and last_used.code_fingerprint == fingerprints.code())
                # Of an earlier version, only a model that is named can come to score.
                is_known |= (
                    number != latest
                    and not was_serving
                    and named not in (row["model"], row["analysis"])
                )
                objection = _objection(tables, version, row, block, templates, is_known=is_known)
                offered.append(
                    candidate_of(
                        row, version.fit.block, objection=objection, was_serving=was_serving
                    )
                )
    return offered


def definition_of(tables: StoredTables, number: int, analysis: str, model: str) -> str:
    version = tables.history.version(number)
    assert version
    [(definition,)] = tables.cursor.execute(
        f"""select definition from ({tables.typed(version.fit, "stored_models")})
        where analysis = {literal(analysis)} and model = {literal(model)}"""
    ).fetchall()
    return definition


def _objection(
    tables: StoredTables,
    version: Version,
    row: dict[str, Any],
    block: Study,
    templates: Templates,
    *,
    is_known: bool,
) -> str | None:
    """It `is_known` to score as it did if this release has fitted or served it."""
    if version.is_withdrawn:
        return "the run that fitted it was withdrawn. Choose another version."
    fit, edits = version.fit, version.fit.edits_since(block, templates)
    remedy = (
        f"Undo that edit (`runs.settings` of run {fit.run_id} has the block as it was), or "
        "approve a version that is fitted with it."
    )
    if edits.meaning:
        return f"it predicts the `outcome` as it was before an edit. {remedy}"
    is_approved = fit.version == block.approved_version
    unsteady = predictors_over_others(tables.cursor, block) if is_approved else set()
    if is_known and not (edits.predictors or unsteady):
        return None
    from wardhouse.service import stored  # slow to import

    definition = definition_of(tables, row["model_version"], row["analysis"], row["model"])
    if not stored.scores_as_it_did(definition):
        return (
            "this release of Wardhouse does not give the risks that it gave. Go back to the release "
            "that fitted it, or approve a new version."
        )
    inputs = stored.load(definition).inputs()
    if changed := sorted(edits.predictors & inputs):
        names = ", ".join(f"`{name}`" for name in changed)
        return f"the block no longer cleans {names} as it did, so scores would move. {remedy}"
    for name in sorted(unsteady & inputs):
        return (
            f"the `expression` of `{name}` looks at other patients' rows, so scores would move. "
            "Use fixed numbers in it or, if it only looks up a table of codes, join that in a model of "
            "your own. Then approve the version that is fitted."
        )
    return None
