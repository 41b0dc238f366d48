"""A check's result, and the verdict that a model's checks add up to."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the choice of a version reads this file before SciPy is needed
    from wardhouse.modelling.learner import Fitted

# Of each check that rests on a test, for all its comparisons together. A model has about ten such
# checks, and a sound one should seldom trip any.
ALPHA = 0.01
SOUND, DOUBTED = "no concerns found", "use with caution"
# What a failure of each check makes of the verdict.
FAILURES = {
    "convergence": "did not converge",
    "sample_size": "too small to rely on",
    "beats_chance": "no better than chance",
    "leak": "a suspected leak",
    "independent_rows": "counts one person as many",
    "sampling": "gives the risks of a sample",
    "late_entry": "gives risks for a time when nobody was observed",
    "calibration": "poorly calibrated",
    "site_calibration": "poorly calibrated at some sites",
    "subgroup_calibration": "poorly calibrated in some subgroups",
    "dropped_patients": "biased by the patients left out",
    "prospective": "failed on new patients",
}
# A model that fails one of these reaches a ward only if `serve` names it.
ONLY_BY_SERVE = ("leak", "sample_size", "independent_rows", "sampling")


@dataclass(frozen=True)
class Check:
    check_name: str
    status: str  # passed, caution, failed or not_applicable
    message: str
    observed: float | None = None
    threshold: float | None = None
    variable: str | None = None
    horizon_days: int | None = None
    is_aside: bool = False  # it is of another horizon than the lead one, and no part of the verdict


def verdict(fitted: "Fitted", checks: list[Check]) -> str:
    if fitted.model is None:
        return "not fitted"
    checks = [check for check in checks if not check.is_aside]
    failed = {check.check_name for check in checks if check.status == "failed"}
    if failed:
        return _of_failures(failed)
    if any(c.check_name == "beats_chance" and c.status == "not_applicable" for c in checks):
        return "not validated"
    return DOUBTED if any(c.status == "caution" for c in checks) else SOUND


def amended(frozen: str, failures: Collection[str], prospective: str | None) -> str:
    """A version's verdict, from the checks that it failed at its fit and the status of its record since."""
    if prospective == "failed":
        return _of_failures({*failures, "prospective"})
    is_doubted = prospective == "caution" and frozen == SOUND
    return DOUBTED if is_doubted else frozen


def at_doubted_horizon(verdict: str) -> str:
    """Beside its risks at another horizon than the lead one, where those seemed off."""
    return f"{DOUBTED if verdict == SOUND else verdict}; risks at this horizon may be off"


def _of_failures(failures: Collection[str]) -> str:
    return "; ".join(words for name, words in FAILURES.items() if name in failures)
