"""A simulated hospital whose team calls the patients that its list flags. Its nights run in this process."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
from nights import Nights
from projects import LONG_ID
from scipy.special import expit
from statsmodels.api import families

FIRST, N_PAST, WITHIN = datetime(2025, 3, 3, 6), 3000, 28


def long_ids(prefix, numbers):
    return [LONG_ID.replace("ENC", prefix) % (number % 10, number // 10) for number in numbers]


def simulated(random, n, drift=0.0):
    """Stays, with their chance of a return within four weeks. A person's own frailty is not recorded."""
    mrn = random.integers(0, 20_000, n)
    stays = pd.DataFrame(
        {"age": random.normal(70, 10, n).round(), "sodium": random.normal(138, 4, n).round()}
    )
    frailty = 0.4 * np.sin(1000.0 * mrn)
    log_odds = -1.5 + drift + 0.08 * (stays.age - 70) - 0.15 * (stays.sodium - 138) + frailty
    return stays.assign(
        mrn=long_ids("MRN", mrn),
        ward=random.choice(["east", "west"], n),
        true_risk=expit(log_odds),
        luck=random.random(n),
        days=random.uniform(0, WITHIN, n),  # to the return, if there is one
        was_called=False,
    )


class Hospital(Nights):
    """It starts with version 1 fitted. A call multiplies the risk by `effect`."""

    extract, BINOMIAL = "{}.parquet", families.Binomial()

    def __init__(self, folder, n_a_night, effect=1.0, is_timed=False, seed=0):
        super().__init__(folder, {})
        self.random, self.drift, self.stays = np.random.default_rng(seed), 0.0, pd.DataFrame()
        self.n_a_night, self.effect, self.is_timed, self.approved = N_PAST, effect, is_timed, None
        self.admit(-40)
        self.stays["left_at"] -= pd.to_timedelta(self.random.uniform(0, 300, N_PAST), "D")
        self.n_a_night = n_a_night
        assert not (message := self.morning(0, has_new_stays=False)), message
        self.approved = {"model": "ridge" if is_timed else "main", "version": 1}

    def admit(self, night, spoil=lambda new: new):
        """Those who left on the day before that night."""
        new = simulated(self.random, self.n_a_night, self.drift)
        new.index += len(self.stays)
        new = new.assign(id=long_ids("ENC", new.index), left_at=FIRST + timedelta(night - 0.7))
        self.stays = pd.concat([self.stays, spoil(new)])

    def morning(self, night, has_new_stays=True, spoil=lambda new: new, **serve):
        """What that build ends with. Then the team calls whom it flagged."""
        if has_new_stays:
            self.admit(night, spoil)
        stays, now = self.stays, FIRST + timedelta(night)
        stays["y"] = 1 * (stays.luck < stays.true_risk * np.where(stays.was_called, self.effect, 1))
        followed = (now - stays.left_at) / timedelta(1)
        extract = stays[["id", "mrn", "ward", "age", "sodium", "left_at", "was_called"]]
        is_back = (stays.y == 1) & (stays.days <= followed) & (followed > 1)
        extract = extract.assign(y=1 * is_back, days=stays.days.where(is_back, followed))
        extract.drop(columns=[] if self.is_timed else "days").to_parquet(
            self.folder / "ward.parquet"
        )
        serve = (self.approved or {}) | serve
        self.blocks = {
            "ward": self.block() | ({"serve": serve | {"max_age_days": 99}} if serve else {})
        }
        message = self.night(as_of=str(now))["ward"]
        stays["was_called"] |= stays.id.isin(
            self.frame("from worklists where is_flagged").patient_id
        )
        return message

    def block(self):
        outcome = {"column": "y", "event": ["1"], "treated": "was_called"}
        block = {"id": "id", "patient": "mrn", "at": "left_at", "subgroups": ["ward"]}
        block["predictors"] = {"age": "numeric", "sodium": "numeric"}
        if self.is_timed:
            return block | {
                "outcome": outcome | {"time": "days", "within": WITHIN},
                "analyses": {"prediction": {"models": "ridge"}},
                "score": {"where": "left_at::date >= current_date - 7 and y = 0"},
            }
        known_when = f"left_at::date + {WITHIN} < current_date"
        return block | {"outcome": outcome | {"known_when": known_when}, "analyses": {"logit": {}}}

    def listed(self):
        return (self.warehouse / "worklists/ward.csv").read_text(encoding="utf-8-sig")
