"""What a report leads with: which model, against what is in use, at what workload, and whether to rely on it."""

from dataclasses import dataclass
from typing import Any

from wardhouse.report import comparisons, limits, workload
from wardhouse.report.disclosure import Count
from wardhouse.report.performance import metric_name
from wardhouse.report.results import Results, Row
from wardhouse.report.text import capital, interval, listing

ADVICE = {
    "no concerns found": ("good", "Test it on your own newer patients before it guides care."),
    "use with caution": ("caution", ""),
    "not validated": ("caution", "Too few held-out patients have each outcome to judge it yet."),
}
DO_NOT_USE = ("bad", "Do not use it to make decisions about patients.")
N_CONCERNS = 4


@dataclass(frozen=True)
class Decision:
    tone: str
    answers: dict[str, list[str]]  # paragraphs, by their question
    kind = "decision"


def blocks(results: Results) -> list[Any]:
    model = results.lead
    verdict = model["verdict"]
    tone, advice = ADVICE.get(verdict, DO_NOT_USE)
    concerns = limits.in_brief(results, model)
    more = [f"“Limits” has {len(concerns) - N_CONCERNS} more."] * (len(concerns) > N_CONCERNS)
    answers = {
        "Which model?": [_which(results, model), _how_well(results, model)],
        "Is it better than what is in use?": _against(results),
        "At what workload?": [workload.in_words(results, model)],
        "Can you rely on it?": [
            f"{capital(verdict)}. {advice}".strip(),
            *concerns[:N_CONCERNS],
            *more,
        ],
    }
    return [results.study["description"], who(results), Decision(tone, answers)]


def who(results: Results) -> str:
    n, events = results.study["n_patients"], results.counts.sizes["event"]
    unit = "records" if results.settings.patient else "patients"
    label = results.settings.outcome.label
    event = f"the event ({label})" if label else "the event"
    if not events.is_exact:
        return f"The study has {n:,} {unit}. The number with {event} is hidden, as it or its remainder is small."
    n_later = n - results.models[0]["n_patients"]
    split = f" Models were fitted on {n - n_later:,}, and tested on the {n_later:,} later ones."
    share = "" if results.settings.outcome.time else f" ({events.share_of(Count.exactly(n))})"
    during = " during follow-up" * bool(results.settings.outcome.time)
    sentence = f"The study has {n:,} {unit}, and {events}{share} had {event}{during}."
    if sampling := results.settings.sampling:
        sentence += f" They are a sample, and risks are for patients of whom {sampling.prevalence:.1%} have it."
    return sentence + split * (n_later >= results.limit)


def _which(results: Results, model: Row) -> str:
    stored = model["stored"]
    names = dict.fromkeys(stored.encoder.variables[index].predictor for index in stored.variables())
    used = [results.variable_name(name) for name in names if name in results.settings.predictors]
    uses = f" It uses {listing(used, 9)}." if used else "" if names else " It kept no predictor."
    if results.subject or not results.service:
        return f"The {model['name']} model.{uses}"
    if not results.served:
        why = results.service["reason"].replace("`serve`", "The study's `serve` setting")
        return f"{why} The best is {model['name']}.{uses}"
    approval = "It has not been approved, so a later night's fit may replace it."
    if results.service["is_approved"]:
        approval = (
            f"It was approved by {by}."
            if (by := results.service["approved_by"])
            else "It was approved."
        )
    return f"The {model['name']} model, version {model['model_version']}, is in service.{uses} {approval}"


def _how_well(results: Results, model: Row) -> str:
    tested = "later patients" if model["validation"] == "later" else "patients it had not seen"
    if model["estimate"] is None or (model["is_hidden"] and model["validation"] == "later"):
        return f"There are too few {tested} to say how well it does."
    if model["is_hidden"]:
        return "Its figures are hidden, as they would give away a small count."
    pair = (
        "one with the event and one without"
        if model["metric"] == "auc"
        else "one of whom had the event sooner"
    )
    return (
        f"Given two {tested}, {pair}, it picks the right one {model['estimate']:.0%} of the time, where a coin "
        f"would get 50%: {metric_name(model)} {interval(model).replace('(', '(95% interval ')}."
    )


def _against(results: Results) -> list[str]:
    in_use = [model for model in results.models if model["validation"] == "external"]
    if not in_use:
        return ["That is not known: no score in use was entered to compare it with."]
    ours = [leader for leader in results.leaders if leader["analysis"] != "existing"]
    if not ours:
        return ["This study fitted no model of its own. It judges what is in use."]
    return [comparisons.in_words(results, ours[0], score) for score in in_use]
