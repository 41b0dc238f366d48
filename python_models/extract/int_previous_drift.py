from wardhouse.store import previous

COLUMNS = """
    comparison varchar, variable varchar, statistic varchar, level varchar, n_patients bigint,
    value double, sd double
"""


def model(dbt, session):
    return previous.rows(session, dbt.ref("int_studies"), "drift", COLUMNS)
