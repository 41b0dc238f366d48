"""Whether a study is trained tonight. Nothing here touches a database or a file."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from wardhouse.spec.study import Refit

# After any but the last, the models are fitted, unless all that a fit depends on proves to be the same.
Occasion = Literal["first_fit", "full_refresh", "edit", "due", "judge_again"]


@dataclass(frozen=True)
class SinceTheFit:
    fitted_on: date
    has_fit_edit: bool = False
    has_changes: bool = False  # in the training rows, in Wardhouse, or in the rest of the block
    has_failed_since: bool = False  # the version in service, which a fit may offer to recalibrate
    has_new_question: bool = False  # such as another threshold, that no night has looked into yet


def occasion_to_train(
    refit: Refit, today: date, since: SinceTheFit | None, *, is_full_refresh: bool = False
) -> Occasion | None:
    if since is None:
        return "first_fit"
    if is_full_refresh:
        return "full_refresh"
    if since.has_fit_edit:
        return "edit"
    is_early = refit == "on_change" or (since.has_failed_since and refit != "never")
    if since.has_changes and (is_early or today >= next_due(refit, since.fitted_on)):
        return "due"
    return "judge_again" if since.has_new_question else None


def next_due(refit: Refit, fitted_on: date) -> date:
    if refit != "monthly":
        return {"on_change": fitted_on, "weekly": fitted_on + timedelta(7)}.get(refit, date.max)
    year, month = fitted_on.year + fitted_on.month // 12, fitted_on.month % 12 + 1
    return date(year, month, min(fitted_on.day, monthrange(year, month)[1]))
