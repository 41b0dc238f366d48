from wardhouse.runtime.nodes import Node
from wardhouse.store import contracts

COLUMNS = "is_refitted boolean, fit_fingerprint varchar, fit_seconds double, version integer"


def model(dbt, session):
    evidence = contracts.stored_by("fit", "evaluation")
    writes = tuple(table.name for table in evidence if table.is_shared)
    return Node("fit", stops="training", columns=COLUMNS, writes=writes).run(
        session,
        studies=dbt.ref("int_training"),
        cohort=dbt.ref("int_cohort"),
        values=dbt.ref("int_values"),
        summaries=dbt.ref("int_summaries"),
        levels=dbt.ref("int_levels"),
        terms=dbt.ref("int_terms"),
        members=dbt.ref("int_members"),
        impossible=dbt.ref("int_impossible_results"),
        set_terms=dbt.ref("int_set_terms"),
        design=dbt.ref("int_design"),
        first_scores=dbt.ref("int_earlier_scores"),
        correlations=dbt.ref("tonight_correlations"),
    )
