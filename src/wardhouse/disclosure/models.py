"""What may be shown of each model. Parameters are never blurred: where they would tell a count, they are withheld."""

from collections.abc import Iterator

import numpy as np

from wardhouse.disclosure.counts import is_small
from wardhouse.disclosure.effects import WHOLE, Effects
from wardhouse.disclosure.evidence import Evidence, Row
from wardhouse.disclosure.predictors import Predictors
from wardhouse.service import stored
from wardhouse.spec import words
from wardhouse.spec.analysis import RECALIBRATION

FROM_ELSEWHERE = ("as_it_stands", "recalibrated", "recalibrated_in_service")


def validated(evidence: Evidence, predictors: Predictors) -> list[Row]:
    """Each with its headline discrimination, the `stored` model, and:

    - `is_hidden`, if its performance would restate a small count;
    - `has_few`, if it was tested on too few with one of the outcomes to count those at a cut-off;
    - `telling`, the variables and levels whose effects would give one away;
    - `withheld`, why its parameters may not leave, if they may not.
    """
    models = evidence.rows(
        f"""select analysis, model, models.model_version, label, method, models.is_selected, models.verdict,
            threshold, models.note, validation, metric, estimate, ci_lower, ci_upper, headline.n_patients,
            headline.n_events, definition
        from {evidence.of("fitted_models")} as models
        join {evidence.of("performance")} as headline using (analysis, model)
        join {evidence.of("stored_models")} using (analysis, model)
        where is_headline and metric in ('auc', 'concordance')
        order by list_position({list(evidence.settings.possible)}, analysis), not models.is_selected, model"""
    )
    for row in models:
        row["stored"] = stored.load(row.pop("definition"))
        has_few = evidence.is_too_few(row.pop("n_patients"), row.pop("n_events"))
        is_guarded = evidence.limit > 1 and row["method"] not in FROM_ELSEWHERE
        effects = Effects(evidence, predictors, row)
        is_a_table = is_guarded and effects.is_a_table
        # The whole cohort's discrimination tells no count; that of a few held-back patients may.
        row["is_hidden"] = is_a_table or (has_few and row["validation"] == "later")
        row["has_few"] = has_few or is_a_table
        row["telling"] = effects.telling() if is_guarded else {}
        row["withheld"] = next(_reasons(evidence, predictors, row), None) if is_guarded else None
        if row["analysis"] == RECALIBRATION and evidence.limit > 1:
            row["withheld"] = (
                f"its parameters are those of {row['label']}, which had other patients"
            )
        row |= dict.fromkeys(["estimate", "ci_lower", "ci_upper"] * row["is_hidden"])
        if evidence.settings.threshold is None and not predictors.sizes["event"].is_exact:
            row["threshold"] = row["threshold"] and np.nan  # it is the share with the event
    return models


def _reasons(evidence: Evidence, predictors: Predictors, row: Row) -> Iterator[str]:
    """Each ends the sentence `... is withheld, as`."""
    few = f"under {evidence.limit}"
    if not predictors.sizes["event"].is_exact:
        yield f"{few} patients have one of the outcomes, and the model would tell how many"
    for name, levels in row["telling"].items():
        what = "a level of " * (levels != WHOLE) + words.variable(evidence.settings, name)
        others = ", among others," * (len(row["telling"]) > 1)
        yield f"the effect of {what}{others} rests on {few} patients or events, and would tell how many"
    for cause, ends in enumerate(row["stored"].baseline_ends()):
        ending = ("outcome = 1", "has_competing_event")[cause]
        interval = f"len(list_filter({list(map(str, ends))}::double[], lambda day: day < days))"
        counts = evidence.rows(
            f"""select {interval} as k, count(*) as n from {evidence.of("patients")}
            where is_training and {ending} group by k"""
        )
        if is_small(evidence.limit, *(count["n"] for count in counts if count["k"] < len(ends))):
            yield f"one of its baseline rates rests on {few} events, and would tell how many"
        if not (counts or cause):
            yield "its patients were pruned, so it cannot be checked that they give no count away"
