"""Which version serves, and when the next is due."""

from dataclasses import replace
from datetime import date

import pytest

from wardhouse.errors import StudyError
from wardhouse.service.choice import Candidate, choose_version
from wardhouse.service.schedule import SinceTheFit, next_due, occasion_to_train
from wardhouse.spec.serve import Serve

OLD = Candidate("logit", "main", 1, was_serving=True, log_likelihood=-0.1)
MAIN = Candidate("logit", "main", 3, log_likelihood=-0.5)
RIDGE = Candidate("prediction", "ridge", 3, log_likelihood=-0.4)
LASSO = Candidate("prediction", "lasso", 3, log_likelihood=-0.3, is_selected=False)
SEARCH = Candidate("model_search", "M7", 3, log_likelihood=-0.6, is_of_search=True)
TIMED = Candidate("time_to_event", "cox", 3, log_likelihood=-0.9, is_timed=True)
USUAL = [OLD, MAIN, RIDGE, LASSO, SEARCH]
USELESS, EDITED = replace(RIDGE, is_usable=False), replace(OLD, objection="it was edited.")
LEAKING = replace(RIDGE, failures=["leak"])


@pytest.mark.parametrize(
    ("candidates", "serve", "served", "why"),
    [
        (USUAL, None, RIDGE, "best"),
        (USUAL, Serve(horizon=30), RIDGE, "best"),
        ([*USUAL, TIMED], None, TIMED, "best"),
        ([OLD, MAIN, USELESS], None, MAIN, "best"),
        (USUAL, False, None, "switched_off"),
        (USUAL, Serve(model="lasso"), LASSO, "named"),
        (USUAL, Serve(model="model_search"), SEARCH, "named"),
        (USUAL, Serve(model="main", version=1), OLD, "approved"),
        ([USELESS], Serve(model="ridge", version=3), USELESS, "approved"),
        ([OLD, USELESS], None, OLD, "stays"),
        ([OLD, MAIN, USELESS], Serve(model="ridge"), OLD, "stays"),
        ([EDITED, USELESS], None, None, "none_usable"),
        ([replace(OLD, is_usable=False), USELESS], None, None, "none_usable"),
        ([replace(OLD, was_serving=False), USELESS], None, None, "none_usable"),
        ([replace(MAIN, was_serving=True), USELESS], Serve(model="ridge"), None, "none_usable"),
        ([], None, None, "none_usable"),
        ([MAIN, LEAKING], None, MAIN, "best"),
        ([OLD, LEAKING], None, OLD, "stays"),
        ([replace(OLD, failures=["sample_size"]), LEAKING], None, None, "none_usable"),
        ([OLD, LEAKING], Serve(model="ridge"), LEAKING, "named"),
        ([OLD, LEAKING], Serve(model="ridge", version=3), LEAKING, "approved"),
    ],
)
def test_the_choice(candidates, serve, served, why):
    for order in (candidates, candidates[::-1]):
        choice = choose_version(order, serve, latest=3)
        assert (choice.served, choice.why) == (served, why)


@pytest.mark.parametrize(
    ("candidates", "serve", "words", "stops"),
    [
        (USUAL, Serve(model="main", version=2), "has no such version", "both"),
        (USUAL, Serve(model="mian", version=1), "Did you mean `main`?", None),
        (USUAL, Serve(model="boosted"), "models are M7, lasso, main, ridge", None),
        ([EDITED, MAIN], Serve(model="main", version=1), "but it was edited.", None),
        ([MAIN, replace(RIDGE, model="main")], Serve(model="main"), "two analyses", None),
    ],
)
def test_what_cannot_be_served_is_never_replaced_by_something_else(candidates, serve, words, stops):
    with pytest.raises(StudyError) as caught:
        choose_version(candidates, serve, latest=3)
    assert words in str(caught.value) and caught.value.stops == stops


@pytest.mark.parametrize(
    ("refit", "fitted_on", "due"),
    [
        ("weekly", date(2025, 12, 29), date(2026, 1, 5)),
        ("monthly", date(2025, 6, 2), date(2025, 7, 2)),
        ("monthly", date(2025, 12, 15), date(2026, 1, 15)),
        ("monthly", date(2024, 1, 31), date(2024, 2, 29)),
    ],
)
def test_a_refit_is_due_a_period_after_the_last_if_anything_changed(refit, fitted_on, due):
    since = SinceTheFit(fitted_on, has_changes=True)
    assert next_due(refit, fitted_on) == due and occasion_to_train(refit, due, since) == "due"
    assert occasion_to_train(refit, date.fromordinal(due.toordinal() - 1), since) is None
    assert occasion_to_train(refit, due, SinceTheFit(fitted_on)) is None


@pytest.mark.parametrize("refit", ["on_change", "weekly", "monthly", "never"])
def test_some_occasions_do_not_wait(refit):
    today = date(2025, 6, 2)
    assert occasion_to_train(refit, today, None) == "first_fit"
    assert occasion_to_train(refit, today, SinceTheFit(today, has_fit_edit=True)) == "edit"
    assert (
        occasion_to_train(refit, today, SinceTheFit(today), is_full_refresh=True) == "full_refresh"
    )
    assert (
        occasion_to_train(refit, today, SinceTheFit(today, has_new_question=True)) == "judge_again"
    )
    changed = SinceTheFit(today, has_changes=True)
    assert occasion_to_train(refit, today, changed) == ("due" if refit == "on_change" else None)
    assert (occasion_to_train(refit, date(2040, 1, 1), changed) is None) == (refit == "never")
