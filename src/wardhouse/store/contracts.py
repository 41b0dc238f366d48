"""Every mart's contract, from the one place that declares it.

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

# When a run stores a mart: `fit` if it fitted the models, `evaluation` if it judged them, `data`
# if any row changed, and `attempt` if it failed too. `derived` is made when the marts are.
Stored = Literal["fit", "evaluation", "data", "attempt", "derived"]


@dataclass(frozen=True)
class Column:
    name: str
    data_type: str
    description: str


@dataclass(frozen=True)
class Mart:
    name: str
    description: str
    columns: tuple[Column, ...]
    stored: Stored
    grain: tuple[str, ...] = ()  # no two rows of a study agree on all of these
    holds: str = "true"  # SQL that is true of every row
    history: str | None = None  # the name of a table that stacks this mart over all runs

    @property
    def definition(self) -> str:
        return ", ".join(f"{identifier(own.name)} {own.data_type}" for own in self.columns)


@cache
def marts() -> dict[str, Mart]:
    folder = environment.package_project() / "models/marts"
    shared = (folder / "_columns.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"{% docs (\w+) %}\s*(.*?)\s*{% enddocs %}", shared, re.DOTALL))

    def column(name: str, data_type: str, description: str) -> Column:
        text = re.sub(r"{{ doc\('(\w+)'\) }}", lambda call: blocks[call[1]], description)
        return Column(name, data_type, text)

    paths = [*folder.rglob("*.yml"), *Path(__file__).parents[1].rglob("tables.yml")]
    declared = [yaml.load(path.read_bytes(), yaml.CSafeLoader) for path in sorted(paths)]
    return {
        own["name"]: Mart(
            own["name"],
            own["description"],
            tuple(column(**entry) for entry in own["columns"]),
            **own["config"]["meta"],
        )
        for file in declared
        for own in file["models"]
    }
