"""`wardhouse add`: register an extract where it lies, and draft its study."""

import os
from pathlib import Path
from typing import Any

import duckdb

from wardhouse.cli import project
from wardhouse.cli.draft import Draft, event_codes, quoted, slug
from wardhouse.cli.profile import Profile
from wardhouse.errors import StudyError
from wardhouse.readers import files
from wardhouse.readers.columns import Table
from wardhouse.spec.extract import Extract
from wardhouse.sql import create_text_macros
from wardhouse.store.history import check_name

SOURCE = "extracts"


def add(
    file: str,
    outcome: str,
    event: list[str] | None,
    time: str | None,
    name: str | None,
    **reading: Any,
) -> None:
    root, given = project.find(), Path(os.path.abspath(Path(file).expanduser()))
    reading = {key: value for key, value in reading.items() if value is not None}
    settings = Extract.parse(reading, "--")
    paths = files.find(file, Path.cwd())
    folders = {
        key: root / project.settings(root).get(f"{key}-paths", [f"{key}s"])[0]
        for key in ("seed", "model")
    }
    # dbt makes a seed of every CSV in that folder, whether we ask it to or not.
    is_seed = given.suffix == ".csv" and given.is_relative_to(folders["seed"]) and given.is_file()
    name = given.stem if is_seed else name or slug(given.stem, set())
    check_name(name)
    target = given.with_suffix(".yml") if is_seed else folders["model"] / f"{name}.yml"
    if target.exists() or name.lower() in (
        own.split(".")[-1].lower() for own in project.listed(root)
    ):
        raise StudyError(
            f"a study or file named `{name}` exists already. Edit it, or choose another --name."
        )

    draft = _draft(paths, settings, outcome, event, time)
    if not is_seed:
        reading = {
            "path": given.relative_to(root).as_posix() if given.is_relative_to(root) else str(given)
        } | reading
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("x", encoding="utf-8") as out:
        out.write(_yaml(name, is_seed, reading, draft))

    entry, where = name if is_seed else f"{SOURCE}.{name}", os.path.relpath(target)
    is_listed = project.enlist(root, entry)
    left_out = [
        f"  {profile.name}: {objection}" for profile, objection in draft.columns if objection
    ]
    print(f"Drafted {where}. Predictors: {len(draft.kept)}. Columns left out: {len(left_out)}.")
    print(
        *left_out[:15],
        *["  and more, listed in the draft"] * (len(left_out) > 15),
        sep="\n",
        end="\n" * bool(left_out),
    )
    if not is_listed:
        print(f"Add {entry} to the list `studies` under `vars` in dbt_project.yml.")
    if not draft.events or draft.outcome.n_distinct > len(draft.events) + 1:
        print(f"Say there which values of {draft.outcome.name} mean the event, and which do not.")
    print("Review it, then run: dbt build")


def _draft(
    paths: list[Path], settings: Extract, outcome: str, event: list[str] | None, time: str | None
) -> Draft:
    with duckdb.connect() as connection:
        create_text_macros(connection)
        connection.execute(f"create table extract as {files.select(connection, paths, settings)}")
        table = Table(connection, "extract", settings)
        [n_rows] = table.one("count(*)")
        if not n_rows:
            raise StudyError(f"{paths[0].name} has no rows. Export it again.")
        outcome_name = table.require(outcome, "--outcome").name
        time_name = time and table.require(time, "--time").name
        profiles = {name: Profile.of(column, n_rows) for name, column in table.columns.items()}
    result = profiles[outcome_name]
    return Draft(
        list(profiles.values()), result, event_codes(result, event), profiles.get(time_name or "")
    )


def _yaml(name: str, is_seed: bool, reading: dict[str, Any], draft: Draft) -> str:
    top = ["seeds:"] if is_seed else ["sources:", f"  - name: {SOURCE}", "    tables:"]
    node = [
        f"- name: {quoted(name)}",
        '  description: ""  # Who are these patients? Reports open with this.',
        "  config:",
        "    meta:",
    ]
    if not is_seed:
        node.append("      plugin: wardhouse  # lets your own models select from this file")
    if reading:
        values = (
            f"{key}: {quoted(value) if isinstance(value, str) else value}"
            for key, value in reading.items()
        )
        node.append(f"      extract: {{{', '.join(values)}}}")
    node += ["      study:", *(f"        {line}" for line in draft.lines())]
    indent = "  " if is_seed else "      "
    return "\n".join(
        [
            "# A draft. Review every line before relying on its results.",
            *top,
            *(indent + line for line in node),
            "",
        ]
    )
