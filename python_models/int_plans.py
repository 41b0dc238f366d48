from wardhouse.steps import nodes


def model(dbt, session):
    return nodes.plan_studies(session, dbt.ref("stg_studies"))
