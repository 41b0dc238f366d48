"""The days by which a study's models give risks, and the one by which they are judged."""

from collections.abc import Sequence
from dataclasses import dataclass

from wardhouse.data.dataset import Dataset
from wardhouse.errors import StudyError
from wardhouse.spec.study import Study

FIRST_YEAR, LATER_YEARS = (30, 90, 365), (1096, 1826, 3653)  # the default horizons
MIN_FOLLOWED = 10  # patients, for one of the later ones
FAIR_SHARE = 0.2  # of the events by the last default


@dataclass(frozen=True)
class Horizons:
    usual: tuple[int, ...]  # for an analysis that names none
    shared: frozenset[int]  # every model fitted here has these, so that any two compare
    lead: int  # gives the verdict, the selection and the list
    until: int | None  # `prediction` learns from no later day, and no concordance counts one
    longest: float  # follow-up. Risks are not extrapolated beyond it

    @classmethod
    def of(cls, study: Study, training: Dataset) -> "Horizons":
        days, chosen = training.follow_up, study.chosen.values()
        longest = float(days.max())
        later = (day for day in LATER_YEARS if (days >= day).sum() >= MIN_FOLLOWED)
        usual = (within,) if (within := study.outcome.within_days) else (*FIRST_YEAR, *later)
        ours, given = (
            [day for a in chosen if a.is_fitted_here == is_ours for day in a.named_horizons()]
            for is_ours in (True, False)
        )
        offered = {*given, *(day for a in chosen for day in a.named_horizons() or usual)}
        listed = [study.serve.horizon] if study.serve and study.serve.horizon in offered else []
        reached = [day for day in usual if day <= longest] or usual
        n_events = [(training.event & (days <= day)).sum() for day in reached]
        fair = [
            day for day, n in zip(reached, n_events, strict=True) if n >= FAIR_SHARE * n_events[-1]
        ]
        wanted = filter(None, [within, *listed, *sorted(ours), *given, *fair])
        lead = next((day for day in wanted if day <= longest), usual[0])
        shared = frozenset({*ours, *given, lead})
        is_cut = any(a.is_tailored and a.named_horizons() for a in chosen)
        return cls(usual, shared, lead, max(shared) if is_cut else None, longest)

    def reached(self, asked: Sequence[int] | None) -> tuple[int, ...]:
        """Of an analysis's own horizons, those that somebody was followed to."""
        asked = asked or self.usual
        if asked[0] > self.longest:
            raise StudyError(
                f"nobody was followed to day {asked[0]}, the first of `horizons`, and risks are not "
                "extrapolated. Check the outcome's `time_unit`, or set earlier `horizons`."
            )
        return tuple(day for day in asked if day <= self.longest)

    def with_shared(self, asked: Sequence[int] | None) -> tuple[int, ...]:
        return tuple(
            sorted({*self.reached(asked), *(day for day in self.shared if day <= self.longest)})
        )

    def cautions(self, asked: Sequence[int] | None) -> dict[str, str]:
        if not (dropped := [day for day in asked or () if day > self.longest]):
            return {}
        return {
            "horizons": f"Nobody was followed to day {dropped[0]}, so no risk is given from then on. "
            "Set `horizons` within the follow-up."
        }
