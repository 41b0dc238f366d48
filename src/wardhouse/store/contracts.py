"""Every stored table's contract, from the one place that declares it.

That is the YAML beside its dbt model or, for a table that Python writes, a `tables.yml` beside
that code. Both have dbt's form.
"""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import yaml

from wardhouse import environment
from wardhouse.sql import identifier

# When a run stores a table: `fit` if it fitted models, `evaluation` if it judged them, `data` if it
# took in tonight's patients, `service` if it made a list, and `attempt` if it read anything, even to
# refuse it. A `derived` one is made when the marts are.
Stored = Literal["fit", "evaluation", "data", "service", "attempt", "derived"]
# Starts the name of a dbt model that holds only this build's rows of a mart.
TONIGHT = "tonight_"


@dataclass(frozen=True)
class MartColumn:
    name: str
    data_type: str
    description: str


@dataclass(frozen=True)
class Contract:
    name: str
    description: str
    columns: tuple[MartColumn, ...]  # none, if each study has its own
    stored: Stored
    grain: tuple[str, ...] = ()  # no two rows of a study agree on all of these
    holds: str = "true"  # SQL that is true of every row
    history: str | None = None  # the name of a table that stacks this mart over all runs
    is_private: bool = False  # it is in the history, and is no mart
    in_pieces: bool = False  # a run stores only its new rows; see pieces.py
    stamps: tuple[
        str, ...
    ] = ()  # of those, the columns beside `run_id` that say only which run it is

    @property
    def definition(self) -> str:
        return ", ".join(f"{identifier(column.name)} {column.data_type}" for column in self.columns)

    @property
    def names(self) -> str:
        return ", ".join(identifier(column.name) for column in self.columns)

    @property
    def is_shared(self) -> bool:
        """Whether one table holds the rows of all studies, while they are built."""
        return any(column.name == "study" for column in self.columns)

    @property
    def has_patients(self) -> bool:
        names = {column.name for column in self.columns}
        return not names or bool(names & {"patient_id", "source_row"})

    @property
    def no_rows(self) -> str:
        """A query that has only its columns."""
        nulls = (
            f"null::{column.data_type} as {identifier(column.name)}" for column in self.columns
        )
        return f"select {', '.join(nulls)} where false"


@cache
def tables() -> dict[str, Contract]:
    folder = environment.package_project() / "models/marts"
    shared = (folder / "_columns.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"{% docs (\w+) %}\s*(.*?)\s*{% enddocs %}", shared, re.DOTALL))

    def column(name: str, data_type: str, description: str) -> MartColumn:
        text = re.sub(r"{{ doc\('(\w+)'\) }}", lambda call: blocks[call[1]], description)
        return MartColumn(name, data_type, text)

    paths = [*folder.rglob("*.yml"), *Path(__file__).parents[1].rglob("tables.yml")]
    files = [yaml.load(path.read_bytes(), yaml.CSafeLoader) for path in sorted(paths)]
    contracts = (
        Contract(
            model["name"].removeprefix(TONIGHT),
            model["description"],
            tuple(column(**entry) for entry in model.get("columns", ())),
            **model["config"]["meta"],
        )
        for file in files
        for model in file["models"]
    )
    return {contract.name: contract for contract in contracts}


def marts() -> dict[str, Contract]:
    return {name: contract for name, contract in tables().items() if not contract.is_private}


def stored_by(*kinds: Stored) -> list[Contract]:
    return [contract for contract in tables().values() if contract.stored in kinds]
