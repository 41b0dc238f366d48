from wardhouse.store import publish


def model(dbt, session):
    return publish.publish(session, dbt.ref("audited_marts"))
