"""A study's extracts, opened and checked, and the recipe that tells the SQL models how to read them."""

import re
from dataclasses import asdict
from typing import Any

import yaml

from wardhouse.errors import StudyError
from wardhouse.readers import load, reading
from wardhouse.readers.columns import ExtractTable
from wardhouse.readers.extract import Source
from wardhouse.runtime import events, work
from wardhouse.runtime.plan import ExtractFacts, Plan
from wardhouse.spec import study as spec
from wardhouse.spec.follow_up import round_times
from wardhouse.spec.outcome import DAYS_IN
from wardhouse.spec.variables import rules_of

LIMITS = {
    "levels": spec.MAX_LEVELS,
    "length": spec.MAX_LEVEL_LENGTH,
    "terms": spec.MAX_TERMS,
    "products": spec.MAX_PRODUCTS,
    "set_terms": spec.MAX_SET_TERMS,
}
CLOCK = re.compile(r"(?i)\b(current_\w+|localtime\w*|(now|today|ago|age|\w+_timestamp)\s*\()")


def sources_of(cursor: work.Cursor, plan: Plan) -> list[Source]:
    """The study's own extract, and then any extract to score."""
    listing, extra = plan.listing, plan.block.score.extract
    meta, score_meta = (
        yaml.load(text, yaml.CSafeLoader) for text in (listing.meta, listing.score_meta)
    )
    sources = [Source(cursor, listing.relation or "", meta, work.SCHEMA, f"extract: {plan.study}")]
    if extra:
        copy = f"extract to score: {plan.study}"
        sources.append(
            Source(cursor, listing.score_relation or "", score_meta, work.SCHEMA, copy, extra)
        )
    return sources


def extract_of(cursor: work.Cursor, plan: Plan) -> ExtractTable:
    """The study's own extract again, once it has been read."""
    assert plan.extract
    return ExtractTable(cursor, plan.extract.relation, sources_of(cursor, plan)[0].settings)


def read(cursor: work.Cursor, plan: Plan) -> tuple[dict[str, Any], ExtractFacts, bool]:
    """The recipe, what the gate needs of the extract, and whether the same files must give the same rows."""
    study, variables, sources = plan.block, rules_of(plan.block), sources_of(cursor, plan)
    cursor.execute(plan.clock.statements)
    tables: list[ExtractTable] = []
    readings = []
    for source in sources:
        with source.named():
            tables.append(source.open(tables[0] if tables else None))
            # With a version to serve, a row that cannot be read must not cost the others their risks.
            readings.append(reading.of(study, variables, tables[-1], is_forgiving=plan.can_serve))
    products = [
        product for settings in study.chosen.values() for product in settings.products(study)
    ]
    parts = [part for product in products for part in product.parts]
    templated = set(plan.templates.values())
    described = [
        asdict(rules)
        | {"column_name": rules.column}
        # Its values change only when the extract does.
        | {
            "is_steady": rules.role != "time"
            and rules.expression not in templated
            and not CLOCK.search(rules.expression or "")
        }
        for rules in variables
    ]
    groups = {
        each["variable"]: each
        for each in described
        if each["is_subgroup"] or each["role"] == "site"
    }
    recipe = {
        "study": plan.study,
        "clock": plan.clock.statements,
        "variables": described,
        "groups": list(groups.values()),
        "has_steady_inputs": all(
            each["is_steady"] for each in described if each["variable"] in study.inputs
        ),
        "readings": [asdict(each) for each in readings],
        "products": [
            {"parts": [part._asdict() for part in p.parts], "is_candidate": p.is_candidate}
            for p in products
        ],
        "splines": sorted({(part.variable, part.n_knots) for part in parts if part.n_knots}),
        "has_sets": bool(study.sets),
        "show": study.score.show,
        "needs_non_events": not all(settings.is_timed(study) for settings in study.chosen.values()),
        "days_per_time_unit": DAYS_IN[study.outcome.time_unit],
        "round_times": [time._asdict() for time in round_times(study)],
        "within_days": study.outcome.within_days,
        "quiet_hours": study.quiet_hours,
        "has_gap_terms": study.has_gap_terms,
        "limits": LIMITS,
    }
    facts = _facts(cursor, plan, tables[0], readings)
    return recipe, facts, all(each.is_repeatable for each in readings)


def _facts(
    cursor: work.Cursor, plan: Plan, main: ExtractTable, readings: list[reading.Reading]
) -> ExtractFacts:
    loaded, n_invalid = load.Loaded.of(cursor, main.relation), None
    if main.find("return_outcome") and (flag := main.find("is_invalid")):  # from `readmissions`
        [n_invalid] = main.one("count(*)", f"{flag.raw} = 'true'")
    doubts = {doubt.name: doubt.message for each in readings for doubt in each.doubts}
    event_tables = events.of_models(cursor, plan.listing.lineage)
    for table in (table for table in event_tables if table.fault):
        if table.name not in doubts:
            raise StudyError(
                f"{table.fault} Whose those are cannot be told, as the extract lacks the column `{table.name}`.",
                check="values_are_readable",
            )
        doubts[table.name] = table.fault
    undated = (
        f"{t.n_undated:,} of the {t.n_events:,} in `{t.name}`" for t in event_tables if t.n_undated
    )
    return ExtractFacts(
        relation=main.relation,
        n_passed_over=loaded.n_passed_over,
        ends_in_line_break=loaded.ends_in_line_break,
        n_invalid_stays=n_invalid,
        n_undated_events=sum(table.n_undated for table in event_tables) if event_tables else None,
        undated_events=", ".join(undated),
        doubts={
            name: message
            or f"The `at` of `{name}` is no date or time. Correct it, or list such codes under `extract.missing`."
            for name, message in doubts.items()
        },
    )
