from wardhouse.runtime.nodes import Node

WRITES = ("prospective_performance", "prospective_checks", "monitoring", "intervention_effects")


def model(dbt, session):
    # A fault of training leaves the version in service to be watched.
    node = Node("watch", stops="training", line="scoring", columns="", writes=WRITES)
    return node.run(
        session,
        studies=dbt.ref("int_watched").filter("has_record"),
        first_scores=dbt.ref("int_earlier_scores"),
        entries=dbt.ref("int_earlier_entries"),
        groups=dbt.ref("int_groups"),
        cohort=dbt.ref("int_cohort"),
    )
