"""Running a command in a process of its own.

Importing the libraries is a third of a small build. So `dbt` and `wardhouse` are forked from a server
that has imported them once. `builds/test_install.py` starts them as a user does.
"""

import multiprocessing
import os
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name
from tempfile import NamedTemporaryFile

BIN = Path(sys.executable).parent
ENTRY_POINTS = {"dbt": "dbt.cli.main:cli", "wardhouse": "wardhouse.cli:main"}
os.environ["GX_ANALYTICS_ENABLED"] = "false"  # as Wardhouse sets it before that import
SERVER = multiprocessing.get_context("forkserver")
SERVER.set_forkserver_preload(
    [
        "dbt.cli.main",
        "great_expectations",
        "matplotlib.figure",
        "scipy.stats",
        "statsmodels.api",
        "xgboost",
    ]
)


def run(command, folder, environment):
    """Its exit code, and all that it printed."""
    if command[0] in ENTRY_POINTS and "PYTHONPATH" not in environment:
        with NamedTemporaryFile("r") as output:
            arguments = list(map(str, command)), folder, environment, output.name
            process = SERVER.Process(target=_forked, args=arguments)
            process.start()
            process.join()
            return process.exitcode, output.read()
    done = subprocess.run(
        [BIN / command[0], *command[1:]],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return done.returncode, done.stdout


def _forked(command, folder, environment, output):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    file = os.open(output, os.O_WRONLY | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(file, stream)
    sys.argv = command
    sys.exit(resolve_name(ENTRY_POINTS[command[0]])())
