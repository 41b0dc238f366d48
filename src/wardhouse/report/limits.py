"""What the checks found of each model, and the limits of the study."""

import re
from collections.abc import Iterator
from typing import Any

from wardhouse.report.blocks import Bullets, Heading
from wardhouse.report.disclosure import HIDDEN
from wardhouse.report.results import Results, Row
from wardhouse.report.text import capital, listing
from wardhouse.spec import words

MAX_CHECKS = 15


def _concerns(results: Results, model: Row) -> list[str]:
    """Failures first, each with its variable's label in place of its name."""
    found = results.rows(
        f"from {results.of('model_checks', model)} where status in ('failed', 'caution') "
        "order by status desc, check_name, horizon_days, variable"
    )
    messages, is_telling = [], model["is_hidden"] or not results.counts.sizes["event"].is_exact
    for check in found:
        message = check["message"]
        if check["variable"] and check["check_name"] != "independent_rows":
            name, label = re.escape(check["variable"]), results.variable_name(check["variable"])
            message = re.sub(
                rf"(?<![\w`(]){name}(?!\w)", label.replace("\\", r"\\"), message, count=1
            )
        if is_telling:
            message = re.sub(
                r"(?<![\w.-])-?\d(?:[\d,.]*\d)?(?!\w| is ideal| days)", f"[{HIDDEN}]", message
            )
        messages.append(capital(message))
    return list(dict.fromkeys(messages))


def in_brief(results: Results, model: Row) -> list[str]:
    """The first sentence of each, which says what is wrong and where."""
    return list(
        dict.fromkeys(
            re.split(r"(?<=[a-z)\]\d]\.) (?=[A-Z`])", own)[0] for own in _concerns(results, model)
        )
    )


def blocks(results: Results) -> Iterator[Any]:
    for model in results.leaders:
        found = _concerns(results, model)
        more = [f"The `model_checks` mart has {len(found) - MAX_CHECKS} more."] * (
            len(found) > MAX_CHECKS
        )
        yield Heading(f"Of the {model['name']} model: {model['verdict']}")
        yield Bullets([*found[:MAX_CHECKS], *more] or ["No check raised a concern."])
    if general := list(_of_study(results)):
        yield from (Heading("Of the study"), Bullets(general))


def _of_study(results: Results) -> Iterator[str]:
    shifted = results.rows(
        f"select distinct variable from {results.of('drift')} where is_shifted order by all"
    )
    if shifted:
        names = listing([results.variable_name(row["variable"]) for row in shifted])
        yield f"The data changed since the run before, in {names}. Find out why."
    if results.models[0]["validation"] != "later":
        yield "Held-out patients came from the same extract. Another hospital, or next year, may give worse results."
    if len(results.models) > 1 and set(results.presenters) != {"prediction"}:
        yield "Models were compared on the same folds, so the figure of the best one is slightly optimistic."
    coded = [
        results.variable_name(name)
        for name, own in results.counts.variables.items()
        if any(words.level(level).startswith("code ") for level in own.levels)
    ]
    if coded:
        yield (
            f"The levels of {listing(coded)} are the extract's own codes, so look up what each means. The "
            "study's `levels` can name them."
        )
