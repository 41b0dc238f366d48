from wardhouse.store import previous

COLUMNS = """
    patient_id varchar, outcome integer, is_eligible boolean, is_scored boolean
"""


def model(dbt, session):
    return previous.rows(session, dbt.ref("int_studies"), "patients", COLUMNS)
