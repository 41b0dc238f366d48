from wardhouse.steps import publish


def model(dbt, session):
    return publish.run(
        session,
        attempts=dbt.ref("int_attempts"),
        cohorts=dbt.ref("int_patients"),
        design_terms=dbt.ref("int_terms"),
        design_sets=dbt.ref("int_design_sets"),
        worklists=dbt.ref("predict"),
        # Each mart that has a model. dbt skips this model if a test of any of them fails.
        patient_values=dbt.ref("int_missing_cells"),
        attrition=dbt.ref("attrition"),
        baseline_characteristics=dbt.ref("baseline_characteristics"),
        calibration_curves=dbt.ref("calibration_curves"),
        coefficients=dbt.ref("coefficients"),
        confusion_counts=dbt.ref("confusion_counts"),
        correlations=dbt.ref("correlations"),
        decision_curves=dbt.ref("decision_curves"),
        drift=dbt.ref("drift"),
        dropped_patients=dbt.ref("dropped_patients"),
        first_scores=dbt.ref("first_scores"),
        fitted_models=dbt.ref("fitted_models"),
        missing_patterns=dbt.ref("missing_patterns"),
        missing_values=dbt.ref("missing_values"),
        patients=dbt.ref("patients"),
        performance=dbt.ref("performance"),
        quality_checks=dbt.ref("quality_checks"),
        rejected_values=dbt.ref("rejected_values"),
        roc_points=dbt.ref("roc_points"),
        scores=dbt.ref("scores"),
        term_changes=dbt.ref("term_changes"),
        terms=dbt.ref("terms"),
    )
