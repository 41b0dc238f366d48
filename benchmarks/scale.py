"""Whole builds: how they grow with the patients, and how long ordinary nights take.

python benchmarks/scale.py [growth ...]
"""

import compileall
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import pytest
import simulate

RELEASE = "9d60c4a"
SIZES = {"logit": 50_000, "model_search": 3_000, "time_to_event": 3_000, "classifiers": 6_000}


def one_build(file, analysis, make, *size):
    """A line about the build of the cohort that `make` simulates, and its slowest nodes."""
    with tempfile.TemporaryDirectory() as folder:
        project = simulate.new_project(folder)
        frame, y, *days = make(*size)
        name = simulate.add_study(project, file, frame, y, {analysis: {}}, *days)
        shape = frame.shape
        del frame
        seconds, gigabytes = simulate.build(project, name)
        with duckdb.connect(project / "warehouse/marts.duckdb", read_only=True) as marts:
            [fit_seconds] = marts.sql("select fit_seconds from runs").fetchall()[0]
        report = (project / "warehouse/reports/cohort.html").stat().st_size
        line = (
            f"{seconds:.0f} s, {gigabytes:.1f} GB; analysis {fit_seconds:.1f} s; report "
            f"{report / 1e3:.0f} kB"
        )
        return f"{analysis} {shape[0]:,} x {shape[1]}: {line}", simulate.slowest_nodes(project)


def growth():
    """Each analysis at a size and at ten times that."""
    lines = []
    for analysis, size in SIZES.items():
        for n in (size, 10 * size):
            cohort = (
                (simulate.timed, n, 10)
                if analysis == "time_to_event"
                else (simulate.binary, n, 3, 5)
            )
            lines.append(one_build("cohort.parquet", analysis, *cohort)[0])
    return "\n".join(lines)


def paper_sizes():
    """The search on noise at 477 x 26, and all three rates at 486 x 402."""
    return "\n".join(
        [
            one_build("cohort.csv", "model_search", simulate.search_noise, 0)[0],
            one_build("cohort.csv", "time_to_event", simulate.timed, 486, 402)[0],
        ]
    )


def examples():
    """The examples' first build, with their reports, against that of an earlier release; and again unchanged."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as environment:
        project = simulate.new_project(Path(folder) / "today", "--examples")
        first, again = (simulate.measure([simulate.BIN / "dbt", "build"], project)[0] for _ in "12")
        release = Path(folder) / "release"
        subprocess.run(["git", "clone", "--quiet", simulate.ROOT, release], check=True)
        subprocess.run(["git", "checkout", "--quiet", RELEASE], cwd=release, check=True)
        compileall.compile_dir(release / "src", quiet=1)
        environment.setenv("PYTHONPATH", str(release / "src"))
        project = simulate.new_project(Path(folder) / "then", "--examples")
        assert (project / "dbt_packages/wardhouse").resolve() == release.resolve()
        then = simulate.measure([simulate.BIN / "dbt", "build"], project)[0]
    return f"{simulate.compared(RELEASE, then, first)}; unchanged, {again:.0f} s"


if __name__ == "__main__":
    simulate.run_named(sys.argv[1:], growth, paper_sizes, examples)
