from wardhouse.runtime.nodes import Node

COLUMNS = """
    analysis varchar, model varchar, version integer, verdict varchar, is_selected boolean,
    is_in_service boolean, does_score boolean, alarm varchar, doubted_horizons integer[]
"""


def model(dbt, session):
    node = Node("serve", stops="scoring", columns=COLUMNS, writes=("service",))
    return node.run(session, studies=dbt.ref("int_serving"))
