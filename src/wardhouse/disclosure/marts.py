"""The marts that a page may query, each with the columns and rows that hold no small count.

A mart that is not named here cannot be reached. In these queries, `this` is the study's rows of the mart.
`secrets` has a row for each model, and `blurred` the horizons at which the events may not be counted.
"""

from wardhouse.disclosure.evidence import Evidence

OF_OTHER_VARIABLES = """this join secrets using (model)
    where not list_has_any(telling, string_split(variable, ':') || [variable, variable || '[' || level || ']'])"""
HAS_ENOUGH = "too_few(n_patients, n_events) is not true"
MEASURES = "('sensitivity', 'specificity', 'ppv', 'npv', 'accuracy')"
FIGURES = "if(is_withheld, null, columns(['estimate', 'ci_lower', 'ci_upper']))"

QUERIES = {
    "performance": f"""
        select model, validation, metric, horizon_days, is_headline, note, is_withheld, {FIGURES}
        from (
            select *,
                is_hidden or horizon_days in (from blurred) is true
                or (metric in {MEASURES} and has_small_cell)
                -- The whole cohort's discrimination tells no count. With few events, a Brier score is their share.
                or (not ({HAS_ENOUGH}) and (n_patients < n_fitted or metric = 'brier')) as is_withheld
            from this join secrets using (model)
        )""",
    "leaderboard": f"""
        select analysis, model, model_version, rank, metric, verdict, selection_allowance > 0 as is_lowered,
            is_withheld, {FIGURES},
            if(bool_or(is_withheld and rank = 1) over () or is_withheld, null, columns('^difference'))
        from (select *, is_hidden as is_withheld from this join secrets using (model))""",
    "model_comparisons": f"""
        select model_a, model_b, metric, better_model, is_withheld,
            if(is_withheld, null, columns(['difference', 'ci_lower', 'ci_upper']))
        from (
            select *, not ({HAS_ENOUGH}) or list_has_any(
                [model_a, model_b], (select list(model) from secrets where is_hidden)
            ) is true as is_withheld
            from this where is_headline and ci_lower is not null and n_patients is not null
        )""",
    "performance_history": f"""
        select analysis, model, run_at, metric, estimate, ci_lower, ci_upper from this
        where is_headline and metric in ('auc', 'concordance') and estimate is not null and {HAS_ENOUGH}
            and model not in (select model from secrets where is_hidden)""",
    "challengers": f"select analysis, model, metric, is_better from this where {HAS_ENOUGH}",
    "service_history": "from this",
    "drift": "select variable from this where is_shifted",
    "coefficients": f"""
        select this.* exclude (estimate, std_error) from {OF_OTHER_VARIABLES} and variable is not null
            and not list_contains(telling, regexp_replace(term, ' measured$', ''))""",
    "conditional_ratios": f"select this.* from {OF_OTHER_VARIABLES}",
    "term_tests": "select model, variable, test, p_value from this where test = 'nonlinear'",
    "factor_weights": """
        select model, cause, term, variable, weight_per_range, rank from this join secrets using (model)
        where not list_has_any(telling, [variable, term])""",
    "effect_curves": f"""
        select this.* replace (round(risk, 5) as risk) from {OF_OTHER_VARIABLES}
            and horizon_days in (from blurred) is not true""",
    # With the threshold of the frequency filter, the name of a small level that passed it would tell its size.
    "terms": """
        select variable, reference_level, term, position, label, unit,
            if(too_few(n_patients, 0) and variable in (from masked), 'a rare level', level) as level
        from this where is_kept""",
    # In steps, since an exact correlation of two flags gives the number who have both.
    "correlations": "select term_a, term_b, (floor(correlation * 5) + 0.5) / 5 as correlation from this",
    "population_differences": "from this where variable not in (from masked)",
    "pooled_sites": "select this.* from this join secrets using (model) where not (is_hidden or has_few)",
    "predictor_path": "from this where not (select bool_or(has_few) from secrets)",
    "score_cards": "select this.* from this join secrets using (model) where not has_no_parameters",
    "score_risks": """
        select model, points, horizon_days, risk from this join secrets using (model) where not has_no_parameters""",
    "selected_variables": "select model, variable, is_kept from this",
    "variable_importance": "select model, variable, rank from this",
    "search_models": "select columns(lambda name: name not like '%deviance%' and name not like 'global%') from this",
    "search_criteria": "from this where not (select bool_or(has_few) from secrets)",
    "search_steps": "select model, step, phase, term, rule, p_value, rival_term from this",
    "term_stability": "from this",
    "residual_curves": "select residual, span, point, round(risk, 3) as risk, round(smoothed, 3) as smoothed from this",
    "goodness_of_fit": "select test, p_value, is_verdict from this",
    "hazard_tests": "select test, p_value from this",
    "predictions": "select max(fold) as n_folds from this where validation = 'cross_validation'",
}


def query(evidence: Evidence, mart: str) -> str:
    return f"with this as {evidence.of(mart)} {QUERIES[mart]}"
