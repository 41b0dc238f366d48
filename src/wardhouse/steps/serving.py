"""After the fits: the model in service, each version's record since, and tonight's challengers."""

import json
from dataclasses import asdict

import numpy as np
import pandas as pd

from wardhouse import log
from wardhouse.data.cohort import Cohort
from wardhouse.evaluation import comparison, leaderboard
from wardhouse.evaluation.checks import ranking
from wardhouse.evaluation.checks.verdict import FAILURES, Check, amended, before_service
from wardhouse.evaluation.evaluate import Evaluation
from wardhouse.evaluation.leaderboard import Judged
from wardhouse.evaluation.metrics import Tested
from wardhouse.modelling.learner import Predictions, Row
from wardhouse.modelling.model import Model
from wardhouse.registry import service, stored
from wardhouse.registry.versions import Held
from wardhouse.steps.inputs import Inputs, clean_values
from wardhouse.steps.results import Results

N_RECENT_VERSIONS = 30  # in `prospective_performance`, beside the one in service
UNUSABLE = ("convergence", "beats_chance")  # the checks whose failure bars a model from service
MIN_COVERED = 0.95  # of patients, for an existing score to displace a model of ours by itself
Key = tuple[str, str, int]  # analysis, model and version


def _is_usable(own: Evaluation) -> bool:
    return own.held_out.ranking.interval()[0] > 0.5 and not any(map(own.fails, UNUSABLE))


def best_of_our_own(judged: list[Judged]) -> Judged | None:
    """Of the models fitted here, the one that would be in service without `serve`, or else the best."""

    def merit(own: Judged) -> tuple[bool, bool, bool, float]:
        held_out = own.evaluation.held_out
        return (
            _is_usable(own.evaluation),
            own.is_selected,
            bool(held_out.horizons),
            round(held_out.log_likelihood, 9),
        )

    return max(
        (own for own in judged if not own.evaluation.fitted.is_given), key=merit, default=None
    )


def _candidate(judged: Judged, ours: Judged | None) -> service.Candidate:
    """An existing score's likelihood is put on the scale of our own, by the patients and horizons they share."""
    own, held_out = judged.evaluation, judged.evaluation.held_out
    likelihood = held_out.log_likelihood
    if own.fitted.is_given and ours:
        rival = ours.evaluation.held_out
        a, b = comparison.on_same_patients(held_out, rival)
        gaps = [x.log_likelihood - y.log_likelihood for x, y in comparison.shared_horizons(a, b)]
        is_comparable = gaps and len(a.event) >= MIN_COVERED * len(rival.event)
        likelihood = rival.log_likelihood + float(np.mean(gaps)) if is_comparable else -np.inf
    facts = judged.is_selected, _is_usable(own), bool(held_out.horizons), likelihood
    return service.Candidate(judged.analysis, own.name, *facts)


def records(inputs: Inputs, cohort: Cohort, held: Held | None) -> dict[Key, Tested]:
    """Each version's honest first scores, of patients whose outcome has arrived since."""
    scores = inputs.frame(
        f"""select analysis, model, model_version, patient_id, coalesce(horizon_days, 0) as horizon,
            coalesce(risk, points) as risk, points is not null as is_points
        from {inputs.rows("first_scores")}
        semi join (from {inputs.rows("cohort")} where part in ('train', 'later')) using (patient_id)
        where is_prospective
        qualify dense_rank() over (order by model_version desc) <= {N_RECENT_VERSIONS}
            or model_version = {held.version if held else 0}"""
    )
    found, ids = {}, pd.Index(cohort.patient_id if len(scores) else [])
    for (analysis, model, version), own in scores.groupby(["analysis", "model", "model_version"]):
        risks = own.pivot(index="patient_id", columns="horizon", values="risk")
        predictions = Predictions(
            "prospective",
            ids.get_indexer(risks.index),
            risks.to_numpy(),
            are_points=own["is_points"].any(),
        )
        horizons = tuple(int(day) for day in risks.columns if day)
        found[analysis, model, version] = Tested(predictions, cohort.labelled, horizons)
    return found


def run(
    inputs: Inputs,
    cohort: Cohort,
    judged: list[Judged],
    held: Held | None,
    prospective: dict[Key, Tested],
    results: Results,
) -> Row:
    """Returns the messages that fail the build, if a model has failed in service."""
    version, serve = results.stamps["model_version"], cohort.study.serve
    for (analysis, model, number), record in prospective.items():
        rows = [row | {"model_version": number} for row in record.metrics()]
        results.add([("prospective_performance", rows)], analysis=analysis, model=model)
    candidates = [_candidate(own, best_of_our_own(judged)) for own in judged]
    is_approved = bool(serve and serve.version)
    may_stay = held and (is_approved or _can_fall_back_on(held, version))
    chosen, reason = service.choose(cohort.study, candidates, held if may_stay else None)
    is_earlier = isinstance(chosen, Held) and chosen.version != version
    in_service: Row = {"reason": reason}
    alarm = parting_alarm = None
    for own in judged:
        row = _stored(cohort, own)
        row["is_in_service"] = bool(
            chosen
            and not is_earlier
            and (chosen.analysis, chosen.model) == (own.analysis, row["model"])
        )
        results.add([("stored_models", [row])])
        if row["is_in_service"]:
            in_service |= {key: row[key] for key in ("analysis", "model", "verdict")} | {
                "version": version
            }
            alarm = _alarm(row["model"], version, own.evaluation.checks)
    if held and held.version != version:
        tested = prospective.get((held.analysis, held.model, held.version))
        checks = list(ranking.prospective(cohort, held.headline or 0.5, tested))
        # Without `serve`, last night's model is heard of once more, as it leaves.
        if not (is_earlier or (serve and serve.model)):
            parting_alarm = _alarm(held.model, held.version, checks)
        if is_earlier:
            alarm = _alarm(held.model, held.version, checks)
            verdict = amended(before_service(held.verdict), checks[0]) if checks else held.verdict
            in_service |= held.model_dump(include={"analysis", "model", "version"}) | {
                "verdict": verdict
            }
            _add_earlier(results, cohort, held, verdict, checks, tested)
            _add_challengers(inputs, results, cohort, held, judged)
    if not chosen or (is_earlier and not is_approved):
        (log.warning if chosen else log.info)(f"{cohort.name}: {reason}")
    approval: Row = {"is_approved": is_approved}
    approval |= {"approved_by": serve.approved_by} if serve and serve.version else {}
    results.add([("service", [in_service | approval])])
    results.add([("leaderboard", list(leaderboard.rows(judged, in_service, version)))])
    return {"alarm": alarm, "parting_alarm": parting_alarm}


def _can_fall_back_on(held: Held, version: int) -> bool:
    """Not if it is of the very fit that was just found wanting, or was found so before."""
    return held.version != version and not any(FAILURES[own] in held.verdict for own in UNUSABLE)


def _stored(cohort: Cohort, own: Judged) -> Row:
    model = own.evaluation.fitted.model
    assert model is not None
    return stored.row(cohort.name, cohort.study, own.learner, model) | {
        "analysis": own.analysis,
        "model": own.evaluation.name,
        "is_selected": own.is_selected,
        "verdict": own.evaluation.verdict,
    }


def _alarm(model: str, version: int, checks: list[Check]) -> str | None:
    for check in checks:
        if (check.check_name, check.status) == ("prospective", "failed"):
            return (
                f"version {version} of {model} has failed in service. {check.message} Tonight's "
                "scores were published all the same."
            )
    return None


def _add_earlier(
    results: Results,
    cohort: Cohort,
    held: Held,
    verdict: str,
    checks: list[Check],
    tested: Tested | None,
) -> None:
    """The rows of an earlier version that is in service."""
    row = held.model_dump(include={"definition", "macro_sql"}) | {
        "macro_name": held.macro_sql and f"{cohort.name}.risk_in_service",
        "is_selected": False,
        "is_in_service": True,
        "verdict": verdict,
    }
    about = {"validation": "prospective", "is_headline": False}
    tables = {
        "stored_models": [row],
        "model_checks": [asdict(check) for check in checks],
        "performance": [about | own for own in tested.metrics()] if tested else [],
    }
    results.add(
        tables.items(), analysis=held.analysis, model=held.model, model_version=held.version
    )


def _add_challengers(
    inputs: Inputs, results: Results, cohort: Cohort, held: Held, judged: list[Judged]
) -> None:
    model = stored.load(held.definition)
    if served := _on_unseen(inputs, cohort, model, held.version):
        about = {"served_model": held.model, "served_version": held.version}
        for own in judged:
            tested = own.evaluation.tested
            # Each patient has one held-out risk: from a fold or, if they are later, from the whole fit.
            for validation in (
                name for name in ("cross_validation", "later", "external") if name in tested
            ):
                found = comparison.challenge(tested[validation], served, model.horizons)
                rows = [row | about | {"validation": validation} for row in found]
                results.add(
                    [("challengers", rows)], analysis=own.analysis, model=own.evaluation.name
                )


def _on_unseen(inputs: Inputs, cohort: Cohort, model: Model, version: int) -> Predictions | None:
    """A version's risks for the people with an outcome of whom it never saw a row."""
    if not cohort.study.id:
        return None
    unseen = f"""(
        from {inputs.rows("cohort")} where part in ('train', 'later') and coalesce(first_version > {version}, true)
        and coalesce(person not in (
            select person from {inputs.rows("cohort")} where first_version <= {version} and person is not null
        ), true)
    )"""
    ids = inputs.frame(f"select patient_id from {unseen} order by source_row")["patient_id"]
    clean = clean_values(inputs, unseen, model)
    is_complete = clean[sorted(model.inputs())].notna().all(axis=1) | bool(model.encoder.imputer)
    is_scored = (is_complete & model.refusals(clean).isna()).to_numpy()
    rows = pd.Index(cohort.patient_id).get_indexer(ids[is_scored])
    order = np.argsort(rows)
    return (
        Predictions(
            "unseen",
            rows[order],
            model.predict(clean[is_scored])[order],
            are_points=model.gives_points,
        )
        if len(rows)
        else None
    )


def held_in(plan: Row) -> Held | None:
    return Held(**json.loads(plan["held"])) if plan["held"] else None
