from wardhouse.store import previous

COLUMNS = """
    analysis varchar, model varchar, patient_id varchar, horizon_days integer, risk double,
    scored_at timestamp
"""


def model(dbt, session):
    # Scores of another outcome, or under other ids, say nothing of this one.
    studies = dbt.ref("int_studies").filter("has_same_outcome")
    return previous.rows(session, studies, "first_scores", COLUMNS)
