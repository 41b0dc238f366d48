"""Which one model of a study is in service. Nothing here touches a database or a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from wardhouse.errors import StudyError, nearest
from wardhouse.evaluation.checks.verdict import ONLY_BY_SERVE
from wardhouse.spec.serve import Serve

Why = Literal["switched_off", "approved", "named", "best", "stays", "none_usable"]
UNFIT = "The latest fit has no model to put forward that beats chance"
HELD = (
    "The verdict on the latest fit's {0.model} is: {0.verdict}. Only `serve` can put it in service"
)
WORDS: dict[Why, str] = {
    "switched_off": "`serve` is false, so none is in service.",
    "approved": "`serve` names this version.",
    "named": "`serve` names this model, and no version of it.",
    "best": "Of the selected models, it has the best held-out likelihood.",
    "stays": "{unfit}, so version {0.version} of {0.model} stays in service.",
    "none_usable": "{unfit}, so none is in service.",
}


@dataclass(frozen=True)
class Candidate:
    """One model of one version."""

    analysis: str
    model: str
    version: int
    is_selected: bool = True
    is_usable: bool = True  # it converged, and beats chance
    is_timed: bool = False
    log_likelihood: float = 0  # held out, per patient
    headline: float | None = None  # its AUC or concordance
    verdict: str = ""
    failures: Sequence[str] = ()  # the checks that it failed
    lead: int | None = None
    until: int | None = None
    doubted_horizons: Sequence[int] = ()  # at which its risks seemed off, though its verdict stands
    is_of_search: bool = False  # then it also answers to its analysis's name
    was_serving: bool = False  # it made the last list
    objection: str | None = None  # why it cannot score tonight's patients


@dataclass(frozen=True)
class Choice:
    served: Candidate | None
    why: Why
    held_back: Candidate | None = None  # the model that would serve, but for a check that it failed

    @property
    def reason(self) -> str:
        unfit = HELD.format(self.held_back) if self.held_back else UNFIT
        return WORDS[self.why].format(self.served, unfit=unfit)


def choose_version(
    candidates: Sequence[Candidate], serve: Serve | Literal[False] | None, latest: int | None
) -> Choice:
    """`latest` is the number of the latest fit. It raises if `serve` names what cannot be served."""
    if serve is False:
        return Choice(None, "switched_off")
    if serve and serve.model and serve.version:
        return Choice(_approved(candidates, serve.model, serve.version), "approved")
    offered = [candidate for candidate in candidates if candidate.version == latest]
    why: Why = "named" if serve and serve.model else "best"
    if serve and serve.model:
        offered = [named(serve.model, offered, f"`serve` names `{serve.model}`, but ")]
    sound = [c for c in offered if (c.is_selected or why == "named") and _is_sound(c)]
    # Where the outcome has a time, a model that ignores it answers another question.
    sound.sort(key=lambda c: (c.is_timed, round(c.log_likelihood, 9)), reverse=True)

    def may_serve(candidate: Candidate) -> bool:
        return why == "named" or not {*candidate.failures} & {*ONLY_BY_SERVE}

    if served := next(filter(may_serve, sound), None):
        return Choice(served, why)
    earlier = (c for c in candidates if c.was_serving and c.version != latest and _is_sound(c))
    staying = next(filter(may_serve, earlier), None)
    return Choice(staying, "stays" if staying else "none_usable", next(iter(sound), None))


def _is_sound(candidate: Candidate) -> bool:
    return candidate.is_usable and not candidate.objection


def _approved(candidates: Sequence[Candidate], model: str, version: int) -> Candidate:
    place = f"`serve` names version {version} of `{model}`, but "
    if not (of_version := [c for c in candidates if c.version == version]):
        # Nor is anything fitted, or the next fit might take that number and serve unseen.
        raise StudyError(
            f"{place}this output folder has no such version. Choose one from `model_versions`.",
            check="served_model_is_whole",
            stops="both",
        )
    if (approved := named(model, of_version, place)).objection:
        raise StudyError(f"{place}{approved.objection}", check="served_model_is_whole")
    return approved


def named(name: str, of_one_fit: Sequence[Candidate], place: str = "") -> Candidate:
    """`place` starts the message, if none has that name."""
    matches = [c for c in of_one_fit if name == c.model or (c.is_of_search and name == c.analysis)]
    if len(matches) == 1:
        return matches[0]
    names = sorted(candidate.model for candidate in of_one_fit)
    fault = f"that fit's models are {', '.join(names)}.{nearest(name, names)}"
    if matches:
        fault = "two analyses have a model of that name. Rename the formula."
    raise StudyError(place + fault, check="served_model_is_whole")
