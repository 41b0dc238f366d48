from wardhouse.store import previous

COLUMNS = """
    analysis varchar, model varchar, term varchar, estimate double, is_selected boolean
"""


def model(dbt, session):
    return previous.rows(
        session, dbt.ref("int_studies"), "coefficients", COLUMNS, run="previous_fit_run_id"
    )
