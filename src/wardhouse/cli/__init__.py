"""The `wardhouse` command: a small helper around `dbt build`."""

import argparse
import importlib
import sys
from collections.abc import Sequence
from importlib.metadata import version

from wardhouse.errors import StudyError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "wardhouse",
        description="Sets up and inspects a Wardhouse project. `dbt build` does the work.",
    )
    parser.add_argument("--version", action="version", version=version("wardhouse"))
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, about: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=about, description=about)

    init = command(
        "init", "Make a dbt project that uses the installed models, or repair its link to them."
    )
    init.add_argument("directory", metavar="DIR")
    init.add_argument("--examples", action="store_true", help="bring the example studies")

    add = command("add", "Profile an extract, register it, and draft its study block.")
    add.add_argument(
        "file",
        metavar="FILE",
        help="CSV, Parquet, Excel, SAS, SPSS or Stata; a glob; postgresql://user@host/database; or odbc:DSN=name",
    )
    add.add_argument(
        "--outcome", metavar="COLUMN", help="without it, the extract is only registered"
    )
    add.add_argument(
        "--event",
        action="append",
        metavar="VALUE",
        help="a value that means the event; may be repeated",
    )
    add.add_argument(
        "--time", metavar="COLUMN", help="length of follow-up, for a time-to-event study"
    )
    add.add_argument("--name", help="the study's name; by default the file's")
    add.add_argument("--sheet", help="the workbook's sheet")
    add.add_argument("--skip", type=int, metavar="N", help="lines above the header")
    add.add_argument("--delimiter")
    add.add_argument("--encoding", help="such as cp1252; by default UTF-8")
    add.add_argument("--notes", choices=["skip", "read"], help="rows that are unlike the rest")
    add.add_argument("--query", metavar="SQL", help="what to read from a server")
    add.add_argument("--user", help="who logs in there")
    add.add_argument(
        "--password-variable", metavar="NAME", help="the variable that has the password"
    )

    show = command("show", "Print each study's status, or the decision on one.")
    show.add_argument("study", nargs="?", metavar="STUDY")
    show.add_argument(
        "--all",
        dest="is_in_full",
        action="store_true",
        help="with its checks, figures and coefficients",
    )

    export = command(
        "export",
        "Write a study's manuscript and figures, and its model for another hospital to import.",
    )
    export.add_argument("study", metavar="STUDY")
    export.add_argument("directory", metavar="DIR")
    export.add_argument("--model", help="one of the latest fit; by default the model in service")

    remove = command("remove", "Delete a study's results, history and report.")
    remove.add_argument("study", metavar="STUDY")
    prune = command("prune", "Delete the patient-level files of old runs. Published results stay.")
    prune.add_argument("study", nargs="?", metavar="STUDY")
    prune.add_argument("--older-than", type=int, default=90, metavar="DAYS", help="by default 90")
    withdraw = command("withdraw", "Take back the scores and models of runs that had bad data.")
    withdraw.add_argument("study", metavar="STUDY")
    withdraw.add_argument("runs", nargs="*", metavar="RUN_ID", help="by default the published run")

    assign = command("assign", "Say which dbt target owns the output folder.")
    assign.add_argument("target", metavar="TARGET")

    for deleting in (remove, prune, withdraw):
        deleting.add_argument("--yes", action="store_true", help="do not ask first")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = vars(_parser().parse_args(argv))
    name = arguments.pop("command")
    is_of_history = name in ("remove", "prune", "withdraw", "assign")
    module = importlib.import_module(f"wardhouse.cli.{'history' if is_of_history else name}")
    try:
        getattr(module, name)(**arguments)
    except StudyError as error:
        print(f"wardhouse {name}: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:  # as when piped to `head`
        return 0
    except OSError as error:
        print(f"wardhouse {name}: {error.filename or 'a file'}: {error.strerror}.", file=sys.stderr)
        return 1
    return 0
