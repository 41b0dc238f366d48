"""One build of this repository's own project, which every test here reads."""

import json

import pytest
from projects import ROOT, Project

from wardhouse.cli.init import EXAMPLES


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    paths = {
        "WARDHOUSE_DIR": folder / "warehouse",
        "DBT_TARGET_PATH": folder / "target",
        "DBT_LOG_PATH": folder,
    }
    project = Project(ROOT, **{name: str(path) for name, path in paths.items()})
    project.studies, project.target = list(EXAMPLES), folder / "target"
    project.first = project.run("dbt", "build", "--vars", json.dumps({"studies": EXAMPLES}))
    assert project.first.code == 0, project.first.output
    return project
