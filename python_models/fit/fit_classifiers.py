from wardhouse.modelling import runner


def model(dbt, session):
    return runner.run(
        "classifiers",
        session,
        studies=dbt.ref("int_passed_studies"),
        cohort=dbt.ref("int_cohort"),
        values=dbt.ref("int_values"),
        levels=dbt.ref("int_levels"),
        terms=dbt.ref("int_terms"),
        first_scores=dbt.ref("int_previous_scores"),
    )
