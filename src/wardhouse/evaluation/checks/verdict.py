"""A check's result, and the verdict that a model's checks add up to."""

from dataclasses import dataclass

from wardhouse.modelling.learner import Fitted

# Of each check that rests on a test, for all its comparisons together. A model has about ten such
# checks, and a sound one should seldom trip any.
ALPHA = 0.01
# What a failure of each check makes of the verdict.
FAILURES = {
    "convergence": "did not converge",
    "sample_size": "too small to rely on",
    "beats_chance": "no better than chance",
    "calibration": "poorly calibrated",
    "site_calibration": "poorly calibrated at some sites",
    "subgroup_calibration": "poorly calibrated in some subgroups",
    "dropped_patients": "biased by the patients left out",
    "prospective": "failed on new patients",
}


@dataclass(frozen=True)
class Check:
    check_name: str
    status: str  # passed, caution, failed or not_applicable
    message: str
    observed: float | None = None
    threshold: float | None = None
    variable: str | None = None
    horizon_days: int | None = None


def verdict(fitted: Fitted, checks: list[Check]) -> str:
    if fitted.model is None:
        return "not fitted"
    failed = {check.check_name for check in checks if check.status == "failed"}
    if failed:
        return "; ".join(words for name, words in FAILURES.items() if name in failed)
    if any(c.check_name == "beats_chance" and c.status == "not_applicable" for c in checks):
        return "not validated"
    return "use with caution" if any(c.status == "caution" for c in checks) else "no concerns found"


def before_service(latest: str) -> str:
    """Without the prospective check's failure, since that check is made anew every night."""
    others = [words for words in latest.split("; ") if words != FAILURES["prospective"]]
    return "; ".join(others) or "use with caution"


def amended(earlier: str, prospective: Check) -> str:
    """The verdict that a version had when it was validated, with what has happened since."""
    if prospective.status == "failed":
        failures = [words for words in earlier.split("; ") if words in FAILURES.values()]
        return "; ".join(dict.fromkeys([*failures, FAILURES["prospective"]]))
    is_doubted = prospective.status == "caution" and earlier == "no concerns found"
    return "use with caution" if is_doubted else earlier
