"""A version's prospective figures. A night renews them alone, so they need nothing else of its evidence."""

from typing import Any

from wardhouse.disclosure.counts import is_small

Row = dict[str, Any]
SHOWN = ("metric", "horizon_days", "estimate", "ci_lower", "ci_upper", "n_patients")


def of_served(figures: list[Row], service: Row, limit: int) -> list[Row]:
    """From a study's rows of `prospective_performance` and `service`."""
    served = service["analysis"], service["model"], service["version"]
    return [
        {key: row[key] for key in SHOWN}
        for row in figures
        if (row["analysis"], row["model"], row["model_version"]) == served
        if row["estimate"] is not None
        if not is_small(limit, row["n_events"], row["n_patients"] - row["n_events"])
    ]
