"""dbt's unit tests, from tests/unit/. They are kept out of the project so that no night runs them."""

import shutil

from projects import ROOT, Project


def test_the_unit_tests_pass(tmp_path):
    for name in ("macros", "models", "python_models"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("dbt_project.yml", "profiles.yml"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "tests/unit", tmp_path / "models/unit")
    result = Project(tmp_path).build()
    assert result.code == 0 and "5 unit tests" in result.output, result.output
