from wardhouse.steps import nodes


def model(dbt, session):
    return nodes.fit_studies(
        session,
        studies=dbt.ref("int_passed_studies"),
        cohort=dbt.ref("int_cohort"),
        values=dbt.ref("int_values"),
        summaries=dbt.ref("int_summaries"),
        levels=dbt.ref("int_levels"),
        terms=dbt.ref("int_terms"),
        members=dbt.ref("stg_members"),
        set_terms=dbt.ref("int_set_terms"),
        design=dbt.ref("int_design"),
        correlations=dbt.ref("correlations"),
        first_scores=dbt.ref("int_earlier_scores"),
    )
