"""Which model makes tonight's list, and what its record says of it."""

from wardhouse import log
from wardhouse.evaluation.checks.verdict import amended
from wardhouse.runtime.nodes import Inputs, Output, Row, stamped
from wardhouse.service import versions
from wardhouse.service.choice import Candidate, choose_version
from wardhouse.spec.study import Study
from wardhouse.sql import rows_of


def run(inputs: Inputs) -> Output:
    plan, serve, night = inputs.plan, inputs.study.serve, inputs.row("studies") or {}
    latest = night["judged_version"] or plan.latest_version
    if night["has_tonights_patients"]:
        merits = f"from {inputs.written('merits')} where {bool(night['judged_version'])}"
        candidates = plan.candidates(inputs.cursor, rows_of(inputs.cursor, merits))
    else:  # the last list's patients were cleaned by its own block
        listed = plan.source_of("service")
        assert listed
        block = listed.block.model_copy(update={"serve": serve})
        candidates = versions.candidates(
            plan.stored(inputs.cursor), plan.standing, block, listed.templates
        )
    choice = choose_version(candidates, serve, latest)
    if choice.why in ("stays", "none_usable"):
        (log.warning if choice.served or choice.held_back else log.info)(
            f"{inputs.name}: {choice.reason}"
        )

    checks = rows_of(inputs.cursor, f"from {inputs.written('prospective_checks')}")
    by_model = {(row["analysis"], row["model"], row["model_version"]): row for row in checks}
    service: Row = {"reason": choice.reason, "is_approved": choice.why == "approved"}
    service["approved_by"] = serve.approved_by if serve and serve.version else None
    if serve:
        service |= {f"flag_{rule}": value for rule, value in serve.flag or ()}
        service["control_share"] = serve.control_share
    service["is_silent"] = bool(serve and serve.silent)
    rows = []
    for model in candidates:
        check = by_model.get((model.analysis, model.model, model.version), {})
        row = {"analysis": model.analysis, "model": model.model, "version": model.version}
        row["verdict"] = amended(model.verdict, model.failures, check.get("status"))
        is_in_service = model is choice.served
        service |= row if is_in_service else {}
        row["doubted_horizons"] = list(model.doubted_horizons)
        # The latest fit's other models score too, for comparison, unless a fault may have misled them.
        is_compared = model.version == latest and night["is_sound"] and not model.objection
        # Without `serve`, the last list's model is heard of once more, as it leaves.
        is_leaving = model.was_serving and serve is not False and not (serve and serve.model)
        rows.append(
            row
            | {"is_selected": model.is_selected and model.version == latest}
            | {"is_in_service": is_in_service, "does_score": is_in_service or is_compared}
            | {"alarm": _alarm(inputs.study, model, check) if is_in_service or is_leaving else None}
        )
    # A study with no model at all still has a row.
    return Output(rows or [{"is_in_service": False}], stamped([("service", [service])]))


def _alarm(study: Study, model: Candidate, check: Row) -> str | None:
    if check.get("status") != "failed":
        return None
    sentences = [
        f"version {model.version} of {model.model} has failed in service.",
        check["message"],
    ]
    if not (study.outcome.treated or (study.serve and study.serve.control_share)):
        sentences.append("If the ward acts on the list, that may be why: set `outcome.treated`.")
    return " ".join([*sentences, "Tonight's scores were published all the same."])
