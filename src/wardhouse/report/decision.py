"""What a report leads with: whether to rely on the model, which it is, against what is in use, and at what workload."""

from dataclasses import dataclass
from typing import Any

from wardhouse.disclosure.counts import Count
from wardhouse.report import comparisons, limits, status, workload
from wardhouse.report.performance import metric_name
from wardhouse.report.results import Results, Row
from wardhouse.report.text import interval, listing

N_CONCERNS = 3


@dataclass(frozen=True)
class Decision:
    tone: str
    verdict: str
    concerns: list[str]
    answers: dict[str, list[str]]  # paragraphs, by their question
    kind = "decision"


def blocks(results: Results) -> list[Any]:
    model = results.lead
    tone, advice = status.advice(model["verdict"])
    concerns = limits.in_brief(results, model)
    more = [f"“Limits” has {len(concerns) - N_CONCERNS} more."] * (len(concerns) > N_CONCERNS)
    answers = {
        "Which model?": [_which(results, model), _how_well(model)],
        "Is it better than what is in use?": _against(results),
        "At what workload?": [workload.in_words(results, model)],
    }
    verdict = f"Verdict: {model['verdict']}. {advice}".strip()
    decision = Decision(tone, verdict, [*concerns[:N_CONCERNS], *more], answers)
    return [
        decision,
        results.service and results.nightly("effect"),
        results.study["description"],
        who(results),
    ]


def who(results: Results) -> str:
    patients, outcome = results.disclosed.patients, results.settings.outcome
    size = f"The study has {patients.n:,} {results.counted}"
    are_stays = results.settings.patient == results.settings.stay
    size += f" of {patients.people} {'stays' if are_stays else 'people'}" if patients.people else ""
    event = f"the event ({outcome.label})" if outcome.label else "the event"
    if not results.disclosed.predictors.sizes["event"].is_exact:
        return f"{size}. The number with {event} is hidden, as it or its remainder is small."
    events = results.disclosed.events.in_all
    share = "" if outcome.time else f" ({events.share_of(Count.exactly(patients.n))})"
    of_them, during = (
        f"those {results.counted}" if patients.people else "them",
        " during follow-up" * bool(outcome.time),
    )
    had = "came in the window before" if results.settings.stay else "had"
    sentences = [f"{size}. Of {of_them}, {events}{share} {had} {event}{during}."]
    if prevalence := results.settings.prevalence:
        sentences += [
            f"They are a sample, and risks are for patients of whom {prevalence:.1%} have it."
        ]
    elif results.settings.survey:
        sentences += ["They are a sample, and every other figure is weighted to the population."]
    if (held_back := patients.held_back).is_exact and held_back.low:
        sentences += [
            f"Models were fitted on {patients.n - held_back.low:,}, and tested on the {held_back} that were held back."
        ]
    return " ".join(sentences)


def _which(results: Results, model: Row) -> str:
    stored = model["stored"]
    names = dict.fromkeys(stored.encoder.variables[index].predictor for index in stored.variables())
    used = [results.variable_name(name) for name in names if name in results.settings.predictors]
    uses = f" It uses {listing(used, 9)}." if used else "" if names else " It kept no predictor."
    kind = results.presenters[model["analysis"]].kind(model)
    uses = f" It is {kind}." * bool(kind) + uses
    if results.subject or not results.service:
        return f"The {model['name']} model.{uses}"
    if not results.served:
        why = status.why_it_serves(results.service)
        return f"{why} The best is {model['name']}.{uses}"
    approval = "It has not been approved, so a later night's fit may replace it."
    if results.service["is_approved"]:
        approval = (
            f"It was approved by {by}."
            if (by := results.service["approved_by"])
            else "It was approved."
        )
    return f"The {model['name']} model, version {model['model_version']}, is in service.{uses} {approval}"


def _how_well(model: Row) -> str:
    tested = "held-back patients" if model["validation"] == "later" else "patients it had not seen"
    if model["is_hidden"] and model["validation"] != "later":
        return "Its figures are hidden, as they would give away a small count."
    if model["estimate"] is None:
        return f"There are too few {tested} to say how well it does."
    pair = (
        "one with the event and one without"
        if model["metric"] == "auc"
        else "one of whom had the event sooner"
    )
    return (
        f"Given two {tested}, {pair}, it picks the right one {model['estimate']:.0%} of the time, where a coin "
        f"would get 50%: {metric_name(model)} {interval(model, places=3).replace('(', '(95% interval ')}."
    )


def _against(results: Results) -> list[str]:
    in_use = [model for model in results.models if model["validation"] == "external"]
    if not in_use:
        return ["That is not known: no score in use was entered to compare it with."]
    ours = [leader for leader in results.leaders if leader["analysis"] != "existing"]
    if not ours:
        return ["This study fitted no model of its own. It judges what is in use."]
    return [comparisons.in_words(results, ours[0], score) for score in in_use]
