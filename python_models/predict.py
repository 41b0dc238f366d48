from wardhouse.steps import nodes


def model(dbt, session):
    return nodes.score_studies(
        session,
        studies=dbt.ref("int_passed_studies"),
        to_score=dbt.ref("int_rows_to_score"),
        rows=dbt.ref("stg_rows"),
        values=dbt.ref("int_values"),
        members=dbt.ref("stg_members"),
        issues=dbt.ref("int_issues"),
        fit=dbt.ref("fit"),
    )
