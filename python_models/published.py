from wardhouse.sql import typed_rows
from wardhouse.steps import publish
from wardhouse.store import contracts


def model(dbt, session):
    problems = publish.run(
        session,
        attempts=dbt.ref("int_attempts"),
        cohorts=dbt.ref("int_patients"),
        design_terms=dbt.ref("int_terms"),
        design_sets=dbt.ref("int_design_sets"),
        scored=dbt.ref("predict"),
        # Each mart that has a model. dbt skips this model if a test of any of them fails.
        patient_values=dbt.ref("int_missing_cells"),
        attrition=dbt.ref("tonight_attrition"),
        baseline_characteristics=dbt.ref("tonight_baseline_characteristics"),
        calibration_curves=dbt.ref("tonight_calibration_curves"),
        coefficients=dbt.ref("tonight_coefficients"),
        confusion_counts=dbt.ref("tonight_confusion_counts"),
        correlations=dbt.ref("tonight_correlations"),
        decision_curves=dbt.ref("tonight_decision_curves"),
        drift=dbt.ref("tonight_drift"),
        dropped_patients=dbt.ref("tonight_dropped_patients"),
        first_scores=dbt.ref("tonight_first_scores"),
        fitted_models=dbt.ref("tonight_fitted_models"),
        list_entries=dbt.ref("tonight_list_entries"),
        list_rows=dbt.ref("tonight_worklists")
        .select(contracts.tables()["list_rows"].names)
        .order("patient_id"),
        missing_patterns=dbt.ref("tonight_missing_patterns"),
        missing_values=dbt.ref("tonight_missing_values"),
        monitoring=dbt.ref("tonight_monitoring"),
        patients=dbt.ref("tonight_patients"),
        performance=dbt.ref("tonight_performance"),
        quality_checks=dbt.ref("tonight_quality_checks"),
        rejected_values=dbt.ref("tonight_rejected_values"),
        roc_points=dbt.ref("tonight_roc_points"),
        scores=dbt.ref("tonight_scores"),
        term_changes=dbt.ref("tonight_term_changes"),
        terms=dbt.ref("tonight_terms"),
        worklists=dbt.ref("tonight_worklists"),
    )
    return session.sql(typed_rows(problems, "study varchar, problem varchar"))
