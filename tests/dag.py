"""The project's real models, run in this process without dbt, which takes seconds to start.

It renders them with the real macros and the few of dbt's functions that they use. The tests in
builds/ run dbt itself.
"""

import atexit
import json
import os
import re
import runpy
import shutil
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from types import SimpleNamespace
from unittest.mock import patch
from uuid import uuid4

import duckdb
import jinja2
import yaml

from wardhouse import environment
from wardhouse.clock import Clock
from wardhouse.gate.suites import Gate
from wardhouse.runtime import per_study, sql_functions, work
from wardhouse.sql import literal, typed_rows
from wardhouse.store import contracts

ROOT = Path(__file__).parent.parent
MODELS = {p.stem: p for p in [*ROOT.glob("models/**/*.sql"), *ROOT.glob("python_models/*.py")]}
DBT_TESTS = list(ROOT.glob("tests/dbt/*.sql"))
MACROS = ["cleaning", "per_study", "quoting", "statistics"]
LISTED = """study varchar, run_id varchar, description varchar, defined_in varchar, relation varchar,
    meta varchar, score_relation varchar, score_meta varchar, lineage varchar[], problem varchar,
    is_shrinkage_accepted boolean, is_change_accepted boolean, is_acceptance_standing boolean,
    is_full_refresh boolean, build_started_at timestamp, node_checksum varchar, dictionaries varchar"""
JINJA = jinja2.Environment(extensions=["jinja2.ext.do"])


class Returned(Exception):
    """dbt's `return`."""


class Relation(str):
    schema = "main"

    @property
    def identifier(self):
        return str(self)


@cache
def template(*paths):
    return JINJA.from_string("".join(path.read_text() for path in paths))


@cache
def python_model(name):
    return runpy.run_path(MODELS[name])


def macros_for(context, files=MACROS):
    """`wardhouse.…`, as models and other macros call it."""

    def give_back(value):
        raise Returned(value)

    def returning(macro):
        def call(*arguments, **named):
            try:
                return macro(*arguments, **named)
            except Returned as returned:
                return returned.args[0]

        return call

    package = SimpleNamespace()
    source = template(*(ROOT / f"macros/{name}.sql" for name in files))
    module = source.make_module(context | {"wardhouse": package, "return": give_back})
    vars(package).update({k: returning(v) for k, v in vars(module).items() if callable(v)})
    return package


class Dag:
    """One build. `studies` maps each name to its node's meta, whose `extract` has a `path`."""

    def __init__(
        self,
        studies,
        warehouse,
        connection=None,
        *,
        has_gate=True,
        score_metas=None,
        as_of=None,
        time_zone=None,
        **flags,
    ):
        now = datetime.now(UTC)
        self.state = environment.Build(clock=Clock.parse(as_of, time_zone, now))
        self.connection, self.run_id = connection or new_database(), str(uuid4())
        self.warehouse = Path(warehouse)
        self.warehouse.mkdir(parents=True, exist_ok=True)
        listed = [
            {
                "study": name,
                "run_id": self.run_id,
                "defined_in": f"{name}.yml",
                "meta": yaml.dump(meta, sort_keys=False),
                "score_meta": yaml.dump((score_metas or {}).get(name)),
                "dictionaries": "{}",
                "is_full_refresh": False,
                "build_started_at": str(now),
            }
            | flags
            for name, meta in studies.items()
        ]
        self.built = set()
        self._create("stg_studies", typed_rows(listed, LISTED))
        if not has_gate:
            self._create("int_gate", typed_rows([], python_model("int_gate")["COLUMNS"]))
            self.connection.execute(f"create schema if not exists {work.SCHEMA}")
            for name in ("feed_measures", "feed_baselines"):
                self._create(f"{work.SCHEMA}.{name}", contracts.tables()[name].no_rows)
        self.context = {
            "execute": True,
            "invocation_id": self.run_id,
            "run_started_at": now,
            "ref": Relation,
            "config": lambda **_: "",
            "load_cached_relation": bool,
            "run_query": lambda query: self.connection.execute(query).fetchall(),
            "fromjson": json.loads,
            "model": {},
            "modules": {"re": re},
        }
        self.context["wardhouse"] = macros_for(self.context)

    def _create(self, name, query):
        self.connection.execute(f"create or replace table {name} as {query}")
        self.built.add(name)

    def build(self, *names):
        """These models, after all that they refer to."""
        with (
            patch.dict(os.environ, WARDHOUSE_DIR=str(self.warehouse)),
            patch.object(environment, "build", self.state),
            # inputs/test_gate.py holds this route equal to Great Expectations, which takes a second.
            patch.object(Gate, "is_quick", True),
        ):
            for name in names:
                self._build(name)
        return self

    def _build(self, name):
        if name in self.built:
            return
        path, source = MODELS[name], MODELS[name].read_text()
        refs = re.findall(r"""\bref\(['"](\w+)['"]\)""", source)
        for ref in refs:
            self._build(ref)
        for test in DBT_TESTS if name == "published" else []:
            assert not self.connection.sql(template(test).render(self.context)).fetchall(), test
        if path.suffix == ".py":
            with self.connection.cursor() as session:
                dbt = SimpleNamespace(ref=lambda ref: session.sql(f"select * from {ref}"))
                self._create(name, python_model(name)["model"](dbt, session).sql_query())
            return
        mart = contracts.marts().get(name.removeprefix(contracts.TONIGHT))
        self.context["model"]["columns"] = dict(enumerate(mart.columns if mart else ()))
        sql = template(path).render(self.context | {"this": Relation(name)})
        if "materialized='per_study'" in source:
            request = {"schema": "main", "name": name, "sql": sql}
            stops = "training" if "int_training" in refs else "both"
            marker = self.context["wardhouse"].study_marker()
            per_study.run(self.connection, name, marker=marker, stops=stops, **request)
            self.built.add(name)
        else:
            self._create(name, sql)

    def frame(self, query):
        return self.connection.sql(query).df()

    @property
    def problems(self):
        return dict(
            self.connection.sql(
                f"select study, first(message order by rowid) from {work.PROBLEMS} group by 1"
            ).fetchall()
        )


@cache
def _text_macros():
    """A file that has them. Making them takes five times as long as opening a database."""
    folder = mkdtemp()
    atexit.register(shutil.rmtree, folder)
    file = literal(f"{folder}/wardhouse_text.duckdb")
    script = (ROOT / "src/wardhouse/readers/text.sql").read_text(encoding="utf-8")
    with duckdb.connect() as connection:
        connection.execute(f"attach {file}")
        connection.execute(script.replace("create schema if not exists wardhouse_text;", ""))
    return file


def new_database(path=":memory:"):
    """Here `wardhouse_text` is an attached file, where in a build it is a schema."""
    connection = duckdb.connect(path)
    connection.execute(f"attach {_text_macros()} (read_only)")
    sql_functions.register(connection)
    return connection
