"""`wardhouse init`: a small dbt project that uses the installed models."""

import re
import shlex
import zoneinfo
from contextlib import suppress
from pathlib import Path

import tzlocal

from wardhouse import environment
from wardhouse.cli import project
from wardhouse.errors import StudyError

STARTER = Path(__file__).with_name("starter")
# Named one by one, since a clone's seeds may also hold its owner's patients. They are not in the
# order of Wardhouse's own list, which a project that has set none would inherit.
SEEDS = ("angiography", "heart_failure_survival", "hypertension", "rehospitalisation", "varices")
EXAMPLES = (*SEEDS, "hospital")


def init(directory: str, examples: bool) -> None:
    """Writes only files that are absent, so running it again just repairs the link."""
    folder, package = Path(directory).expanduser(), environment.package_project()
    if folder.resolve() == package:
        raise StudyError("this is Wardhouse's own project. Name another folder.")
    is_new = not (folder / "dbt_project.yml").exists()
    if not is_new and project.settings(folder).get("profile") != "wardhouse":
        raise StudyError(
            f"{folder} is already a dbt project with a profile of its own. Name a new folder, or "
            "add Wardhouse to its packages.yml as docs/install.md shows."
        )
    files = {
        "dbt_project.yml": (STARTER / "dbt_project.yml")
        .read_bytes()
        .replace(b"UTC", _zone().encode()),
        "profiles.yml": (package / "profiles.yml").read_bytes(),
        "macros/wardhouse.sql": (STARTER / "wardhouse.sql").read_bytes(),
        ".gitignore": (STARTER / "gitignore").read_bytes(),
    }
    files |= _examples() if examples else {}
    for name in ("macros", "models", "seeds", "expectations", "dbt_packages"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        if not (folder / name).exists():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)
    for name in EXAMPLES if examples else ():
        project.enlist(folder, name)
    _link(folder / "dbt_packages" / "wardhouse", package)
    print(
        f"{'Made' if is_new else 'Checked'} the project in {folder}. Next:\n  cd "
        f"{shlex.quote(str(folder))}"
    )
    print("  dbt build" if examples else "  wardhouse add FILE --outcome COLUMN\n  dbt build")


def _zone() -> str:
    """This machine's, if it has a name."""
    with suppress(LookupError, ValueError):
        if (name := tzlocal.get_localzone_name()) in zoneinfo.available_timezones():
            return name
    return "UTC"


def _examples() -> dict[str, bytes]:
    """Their files, without the line that keeps them out of other projects."""
    names = (*SEEDS, "hospital_names")
    seeds = (environment.examples() / f"{name}.{kind}" for name in names for kind in ("csv", "yml"))
    paths = {f"seeds/{path.name}": path for path in seeds}
    paths |= {
        f"models/hospital/{path.name}": path for path in environment.simulated_example().iterdir()
    }
    return {
        name: re.sub(rb" +enabled: .*\n", b"", path.read_bytes()) for name, path in paths.items()
    }


def _link(link: Path, package: Path) -> None:
    """A link, and not a copy, so that upgrading the package upgrades the models."""
    if link.is_symlink():
        link.unlink()
    if not link.exists():  # otherwise `dbt deps` put a copy there, and looks after it
        link.symlink_to(package, target_is_directory=True)
