"""The examples' marts as an analyst meets them: documented, and open to queries."""

import os
import re
import subprocess

import duckdb
import pytest
from projects import ROOT
from pytest import approx

from wardhouse.cli.init import EXAMPLES


def test_the_macro_refuses_an_unknown_level_and_a_horizon_past_the_last(built):
    with pytest.raises(duckdb.Error, match="Unknown level of treatment"):
        built.one("select rehospitalisation.risk_log_rate(treatment := 'yoga', horizon_days := 30)")
    with pytest.raises(duckdb.Error, match="not extrapolated"):
        built.one(
            "select rehospitalisation.risk_log_rate(treatment := 'exercise', horizon_days := 366)"
        )
    assert built.one("select rehospitalisation.risk_linear_rate(horizon_days := 30)") is None


def test_every_mart_and_column_is_commented_and_documented(built):
    columns = built.frame("from duckdb_columns() where database_name = 'marts'")
    assert columns.comment.str.len().gt(5).all()
    assert built.one("select bool_and(length(comment) > 5) from duckdb_tables()")
    assert built.one("select bool_and(length(comment) > 5) from duckdb_views() where not internal")
    marts = columns[(columns.schema_name == "main") & ~columns.table_name.str.startswith("_")]
    assert marts.table_name.nunique() > 40
    assert all(
        {"study", "run_id"} <= set(names) for _, names in marts.groupby("table_name").column_name
    )
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs/marts.md").read_text()))
    assert set(marts.table_name) <= documented
    # A mart's model must be handed to the publisher.
    published = (ROOT / "python_models/published.py").read_text()
    models = [path.stem for path in ROOT.glob("models/marts/*/*.sql")]
    assert len(models) > 15 and all(f'ref("{model}")' in published for model in models)


def test_the_cohort_is_patient_values_laid_wide(built):
    cohort = built.frame("from heart_failure_survival.cohort").set_index("patient_id").sort_index()
    long = built.frame("from patient_values where study = 'heart_failure_survival'")
    assert len(long) == 23 * len(cohort) == 23 * 1300
    for variable, value in [("albumin", "number"), ("race", "level")]:
        values = long[long.variable == variable].set_index("patient_id").sort_index()
        assert values[value].equals(cohort[variable])
        assert values.missing_reason.notna().equals(cohort[variable].isna())


def test_the_queries_in_the_docs_run(built):
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    queries = [
        q for page in pages for q in re.findall(r"```sql\n(.*?)```", page.read_text(), re.DOTALL)
    ]
    on_examples = [
        query for query in queries if "{{" not in query and any(name in query for name in EXAMPLES)
    ]
    assert len(on_examples) > 10
    for query in on_examples:
        assert built.rows(query), query


def test_the_marts_open_in_duckdb_1_1(built):
    old = ROOT / ".venv/duckdb-1.1"
    if not old.is_dir():
        pytest.skip("DuckDB 1.1 is not installed; `make test` installs it")
    script = """import sys, duckdb
assert duckdb.__version__.startswith("1.1.")
attached = duckdb.connect().execute(f"attach '{sys.argv[1]}' as other (read_only); use other")
assert attached.sql("select count(*) from other.patient_values").fetchall()[0][0] > 50_000
attached.close()
marts = duckdb.connect(sys.argv[1], read_only=True)
for (table,) in [*marts.sql("show tables").fetchall(), ("varices.cohort",), ("hospital.design_sets",)]:
    marts.sql(f"select max(columns(*)) from {table}").fetchall()
print(marts.sql(sys.argv[2]).fetchall()[0][0])"""
    query = (
        "select rehospitalisation.risk_piecewise_rate(treatment := 'exercise', horizon_days := 60)"
    )
    command = [ROOT / ".venv/bin/python", "-c", script, built.warehouse / "marts.duckdb", query]
    assert float(
        subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(old)})
    ) == approx(built.one(query))


def test_show(built):
    brief = built.run("wardhouse", "show", "hospital").output
    assert len(brief.splitlines()) <= 50 and "Verdict on" in brief and "Coefficients" not in brief
    shown = built.run("wardhouse", "show", "hypertension", "--all").output
    assert re.search(
        r"interaction +1 +cross_validation +auc +0\.79\d \(0\.7\d+ to 0\.8\d+\)", shown
    )
    assert all(word in shown for word in ("Attrition", "Quality checks", "age:sex[female]"))
