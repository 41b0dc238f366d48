"""One model's first scores beside what followed, and what they say of it. Nothing here touches a database."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from wardhouse.data.dataset import Dataset
from wardhouse.data.encoder import Encoder, Variable
from wardhouse.evaluation import changes
from wardhouse.evaluation.checks import ranking
from wardhouse.evaluation.checks.verdict import Check
from wardhouse.evaluation.metrics import Tested
from wardhouse.modelling.learner import Predictions, Row

CONFOUNDED = "The team acted on the list and there are no controls, so this is confounded among those treated."
GRAVITY = ("not_applicable", "passed", "caution", "failed")
OF_RISK = Encoder.of_one(Variable(name="risk"))  # on which losses to follow-up may depend


@dataclass(frozen=True)
class Record:
    # In order of `person`, with `has_event`, `has_competing_event`, `days`, `weight`, `is_confounded`, and
    # the `day` of each prediction, from 1970. Those who were listed in a trial are left out.
    patients: pd.DataFrame
    risks: np.ndarray  # patients by horizons
    horizons: tuple[int, ...] = ()
    are_points: bool = False
    lead: int | None = None
    until: int | None = None

    def take(self, chosen: np.ndarray | pd.Series) -> "Record":
        chosen = np.asarray(chosen, dtype=bool)
        return (
            self
            if chosen.all()
            else replace(self, patients=self.patients[chosen], risks=self.risks[chosen])
        )

    @cached_property
    def tested(self) -> Tested:
        patients, is_timed = self.patients, bool(self.horizons)
        weight = patients["weight"].to_numpy(dtype=float)
        followed = Dataset(
            OF_RISK,
            self.risks[:, -1:],
            event=patients["has_event"].to_numpy(dtype=bool),
            days=patients["days"].to_numpy() if is_timed else None,
            competing=patients["has_competing_event"].to_numpy(dtype=bool) if is_timed else None,
            person=patients["person"].to_numpy(),
            weight=weight if (weight != 1).any() else None,
        )
        predictions = Predictions(
            "prospective", np.arange(len(weight)), self.risks, are_points=self.are_points
        )
        return Tested(predictions, followed, self.horizons, self.lead, self.until)

    @cached_property
    def untouched(self) -> "Record":
        return self.take(~self.patients["is_confounded"])

    @cached_property
    def is_confounded(self) -> bool:
        """Whether its latest patients are, so that the others cannot say how it does now."""
        return bool(
            self.patients["is_confounded"][self.patients["day"] == self.patients["day"].max()].any()
        )

    @cached_property
    def since_last_change(self) -> "Record":
        day = self.patients["day"].to_numpy()
        return self.take(day >= (changes.start_of_latest_spell(self.tested, day) or -np.inf))

    def metrics(self) -> Iterator[Row]:
        """Rows of `prospective_performance`."""
        for row in (self if self.is_confounded else self.untouched).tested.metrics():
            yield row | {"note": row["note"] or CONFOUNDED} if self.is_confounded else row

    def check(
        self, promised: float, doubted: Collection[int] = (), *, seeks_change: bool = True
    ) -> Check:
        """The gravest of all its patients', of those since any change, and of the confounded ones."""

        def of(record: Record, whom: str = ranking.IN_ADVANCE) -> Check:
            return ranking.prospective(promised, record.tested, doubted, whom)

        checks, untouched = [], self.untouched
        if self.is_confounded:
            check = of(self)
            remedy = "To know, set `serve.control_share`. Until then no effect of the list can be measured."
            facts = f"{check.message.removesuffix(ranking.FIND_OUT).strip()} {CONFOUNDED} {remedy}"
            checks.append(
                replace(
                    check, status=min(check.status, "caution", key=GRAVITY.index), message=facts
                )
            )
        if len(untouched.patients):
            checks.append(of(untouched))
            if seeks_change and (latest := untouched.since_last_change) is not untouched:
                checks.append(
                    of(
                        latest,
                        f"patients since {np.datetime64(int(latest.patients['day'].min()), 'D')}",
                    )
                )
        return max(checks, key=lambda check: GRAVITY.index(check.status))
