from wardhouse import environment, log
from wardhouse.report import pages


def model(dbt, session):
    published = dbt.ref("published")
    for problem in pages.refresh(environment.warehouse()):
        log.warning(problem)
    return published.select("study")
