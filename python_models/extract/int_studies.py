from wardhouse.extracts import studies


def model(dbt, session):
    return studies.stage(session, dbt.ref("stg_studies"), dbt.this)
