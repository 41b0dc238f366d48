"""Which one model of a study is in service."""

from dataclasses import dataclass

from wardhouse.errors import StudyError
from wardhouse.registry import versions
from wardhouse.registry.versions import Held
from wardhouse.spec.study import Study


@dataclass(frozen=True)
class Candidate:
    """One of tonight's models."""

    analysis: str
    model: str
    is_selected: bool
    is_usable: bool  # it converged, and beats chance
    is_timed: bool
    log_likelihood: float  # cross-validated, per patient


def choose(
    study: Study, candidates: list[Candidate], held: Held | None
) -> tuple[Candidate | Held | None, str]:
    """The model, and the reason in words."""
    if study.serve and study.serve.version:
        return held, "`serve` names this version."
    if study.serve and study.serve.model:
        try:
            row = versions.named(study.serve.model, study, [vars(own) for own in candidates])
        except StudyError as error:
            raise StudyError(f"`serve` names `{study.serve.model}`, but {error}") from None
        candidates, why = [Candidate(**row)], "`serve` names this model, and no version of it."
    else:
        candidates = [own for own in candidates if own.is_selected]
        why = "Of the selected models, it has the best held-out likelihood."
    if usable := [own for own in candidates if own.is_usable]:
        # Where the outcome has a time, a model that ignores it answers another question.
        return max(usable, key=lambda own: (own.is_timed, round(own.log_likelihood, 9))), why
    fault = "The latest fit has no model to put forward that beats chance"
    if held:
        return held, f"{fault}, so version {held.version} of {held.model} stays in service."
    return None, f"{fault}, so none is in service."
