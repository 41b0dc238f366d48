from wardhouse.report import pages


def model(dbt, session):
    return pages.refresh(dbt.ref("published"))
