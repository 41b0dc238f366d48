"""Wardhouse outside its checkout: from a wheel, and as a dbt package from git."""

import shutil
import subprocess
import sys
import zipfile

import duckdb
import pytest
from projects import ROOT, Project, block, clinic

from wardhouse.cli.init import EXAMPLES, SEEDS, STARTER

# Any use of the network ends the process, even where a library would swallow the error.
OFFLINE = """import os, sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print("NETWORK", event, arguments[1:], flush=True)
        os._exit(99)
sys.addaudithook(watch)
"""


def git(folder, *arguments):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    return subprocess.check_output(["git", *who, *arguments], cwd=folder, text=True)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A copy of this repository, into which a user has dropped an extract."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    clinic().to_csv(folder / "seeds/private.csv")
    for command in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "Copy"]):
        git(folder, *command)
    return folder


@pytest.fixture(scope="module")
def wheel(checkout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder],
        cwd=checkout,
        check=True,
    )
    return next(folder.glob("*.whl"))


def test_git_and_the_wheel_hold_no_data_but_the_examples(checkout, wheel):
    names = sorted([*SEEDS, "hospital_names"])
    assert sorted(git(checkout, "ls-files", "*.csv").split()) == [
        f"seeds/{name}.csv" for name in names
    ]
    code = (".py", ".sql", ".yml", ".md", ".html", ".css", ".js", "py.typed", "gitignore")
    others = [
        name
        for name in zipfile.ZipFile(wheel).namelist()
        if not name.endswith(code) and "dist-info" not in name
    ]
    assert sorted(others) == [f"wardhouse/examples/{name}.csv" for name in names]


def test_from_a_wheel_to_marts_in_three_commands_without_a_network(wheel, tmp_path):
    site = tmp_path / "site"
    subprocess.run(
        [
            sys.executable,
            "-m",
            "pip",
            "install",
            "-q",
            "--no-deps",
            "--no-index",
            "--target",
            site,
            wheel,
        ],
        check=True,
    )
    (site / "sitecustomize.py").write_text(OFFLINE)
    clinic().replace({"female": "{{ x }}'s"}).to_csv(
        tmp_path / "Ward 3.csv", index=False, sep=";", encoding="utf-16"
    )
    assert Project(tmp_path, PYTHONPATH=str(site)).run("wardhouse", "init", "mine").code == 0
    project = Project(tmp_path / "mine", PYTHONPATH=str(site))
    assert (project.folder / "dbt_packages/wardhouse").resolve() == site / "wardhouse/dbt"
    for command in (
        ["wardhouse", "add", "../Ward 3.csv", "--outcome", "result"],
        ["dbt", "build"],
    ):
        result = project.run(*command)
        assert result.code == 0 and "warning" not in result.output.lower(), result.output
    assert project.one(
        "select distinct study, reference_level from coefficients where term = 'sex[male]'"
    ) == ("ward_3", "{{ x }}'s")

    assert project.run("wardhouse", "init", ".", "--examples").code == 0
    listed = project.run(
        "dbt", "ls", "-q", "--select", "+stg_studies", "--output", "name"
    ).output.split()
    assert set(listed) >= {*EXAMPLES, "hospital_labs", "extracts.ward_3", "stg_studies"}


def test_as_a_package_it_says_which_line_is_missing_and_disturbs_nothing(checkout, tmp_path):
    project = Project(tmp_path)
    settings = {
        "name": "hospital",
        "profile": "hospital",
        "flags": {"send_anonymous_usage_stats": False},
    }
    target = {"type": "duckdb", "path": "hospital.duckdb", "schema": "analytics", "threads": 4}

    def build():
        project.write("dbt_project.yml", settings)
        project.write("profiles.yml", {"hospital": {"target": "dev", "outputs": {"dev": target}}})
        if not (tmp_path / "dbt_packages").exists():
            assert project.run("dbt", "deps").code == 0
        return project.run("dbt", "build")

    project.write(
        "packages.yml",
        {
            "packages": [
                {"git": checkout.as_uri(), "revision": git(checkout, "rev-parse", "HEAD").strip()}
            ]
        },
    )
    # Its own seed and model share their names with an example and a mart.
    project.write("seeds/hypertension.csv", "code\n007\n")
    project.write("models/patients.sql", "select code from {{ ref('hypertension') }}")
    project.write("models/report.sql", "select * from {{ ref('patients') }}")
    project.seed("clinic", clinic(), block())
    assert "studies: [my_study]" in build().output

    settings["vars"] = {"studies": ["clinic"]}
    result = build()
    assert result.code != 0 and "Traceback" not in result.output
    for line in (
        "- module: wardhouse",
        "wardhouse.materialization_seed_duckdb()",
        "require_ref_searches_node_package_before_root: true",
    ):
        assert line in result.output

    target["plugins"] = [{"module": "wardhouse"}]
    settings["flags"]["require_ref_searches_node_package_before_root"] = True
    project.write("macros/wardhouse.sql", (STARTER / "wardhouse.sql").read_text())
    result = build()
    assert result.code == 0 and "warning" not in result.output.lower(), result.output
    assert project.rows("select study, n_patients from studies") == [("clinic", 200)]
    with duckdb.connect(tmp_path / "hospital.duckdb", read_only=True) as theirs:
        assert theirs.sql("from analytics.report").fetchall() == [(7,)]
        tables = theirs.sql(
            "select table_name from information_schema.tables where table_schema = "
            "'analytics' order by all"
        )
        assert tables.fetchall() == [("clinic",), ("hypertension",), ("patients",), ("report",)]
