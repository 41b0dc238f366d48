"""A model in full, with a worked example: all that it takes to get the product's own risk by hand."""

from itertools import pairwise
from typing import Any

import numpy as np

from wardhouse.data.dataset import Dataset
from wardhouse.modelling.formula import WeightedTerm, WrittenScore
from wardhouse.report.blocks import Table
from wardhouse.report.results import Results, Row
from wardhouse.report.text import capital, listing
from wardhouse.report.written import Written
from wardhouse.spec import words

MAX_PARTS = 150
MINUS, TIMES = "\N{MINUS SIGN}", "\N{MULTIPLICATION SIGN}"


def blocks(results: Results, model: Row) -> list[Any]:
    if model["withheld"] and model["stored"].formula():
        return [f"The {model['name']} model's formula is withheld, as {model['withheld']}."]
    written = Written.of(results, model)
    if not written or written.n_parts > MAX_PARTS:
        return [
            f"The {model['name']} model has no formula that can be printed. "
            "Its risks are in the `scores` mart."
        ]
    patient = Dataset.made_up(written.encoder, written.example())
    [risks], scores = written.model.risks(patient), written.formula.scores
    tables = [_score(written, score, patient, is_competing=k > 0) for k, score in enumerate(scores)]
    if not written.model.horizons:
        how = f"The risk is 1 / (1 + exp({MINUS}score)). For the example it is {risks[0]:.1%}."
        return [_example(written), *tables, how]
    by_horizon = [
        f"{risk:.1%} by day {day:,}"
        for risk, day in zip(risks, written.model.horizons, strict=True)
    ]
    return [
        _example(written),
        *tables,
        _baselines(written),
        f"{_steps(scores)} For the example it is {listing(by_horizon)}.",
    ]


def _example(written: Written) -> str:
    [values], described = written.example(), []
    for index in written.model.variables():
        variable, value = written.encoder.variables[index], values[index]
        if not variable.feature:
            shown = variable.levels[int(value)] if variable.levels else value * variable.unit
            name = written.results.variable_name(variable.name)
            described.append(
                f"{name} {words.value(written.results.settings, variable.name, shown)}"
            )
    has_features = len(described) < len(written.model.variables())
    described += ["the codes and tests in the table"] * has_features
    about = f", with {'; '.join(described)}" if described else ""
    return f"The {written.row['name']} model in full follows. Its worked example is a made-up patient{about}."


def _score(written: Written, score: WrittenScore, patient: Dataset, *, is_competing: bool) -> Table:
    total = score.constant
    rows = [["Constant", f"{score.constant:.6g}", "1", f"{score.constant:z.4g}"]] * bool(
        score.constant
    )
    for part in map(written.scaled, score.parts):
        value = patient.matrix([part.term])[0, 0] * written.encoder.unit_of(part.term)
        value = float(np.clip(value, *part.limits)) if part.limits else value
        added = part.weight * (np.interp(value, part.x, part.y) if part.x else value)
        total += added
        coefficient = "by its points" if part.x else f"{part.weight:.6g}"
        rows.append(
            [
                capital(written.name(part)) + _detail(written, part),
                coefficient,
                f"{value:z.6g}",
                f"{added:z.4g}",
            ]
        )
    which = "for the competing event" if is_competing else "for the event"
    caption = (
        f"The {written.row['name']} model's score {which}: add up each coefficient times its term. A number is in "
        "its own unit, and a statement is 1 if it is true and 0 if not."
    )
    header = ["Term", "Coefficient", "Example's value", "Adds"]
    rows.append(["Score", "", "", f"{total:z.4g}"])
    return Table(
        " ".join([caption, *_notes(written, score)]), header, rows, emphasised=[len(rows) - 1]
    )


def _detail(written: Written, part: WeightedTerm) -> str:
    if part.x:
        points = (f"{x:.4g}: {part.weight * y:z.3f}" for x, y in zip(part.x, part.y, strict=True))
        return f". Points: {'; '.join(points)}"
    is_number = written.encoder.terms[part.term].factors[0].level is None
    return (
        f", kept within {part.limits[0]:z.5g} to {part.limits[1]:z.5g}"
        if part.limits and is_number
        else ""
    )


def _notes(written: Written, score: WrittenScore) -> list[str]:
    notes, factors = (
        [],
        [factor for part in score.parts for factor in written.encoder.terms[part.term].factors],
    )
    if any(part.x for part in score.parts):
        notes.append(
            "A term with points adds what they give: straight between two, and flat beyond the last."
        )
    if any(written.encoder.variables[factor.variable].feature for factor in factors):
        notes.append("A code that is absent, or a test that was not done, adds nothing.")
    splines = {(factor.variable, factor.n_knots) for factor in factors if factor.bend}
    for variable, n_knots in (
        (written.encoder.variables[index], n) for index, n in sorted(splines)
    ):
        knots = ", ".join(f"{knot * variable.unit:.6g}" for knot in variable.knots[n_knots])
        notes.append(f"The knots of {written.results.variable_name(variable.name)} are {knots}.")
    if splines:
        notes.append(
            f"With a and b the last two knots, bend j of x is [c(knot j) {MINUS} c(a) (b {MINUS} knot j) / "
            f"(b {MINUS} a) + c(b) (a {MINUS} knot j) / (b {MINUS} a)] / (b {MINUS} knot 1)², where c(k) is "
            f"(x {MINUS} k)³ if x is over k, and otherwise 0."
        )
    return notes


def _baselines(written: Written) -> Table:
    columns: dict[str, tuple[float, ...]] = {}
    for cause, score in zip(("Event", "Competing event"), written.formula.scores, strict=False):
        columns |= {cause: score.baselines} | (
            {f"{cause}'s slope": score.slopes} if score.slopes else {}
        )
    rows = [
        [f"{start:,.0f} to {end:,.0f}", *(f"{column[k]:.6g}" for column in columns.values())]
        for k, (start, end) in enumerate(pairwise([0, *written.formula.ends]))
    ]
    return Table(
        f"The {written.row['name']} model's baseline rates, a day.", ["Days", *columns], rows
    )


def _steps(scores: tuple[WrittenScore, ...]) -> str:
    def rate(score: WrittenScore) -> str:
        if score.floor is None:
            return f"baseline {TIMES} exp({f'slope {TIMES} ' * bool(score.slopes)}score)"
        return f"baseline + score, and at least {score.floor:.6g}"

    if len(scores) == 1:
        return (
            f"In each interval the rate is {rate(scores[0])}. With H the sum of each interval's rate {TIMES} its "
            f"days, up to the day that you want, the risk is 1 {MINUS} exp({MINUS}H)."
        )
    return (
        f"In each interval the event's rate, a, is its {rate(scores[0])}. The competing event's, b, is its "
        f"{rate(scores[1])}. Start with S = 1. An interval of d days adds S {TIMES} a / (a + b) {TIMES} "
        f"(1 {MINUS} exp({MINUS}(a + b) d)) to the risk, and then multiplies S by exp({MINUS}(a + b) d)."
    )
