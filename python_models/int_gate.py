from wardhouse.steps import gate


def model(dbt, session):
    return gate.run(
        session,
        studies=dbt.ref("int_study_measures"),
        variables=dbt.ref("int_variable_measures"),
        plans=dbt.ref("int_studies"),
        first_scores=dbt.ref("int_earlier_scores"),
        cohort=dbt.ref("int_cohort"),
        values=dbt.ref("int_values"),
        rules=dbt.ref("int_variables"),
        members=dbt.ref("stg_members"),
    )
