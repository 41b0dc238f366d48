"""Lets sqlfluff render `wardhouse.macro(...)` from the real macros, without starting dbt."""

from pathlib import Path

import jinja2

_ENVIRONMENT = jinja2.Environment(extensions=["jinja2.ext.do"])
_FOLDER = Path(__file__).parents[2] / "macros"
_SOURCE = "".join((_FOLDER / name).read_text() for name in ("marts.sql", "statistics.sql"))


def __getattr__(name):
    return getattr(_MACROS, name)


class _Self:
    def __getattr__(self, name):
        return __getattr__(name)


_MACROS = _ENVIRONMENT.from_string(_SOURCE, {"wardhouse": _Self(), "execute": False}).module


# These return values through dbt, or live beside a materialization, which Jinja cannot parse.
def study_names():
    return []


study_nodes = mart_nodes = mart_names = study_names


def sql_text(text):
    return f"'{text}'"


def staged_rows(beside):
    return "staged_rows"


def is_in_slice():
    return "source_row > 0"
