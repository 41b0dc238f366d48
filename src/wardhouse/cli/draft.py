"""The study block that `wardhouse add` drafts, as commented YAML."""

import json
import re
from collections.abc import Iterator, Sequence

import pandas as pd

from wardhouse.cli import vocabulary
from wardhouse.cli.objections import blanks_are_a_level, objection
from wardhouse.cli.profile import MAX_AGE, Profile
from wardhouse.cli.vocabulary import says
from wardhouse.errors import StudyError
from wardhouse.names import folded, words_of
from wardhouse.readers import undeclared
from wardhouse.readers.columns import ExtractTable
from wardhouse.readers.people import is_named_for_a_person
from wardhouse.spec.outcome import time_unit_in
from wardhouse.spec.variables import YES_NO

MAX_LISTED = 12
IMPUTE_ABOVE = 0.1  # of patients lost to missing predictors
LONGEST_IN_MONTHS = 360  # a follow-up that reaches further is taken to be in days


def quoted(text: str) -> str:
    """A YAML string that is still this text after dbt has rendered it as Jinja."""
    return json.dumps(
        re.sub(r"\{(?=[{%#])", "{{ '{' }}", text), ensure_ascii=not text.isprintable()
    )


def slug(name: str, taken: set[str]) -> str:
    """A name that YAML reads as text and formulas take without backticks."""
    base = "_".join(words_of(name.partition(" [duplicate ")[0])) or "column"
    if base[0].isdigit() or base in ("y", "n", "yes", "no", "on", "off", "true", "false", "null"):
        base = f"x_{base}"
    free_name = next(
        n for n in (base, *(f"{base}_{i}" for i in range(2, len(taken) + 3))) if n not in taken
    )
    taken.add(free_name)
    return free_name


def event_codes(outcome: Profile, asked: list[str] | None) -> list[str]:
    """Those that the user gave or, of two values, the one that plainly means the event."""
    if asked:
        known = {folded(level): level for level in outcome.levels}
        keys = [re.sub(r"^(-?\d+)\.0+$", r"\1", folded(code)) for code in asked]
        if absent := [code for code, key in zip(asked, keys, strict=True) if key not in known]:
            raise StudyError(
                f"`{outcome.name}` never has the value `{absent[0]}`. Leave out --event to see "
                "its values in the draft."
            )
        return [known[key] for key in keys]
    if outcome.name in vocabulary.ABSENCE:
        # In CDISC's `CNSR`, 0 is the event and any other number a reason for censoring.
        plain = [level for level in outcome.levels if folded(level) in YES_NO[False]]
        return plain if outcome.n_distinct == 2 or folded(outcome.name) == "cnsr" else []
    if outcome.n_distinct != 2 or outcome.name in vocabulary.EITHER_WAY:
        return []
    a, b = outcome.levels
    for event, other in ((a, b), (b, a)):
        # `1` beside `2` may be either.
        if says(other) is False and says(event) is not False and folded(other) != "f":
            return [event]
        if says(event) and says(other) is None and not event.isdigit() and len(event) > 1:
            return [event]
    return []


class Draft:
    def __init__(
        self, table: ExtractTable, outcome: str, asked: list[str] | None, time: str | None
    ):
        names = (
            table.require(outcome, "--outcome").name,
            time and table.require(time, "--time").name,
        )
        # REDCap gives each repeat of a form a row of its own, with nothing else in it.
        repeat = table.find("redcap_repeat_instance")
        self.where = "redcap_repeat_instance is null" if repeat else None
        [n_rows] = table.one("count(*)")
        condition = f"{repeat.text} is null" if repeat else "true"
        profiles = {
            name: Profile.of(column, n_rows, condition) for name, column in table.columns.items()
        }
        self.outcome, self.time = profiles.pop(names[0]), profiles.pop(names[1] or "", None)
        if not self.outcome.n_values:
            advice = (
                "Sum up the repeating form that holds it in a model" if repeat else "Name another"
            )
            raise StudyError(f"`{self.outcome.name}` is empty in every row of a patient. {advice}.")
        # CDISC gives the unit of `AVAL` in `AVALU`.
        units = profiles.get(f"{names[1]}U")
        self.stated_unit = " ".join(units.levels) if units and units.n_distinct == 1 else ""
        self.events = event_codes(self.outcome, asked)

        others = list(profiles.values())
        ids = [
            p
            for p in others
            if p.has_id_name and not p.share_missing and p.name not in vocabulary.CLINICIAN
        ]
        unnamed = [p for p in others[:1] if p.is_id]
        self.id = next((p for p in [*ids, *unnamed] if p.is_unique), None)
        self.person = next(
            (p for p in ids if not p.is_unique and is_named_for_a_person(p.name)), None
        )

        candidates = [table.columns[name] for name in profiles]
        is_of_returns = self.outcome.name in vocabulary.RETURN
        self.at = undeclared.likely_at(table, candidates, is_of_returns=is_of_returns)

        event, code = None, self.outcome.code
        if self.events:
            event = code.isin([folded(event_value) for event_value in self.events]).where(
                code.notna()
            )
        neighbours = {"".join(words_of(name)) for name in table.columns}
        self.columns = [
            (
                profile,
                _of_redcap(profile, table)
                or objection(profile, self.outcome.name, event, neighbours),
            )
            for profile in others
            if profile is not self.id and profile is not self.person
        ]
        self.kept = [profile for profile, reason in self.columns if reason is None]

    @property
    def time_unit(self) -> str | None:
        if not self.time or self.time.type == "INTERVAL":
            return "days"
        if unit := time_unit_in(self.time.name) or time_unit_in(self.stated_unit):
            return unit
        is_long = self.time.number[~self.time.is_missing].max() > LONGEST_IN_MONTHS
        is_short = self.stated_unit or {"min", "mins", "minutes", "seconds"} & {
            *words_of(self.time.name)
        }
        return "days" if is_long and not is_short else None

    @property
    def questions(self) -> list[str]:
        """What the draft leaves open. The build asks for each."""
        asked = []
        if not self.events or self.outcome.n_distinct > len(self.events) + len(self.non_events):
            asked.append(f"which values of {self.outcome.name} mean the event, and which do not")
        if self.time and not self.time_unit:
            asked.append(f"which unit {self.time.name} is in")
        return asked

    @property
    def non_events(self) -> list[str]:
        others = [level for level in self.outcome.levels if level not in self.events]
        is_plain = len(others) == 1 or folded(self.outcome.name) == "cnsr"
        return others if self.events and is_plain else []

    def lines(self) -> Iterator[str]:
        if self.id:
            yield f"id: {quoted(self.id.name)}"
        if self.person:
            yield "# Some people have several rows. To use one row each, add a `where`."
            yield f"patient: {quoted(self.person.name)}"
        if self.at:
            yield f"at: {quoted(self.at.name)}  # when each prediction is made"
        yield (
            f"where: {quoted(self.where)}  # the main row of each record"
            if self.where
            else "# where: age >= 18"
        )
        yield "outcome:"
        yield from (f"  {line}" for line in self._outcome())
        yield "# Keep only what is known at the moment the prediction would be made."
        yield "predictors:"
        taken, left_out = {"outcome", "intercept", "horizon_days"}, []
        for profile, reason in self.columns:
            name = slug(profile.name, taken)
            if reason is None:
                yield f"  {_predictor(name, profile)}"
            else:
                # Its values stay out of this file, which goes into git.
                kind = "numeric" if profile.is_numeric else "categorical"
                codes = f", missing: {profile.sentinels}" if profile.sentinels else ""
                left_out.append(
                    f"  # {name}: {{type: {kind}, column: {quoted(profile.name)}{codes}}}  # "
                    f"{reason}"
                )
        yield from ["  # Left out:", *left_out] if left_out else []
        if self.kept:
            gaps = [
                profile.is_missing & (not (profile.is_set or blanks_are_a_level(profile)))
                for profile in self.kept
            ]
            if (lost := pd.concat(gaps, axis=1).any(axis=1).mean()) > IMPUTE_ABOVE:
                yield f"missing: impute  # {lost:.0%} of rows lack some predictor"
        yield "analyses:"
        yield "  prediction: {}  # the best of five kinds of model"
        others = ["time_to_event"] if self.time else ["logit", "classifiers", "model_search"]
        others = others[:1] if any(profile.is_set for profile in self.kept) else others
        yield from (f"  # {name}: {{}}" for name in others)

    def _outcome(self) -> Iterator[str]:
        levels = self.outcome.levels if self.outcome.n_distinct <= MAX_LISTED else {}
        if levels:
            yield (
                "# Its values: "
                f"{', '.join(f'{quoted(level)} ({n:,})' for level, n in levels.items())}"
            )
        else:
            yield (
                "# For a number, replace `column` and `event` with a line like `expression: "
                "systolic >= 140`."
            )
        yield f"column: {quoted(self.outcome.name)}"
        note = "" if self.events else "  # Which values mean the event?"
        if self.events and self.outcome.name in vocabulary.ABSENCE:
            note = "  # The event is that this flag is not set."
        yield f"event: {_listed(self.events)}{note}"
        if self.outcome.no_answers:
            yield f"missing: {_listed(self.outcome.no_answers)}"
        if self.non_events:
            yield f"no_event: {_listed(self.non_events)}"
        elif len(levels) > 2:
            yield "# Sort its other values into `no_event`, `missing` and, with a time, `competing`."
            yield "no_event: []"
        if self.outcome.share_missing:
            yield (
                f"# {self.outcome.share_missing:.0%} are blank, and are scored. If blank means no "
                "event, add null to `no_event`."
            )
        if self.time:
            yield f"time: {quoted(self.time.name)}"
            yield f"time_unit: {self.time_unit or ' # Is it in hours, days, weeks, months or years?'}"


def _listed(codes: Sequence[str | float]) -> str:
    return f"[{', '.join(quoted(code) if isinstance(code, str) else str(code) for code in codes)}]"


def _of_redcap(profile: Profile, table: ExtractTable) -> str | None:
    is_status = profile.name.endswith("_complete") and set(profile.levels) <= {"0", "1", "2"}
    if profile.name.startswith("redcap_repeat") or (is_status and table.find("record_id")):
        return "it is REDCap's own record of a form"
    if not profile.n_values and table.find("redcap_repeat_instance"):
        return "it is empty but for repeating forms; sum those up in a model of your own"
    return None


def _predictor(name: str, profile: Profile) -> str:
    if profile.is_set:
        column = f", column: {quoted(profile.name)}" * (folded(profile.name) != name)
        return f"{name}: {{type: codes{column}}}  # a term for each code or choice; a blank is none"
    keys, notes = {"type": "numeric" if profile.is_numeric else "categorical"}, []
    if folded(profile.name) != name:
        keys["column"] = quoted(profile.name)
    codes: list[str | float] = [*profile.sentinels, *profile.no_answers]
    if codes:
        keys["missing"] = _listed(codes)
        notes.append("taken for codes that mean missing")
    if profile.has_impossible_ages:
        keys["range"] = f"[0, {MAX_AGE}]"
        notes.append("some ages are impossible, and count as missing")
    elif profile.is_numeric and profile.has_a_far_heap:
        notes.append(
            "its highest value is common and far from the rest: is it a code for `missing`?"
        )
    if profile.is_numeric and profile.has_limits:
        keys["at_limit"] = "true"
        notes.append("a result with < or > is read as its limit")
    if not profile.is_numeric:
        meanings = {says(level): level for level in profile.levels}
        is_yes_no = profile.n_distinct == 2 and set(meanings) == {True, False}
        keys["reference"] = quoted(meanings[False] if is_yes_no else next(iter(profile.levels)))
        notes += _of_levels(profile)
    if blanks_are_a_level(profile):
        keys["if_missing"] = quoted("not recorded")
    if profile.share_missing >= 0.005:
        notes.append(f"{profile.share_missing:.0%} missing")
    if profile.name in vocabulary.STAY:
        notes.append("known only at discharge")
    line = f"{name}: {{{', '.join(f'{key}: {value}' for key, value in keys.items())}}}"
    return f"{line}  # {'; '.join(notes)}" if notes else line


def _of_levels(profile: Profile) -> list[str]:
    if profile.n_distinct <= 2:
        return []
    notes = [f"{profile.n_distinct} levels"]
    if profile.name in vocabulary.SITE:
        notes.append("name it as `site` to hold each out in turn")
    elif not profile.n_unreadable and profile.name not in vocabulary.CODE:
        notes.append("make it numeric if it is a count")
    return notes
