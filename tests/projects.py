"""Throwaway dbt projects, built by the real commands."""

import copy
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import commands
import duckdb
import numpy as np
import pandas as pd
import yaml
from scipy.special import expit

from wardhouse.cli import main
from wardhouse.store.marts import open_marts

ROOT = Path(__file__).parent.parent
# Ids of this form often share DuckDB's own hash, as do those of (3, 0) and (8, 5).
LONG_ID = "ENC%05d-%07d"


@dataclass
class Built:
    code: int
    output: str

    def message_for(self, study):
        """The one message that the build ended with for this study."""
        [line] = [
            x.strip()
            for x in self.output.splitlines()
            if f"Nothing was published for {study} (" in x
        ]
        return line


class Project:
    def __init__(self, folder, **environment):
        self.folder, self.environment = Path(folder), environment
        self.warehouse = self.folder / environment.get("WARDHOUSE_DIR", "warehouse")
        self.studies = []

    @classmethod
    def new(cls, folder, **environment):
        assert main(["init", str(folder)]) == 0
        return cls(folder, **environment)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        elif isinstance(content, dict):
            content = yaml.dump(content, sort_keys=False, allow_unicode=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def seed(self, name, data, study=None, **meta):
        self.write(f"seeds/{name}.csv", data)
        self.declare("seeds", name, study, **meta)

    def model(self, name, sql, study):
        self.write(f"models/{name}.sql", sql)
        self.declare("models", name, study)

    def declare(self, kind, name, study, **meta):
        meta |= {"study": study} if study else {}
        self.write(f"{kind}/{name}.yml", {kind: [{"name": name, "config": {"meta": meta}}]})
        self.studies += [name] * (study is not None and name not in self.studies)

    def source(self, name, study, **extract):
        meta = {"plugin": "wardhouse", "extract": extract} | ({"study": study} if study else {})
        tables = [{"name": name, "config": {"meta": meta}}]
        self.write(f"models/{name}.yml", {"sources": [{"name": "files", "tables": tables}]})
        self.studies += [f"files.{name}"] * (study is not None)

    def run(self, *command):
        clean = {k: v for k, v in os.environ.items() if not k.startswith(("WARDHOUSE_", "DBT_"))}
        ours = {"DBT_USE_COLORS": "false", "WARDHOUSE_JOBS": "1"}
        return Built(*commands.run(command, self.folder, clean | ours | self.environment))

    def build(self, *flags, **variables):
        return self.run(
            "dbt", "build", "--vars", yaml.dump({"studies": self.studies} | variables), *flags
        )

    def copy(self, folder):
        shutil.copytree(self.folder, folder, symlinks=True, dirs_exist_ok=True)
        other = copy.copy(self)
        vars(other).update(
            {k: v.copy() for k, v in vars(self).items() if isinstance(v, list | dict)}
        )
        other.folder, other.warehouse = (
            Path(folder),
            folder / self.warehouse.relative_to(self.folder),
        )
        return other

    def history_files(self):
        paths = list(self.warehouse.glob("history/*/*/*"))
        assert paths, "there is no history to compare"
        return {path.relative_to(self.warehouse): path.read_bytes() for path in paths}

    def contents(self, without=()):
        """Every table and view of the marts, with its rows."""
        columns = f"columns(lambda name: name not in {list(without)})"
        with open_marts(self.warehouse) as marts:
            names = [name for (name,) in marts.sql("show tables").fetchall()]
            return {
                name: marts.sql(f'select {columns} from "{name}" order by all').fetchall()
                for name in names
            }

    def rows(self, query):
        with open_marts(self.warehouse) as marts:
            return marts.sql(query).fetchall()

    def one(self, query):
        [row] = self.rows(query)
        return row[0] if len(row) == 1 else row

    def frame(self, query):
        with open_marts(self.warehouse) as marts:
            return marts.sql(query).df()

    def private(self, query):
        with duckdb.connect(self.warehouse / "build.duckdb", read_only=True) as build:
            return build.sql(query).df()


def clinic(n=200, seed=0, first_id=0):
    """Simulated patients, whose ids are easy to search a log for."""
    random = np.random.default_rng(seed)
    age, weight = random.integers(30, 90, n), random.normal(80, 12, n).round(1)
    sex = random.choice(["female", "male"], n, p=[0.6, 0.4])
    risk = expit(-0.5 + 0.06 * (age - 60) + 0.8 * (sex == "male"))
    return pd.DataFrame(
        {
            "id": [f"MRN{i:06}" for i in range(first_id, first_id + n)],
            "age": age,
            "weight": weight,
            "sex": sex,
            "result": np.where(random.random(n) < risk, "yes", "no"),
        }
    )


def block(**changes):
    """The study block for `clinic`. `predictors` adds to the usual three."""
    predictors = {"age": "numeric", "weight": "numeric", "sex": "categorical"} | changes.pop(
        "predictors", {}
    )
    study = {
        "id": "id",
        "outcome": {"column": "result", "event": ["yes"]},
        "predictors": {name: kind for name, kind in predictors.items() if kind},
        "analyses": {"logit": {}},
    }
    return {key: value for key, value in (study | changes).items() if value is not None}
