"""The public macros, rendered and run as a user's model would be, but without dbt."""

import json
import re
from functools import cache
from types import SimpleNamespace

from dag import JINJA, macros_for, new_database

FILES = [
    "quoting",
    "text",
    "readmissions",
    "stay_times",
    "look_back",
    "look_back_checks",
    "look_back_features",
    "look_back_survey",
    "look_back_times",
    "look_back_units",
    "look_forward",
    "moments",
    "comorbidities",
    "lace",
]


class BadCall(Exception):
    """dbt's compilation error."""


def _raise(message):
    raise BadCall(message)


@cache
def macros(time_zone=None):
    exceptions = SimpleNamespace(raise_compiler_error=_raise)
    context = {
        "modules": {"re": re},
        "exceptions": exceptions,
        "execute": False,
        "tojson": json.dumps,
        "var": {"time_zone": time_zone}.get,
    }
    return macros_for(context, FILES)


def rendered(template, time_zone=None, as_of="2026-01-01", **context):
    macros(time_zone).as_of = lambda: f"(timestamp '{as_of}')"
    tables = {"ref": lambda name: name, "source": lambda _, name: name}
    return JINJA.from_string(template).render(wardhouse=macros(time_zone), **tables, **context)


def database(**queries):
    """With a table for each query."""
    connection = new_database()
    for name, query in queries.items():
        connection.execute(f"create table {name} as {query}")
    return connection
