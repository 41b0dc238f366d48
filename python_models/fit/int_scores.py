from wardhouse.scoring import scores


def model(dbt, session):
    return scores.run(
        session,
        studies=dbt.ref("int_passed_studies"),
        cohort=dbt.ref("int_cohort"),
        values=dbt.ref("int_values"),
        models=dbt.ref("stored_models"),
    )
