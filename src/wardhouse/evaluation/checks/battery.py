"""Which checks a model gets."""

from wardhouse.data.cohort import Cohort
from wardhouse.evaluation.checks import calendar, calibration, fairness, fit, patients, ranking
from wardhouse.evaluation.checks.calibration import Groups
from wardhouse.evaluation.checks.verdict import Check
from wardhouse.evaluation.metrics import Tested
from wardhouse.modelling.learner import Fitted

WITHOUT_IDS = (
    "The study has no `id`, so scores cannot be matched with the outcomes that arrive later."
)


def check(
    cohort: Cohort,
    fitted: Fitted,
    tested: dict[str, Tested],
    headline: Tested | None,
    groups: list[Groups],
) -> list[Check]:
    if fitted.model is None:
        return [Check("convergence", "not_applicable", fitted.note or "It could not be fitted.")]
    of_fit = (
        [
            fit.sample_size(cohort, fitted, tested.get("cross_validation")),
            fit.convergence(fitted),
            fit.separation(fitted),
        ]
        if not fitted.is_given
        else []
    )
    if headline is None:
        why = "This candidate was not tested on new patients. Use the selected model."
        return [*of_fit, Check("beats_chance", "not_applicable", why)]
    of_results = [
        *calibration.overall(headline),
        *calibration.in_groups(cohort, headline, groups),
        *fairness.sensitivities(cohort, headline, groups),
        *calendar.trend(cohort),
        *([] if fitted.is_given else calendar.overlap(cohort)),
        *([] if cohort.study.id else [Check("prospective", "not_applicable", WITHOUT_IDS)]),
        *(Check(name, "caution", message) for name, message in fitted.cautions.items()),
    ]
    if latest := tested.get("temporal"):
        of_results.append(calendar.latest_patients(latest, tested["cross_validation"]))
    if fitted.is_given:
        return [
            fit.tested_on_enough(headline),
            ranking.beats_chance(headline),
            *of_results,
            *patients.left_out(cohort, fitted.model, is_given=True),
        ]
    return [
        *of_fit,
        ranking.beats_chance(headline),
        ranking.optimism(tested["apparent"], headline, is_tuned=fitted.is_penalised),
        *of_results,
        *fit.form(cohort, fitted.model, is_penalised=fitted.is_penalised, is_short=fitted.is_short),
        *patients.checks(cohort, fitted.model),
    ]
