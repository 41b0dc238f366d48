"""`wardhouse add`: register an extract where it lies, and draft its study."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import duckdb

from wardhouse.cli import project
from wardhouse.cli.draft import Draft, quoted, slug
from wardhouse.errors import StudyError
from wardhouse.readers import files, load
from wardhouse.readers.columns import ExtractTable
from wardhouse.spec.extract import Extract
from wardhouse.sql import create_text_macros
from wardhouse.store.history import check_name

SOURCE = "extracts"
MAX_SHOWN = 15


def add(
    file: str,
    outcome: str | None,
    event: list[str] | None,
    time: str | None,
    name: str | None,
    **options: Any,
) -> None:
    root = project.find()
    folders = {
        key: root / project.settings(root).get(f"{key}-paths", [f"{key}s"])[0]
        for key in ("seed", "model")
    }
    reading = {key: value for key, value in options.items() if value is not None}
    login = {key: reading.pop(key) for key in ("user", "password_variable") if key in reading}
    paths, is_seed = [], False
    if file.startswith(("postgresql://", "postgres://")):
        reading = {"postgres": _server(file) | login} | reading
        name = name or slug(reading["postgres"]["database"], set())
    elif file.lower().startswith("odbc:"):
        reading = {"odbc": {"connection": file[5:]} | login} | reading
        name = name or "extract"
    else:
        given, paths = Path(os.path.abspath(Path(file).expanduser())), files.find(file, Path.cwd())
        # dbt makes a seed of every CSV in that folder, whether we ask it to or not.
        is_seed = (
            given.suffix == ".csv" and given.is_relative_to(folders["seed"]) and given.is_file()
        )
        name = given.stem if is_seed else name or slug(given.stem.removesuffix(".csv"), set())
        place = given.relative_to(root).as_posix() if given.is_relative_to(root) else str(given)
        reading = reading if is_seed else {"path": place} | reading
    check_name(name)
    target = given.with_suffix(".yml") if is_seed else folders["model"] / f"{name}.yml"
    if target.exists() or name.lower() in (
        listed.split(".")[-1].lower() for listed in project.listed(root)
    ):
        raise StudyError(
            f"a study or file named `{name}` exists already. Edit it, or choose another --name."
        )

    with duckdb.connect() as connection:
        table = _read(connection, paths, Extract.parse(reading, "extract"))
        draft = Draft(table, outcome, event, time) if outcome else None
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("x", encoding="utf-8") as out:
        out.write(_yaml(name, is_seed, reading, draft))

    where = os.path.relpath(target)
    if draft is None:
        call = f"ref('{name}')" if is_seed else f"source('{SOURCE}', '{name}')"
        print(f"Wrote {where}. Your models can select from {{{{ {call} }}}}.")
        print("To draft a study of it, give --outcome.")
        return
    entry = name if is_seed else f"{SOURCE}.{name}"
    if not project.enlist(root, entry):
        print(f"Add {entry} to the list `studies` under `vars` in dbt_project.yml.")
    _describe(draft, where)


def _server(url: str) -> dict[str, Any]:
    parts = urlsplit(url)
    options = dict(parse_qsl(parts.query, keep_blank_values=True))
    if parts.password or options.keys() - {"sslmode"}:
        raise StudyError(
            "give the server as postgresql://user@host:port/database, with no option but `?sslmode=`, "
            "and its password in the environment variable PGPASSWORD."
        )
    try:
        keys = {"host": parts.hostname, "port": parts.port, "user": unquote(parts.username or "")}
    except ValueError:
        raise StudyError("the server's port is not a number.") from None
    given = {key: value for key, value in keys.items() if value}
    return given | {"database": unquote(parts.path[1:])} | options


def _read(
    connection: duckdb.DuckDBPyConnection, paths: list[Path], settings: Extract
) -> ExtractTable:
    create_text_macros(connection)
    load.load(connection, "extract", paths, settings)
    table = ExtractTable(connection, "extract", settings)
    if not table.one("count(*)")[0]:
        raise StudyError("the extract has no rows. Export it again.")
    return table


def _describe(draft: Draft, where: str) -> None:
    left_out = [f"  {profile.name}: {reason}" for profile, reason in draft.columns if reason]
    print(f"Drafted {where}. Predictors: {len(draft.kept)}. Columns left out: {len(left_out)}.")
    for line in left_out[:MAX_SHOWN]:
        print(line)
    if len(left_out) > MAX_SHOWN:
        print("  and more, listed in the draft")
    for question in draft.questions:
        print(f"Say there {question}.")
    if not draft.kept:
        raise StudyError(f"no column will do as a predictor as it stands. Add one in {where}.")
    print("Review it, then run: dbt build")


def _flow(value: Any) -> str:
    """As YAML on one line."""
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {_flow(nested)}' for key, nested in value.items())}}}"
    return quoted(value) if isinstance(value, str) else str(value)


def _yaml(name: str, is_seed: bool, reading: dict[str, Any], draft: Draft | None) -> str:
    top = ["seeds:"] if is_seed else ["sources:", f"  - name: {SOURCE}", "    tables:"]
    node = [
        f"- name: {quoted(name)}",
        '  description: ""  # Who are these patients? Reports open with this.',
        "  config:",
        "    meta:",
    ]
    if not is_seed:
        node.append("      plugin: wardhouse  # lets your own models select from it")
    node.append(f"      extract: {_flow(reading) if reading else 'true'}")
    if draft:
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
