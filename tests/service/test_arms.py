"""Flags, controls and the effect of a list, on arrays."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from wardhouse.service import arms, trial
from wardhouse.service.record import Record
from wardhouse.spec.serve import Flag
from wardhouse.stats import censoring, discrimination
from wardhouse.stats.likelihoods import Piecewise
from wardhouse.stats.tables import difference_of_shares, wilson


def test_a_larger_share_only_adds_controls():
    people = [f"{number:06}" for number in range(20_000)]
    few, more = (arms.are_controls("ward", people, share) for share in (0.1, 0.3))
    assert (few.mean(), more.mean()) == pytest.approx((0.1, 0.3), abs=0.01) and more[few].all()
    assert (arms.are_controls("ward", people[::-1], 0.1) == few[::-1]).all()
    # By `printf 'ward\n000001' | sha256sum`. A release that changed this would reshuffle every trial.
    number = 0xA3729560 / 2**32
    assert [arms.are_controls("ward", ["000001"], number + step)[0] for step in (-1e-6, 1e-6)] == [
        False,
        True,
    ]


def test_controls_and_the_unscored_take_no_place_on_the_list():
    score = pd.Series([0.9, 0.8, 0.7, 0.6, 0.5, 0.4, np.nan])
    is_due, is_control = (
        pd.Series([bool(int(c)) for c in marks]) for marks in ("0111111", "0100100")
    )
    flags = arms.flags(Flag(top=2), score, is_due, is_control)
    assert np.flatnonzero(flags.is_flagged).tolist() == [1, 2, 3, 6]
    assert np.flatnonzero(flags.is_flagged_alike).tolist() == [1, 2, 6]


def test_the_interval_of_a_difference_is_newcombes():
    """His first example, in Statistics in Medicine 17: 873, table II."""
    a, b = ((share, *wilson(share, n)) for share, n in ((56 / 70, 70), (48 / 80, 80)))
    assert difference_of_shares(a, b) == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)


def test_a_change_of_share_in_a_worse_season_is_no_effect():
    def season(share, risk):
        n_controls = round(1000 * share)
        has_event = np.concatenate(
            [np.arange(n) < n * risk for n in (n_controls, 1000 - n_controls)]
        )
        return pd.DataFrame(
            {
                "is_control": np.arange(1000) < n_controls,
                "control_share": share,
                "has_event": has_event,
            }
        )

    patients = pd.concat([season(0.1, 0.1), season(0.5, 0.4)]).assign(
        person=range(2000), is_treated=None
    )
    assert trial.effect(patients, None)["risk_difference"] == pytest.approx(0)


def test_whole_weights_are_repeated_rows_for_a_timed_outcome():
    random = np.random.default_rng(0)
    days, risk = random.integers(1, 40, 300).astype(float), random.random(300).round(1)
    ending, weight = random.integers(0, 3, 300), random.integers(1, 5, 300)
    rows = np.repeat(np.arange(300), weight)

    def figures(rows, weight):
        endings = days[rows], ending[rows] == 1, ending[rows] == 2
        observed, seen = censoring.at_horizon(*endings, 30, weight)
        return [
            np.average(observed == 1, weights=seen),
            *censoring.cumulative_incidence(*endings, np.array([10, 30]), weight),
            discrimination.Pairs.of(endings[1], risk[rows], None, days[rows], weight)
            .estimate()
            .value,
            Piecewise(endings[1], days[rows], [20], counts=weight).at(risk[rows]).loss,
        ]

    assert figures(slice(None), weight.astype(float)) == pytest.approx(figures(rows, None))


def test_a_late_drift_is_not_lost_in_a_long_sound_record():
    random, day = np.random.default_rng(0), np.repeat(np.arange(20_000, 20_400), 50)
    log_odds = random.normal(-1.5, 1, len(day))

    def check(drift):
        has_event = random.random(len(day)) < expit(log_odds + drift * (day >= 20_365))
        patients = pd.DataFrame({"has_event": has_event, "day": day, "person": range(len(day))})
        return Record(
            patients.assign(weight=1.0, is_confounded=False), expit(log_odds)[:, None]
        ).check(0.74)

    assert check(0).status == "passed"
    assert (
        drifted := check(0.8)
    ).status == "failed" and "patients since 2025-10-0" in drifted.message
