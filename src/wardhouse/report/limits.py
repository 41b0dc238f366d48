"""What the checks found of each model, and the limits of the study."""

import re
from collections.abc import Iterator
from typing import Any

from wardhouse.report import nightly
from wardhouse.report.blocks import Bullets, Heading, Nightly
from wardhouse.report.results import Results, Row
from wardhouse.report.text import capital, listing
from wardhouse.spec import words

MAX_CHECKS = 15


def _concerns(results: Results, model: Row) -> list[str]:
    """Failures first, each with its variable's label in place of its name."""
    messages = []
    for check in results.disclosed.concerns(model):
        message = check["message"]
        if check["variable"] and check["check_name"] != "independent_rows":
            name, label = re.escape(check["variable"]), results.variable_name(check["variable"])
            message = re.sub(
                rf"(?<![\w`(]){name}(?!\w)", label.replace("\\", r"\\"), message, count=1
            )
        messages.append(capital(message))
    return list(dict.fromkeys(messages))


def in_brief(results: Results, model: Row) -> list[str]:
    """The first sentence of each, which says what is wrong and where."""
    return list(
        dict.fromkeys(
            re.split(r"(?<=[a-z)\]\d]\.) (?=[A-Z`])", concern)[0]
            for concern in _concerns(results, model)
        )
    )


def blocks(results: Results) -> Iterator[Any]:
    for model in results.leaders:
        concerns = _concerns(results, model)
        n_more = len(concerns) - MAX_CHECKS
        more = [f"The `model_checks` mart has {n_more} more."] if n_more > 0 else []
        yield Heading(f"Of the {model['name']} model: {model['verdict']}")
        yield Bullets([*concerns[:MAX_CHECKS], *more] or ["No check raised a concern."])
    if general := list(_of_study(results)):
        yield from (Heading("Of the study"), Bullets(general))
    shifted = results.rows(f"from {results.of('drift')}")
    yield Nightly("drift", list(filter(None, [nightly.drift(shifted, results.settings)])))


def _of_study(results: Results) -> Iterator[str]:
    if results.models[0]["validation"] != "later":
        yield "Held-out patients came from the same extract. Another hospital, or next year, may give worse results."
    if len(results.disclosed.models) > 1 and set(results.settings.chosen) != {"prediction"}:
        yield "Models were compared on the same folds, so the figure of the best one is slightly optimistic."
    coded = [
        results.variable_name(name)
        for name, described in results.disclosed.predictors.described.items()
        if any(words.level(level).startswith("code ") for level in described.levels)
    ]
    if coded:
        yield (
            f"The levels of {listing(coded)} are the extract's own codes, so look up what each means. The "
            "study's `levels` can name them."
        )
