"""The study block that `wardhouse add` drafts, as commented YAML."""

import json
import re
from collections.abc import Iterator

import pandas as pd

from wardhouse.cli.profile import Profile
from wardhouse.errors import StudyError
from wardhouse.names import folded, words_of
from wardhouse.spec.variables import YES_NO

MAX_LISTED = 12
IMPUTE_ABOVE = 0.1  # of patients lost to missing predictors
SAYS_YES = {*YES_NO[True], "positive", "pos", "present", "dead", "died", "case", "abnormal"}
SAYS_NO = {*YES_NO[False], "negative", "neg", "absent", "alive", "control", "normal", "none"}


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
    found = next(
        n for n in (base, *(f"{base}_{i}" for i in range(2, len(taken) + 3))) if n not in taken
    )
    taken.add(found)
    return found


def _says(level: str) -> bool | None:
    words = set(words_of(level))
    is_yes, is_no = words <= SAYS_YES, words <= SAYS_NO
    return None if is_yes == is_no else is_yes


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
    if outcome.n_distinct != 2:
        return []
    a, b = outcome.levels
    for event, other in ((a, b), (b, a)):
        # `1` beside `2` may be either.
        if _says(other) is False and _says(event) is not False and folded(other) != "f":
            return [event]
        if _says(event) and _says(other) is None and not event.isdigit() and len(event) > 1:
            return [event]
    return []


class Draft:
    def __init__(
        self, profiles: list[Profile], outcome: Profile, events: list[str], time: Profile | None
    ):
        self.outcome, self.events, self.time = outcome, events, time
        others = [p for p in profiles if p is not outcome and p is not time]
        named = [p for p in others if p.has_id_name and not p.share_missing]
        unnamed = [p for p in others[:1] if p.is_id]
        self.id = next((p for p in [*named, *unnamed] if p.is_unique), None)
        self.person = next(
            (p for p in named if not p.is_unique and p.n_distinct > p.n_values / 20), None
        )
        event = None
        if events:
            event = outcome.code.isin([folded(code) for code in events]).where(outcome.code.notna())
        names = {"".join(words_of(profile.name)) for profile in profiles}
        rest = [p for p in others if p is not self.id and p is not self.person]
        self.columns = [(profile, profile.objection(event, names)) for profile in rest]
        self.kept = [profile for profile, objection in self.columns if objection is None]

    def lines(self) -> Iterator[str]:
        if self.id:
            yield f"id: {quoted(self.id.name)}"
        if self.person:
            yield "# Some people have several rows. To use one row each, add a `where`."
            yield f"patient: {quoted(self.person.name)}"
        yield "# where: age >= 18"
        yield "outcome:"
        yield from (f"  {line}" for line in self._outcome())
        yield "# Keep only what is known at the moment the prediction would be made."
        yield "predictors:"
        taken, left_out = {"outcome", "intercept", "horizon_days"}, []
        for profile, objection in self.columns:
            name = slug(profile.name, taken)
            if objection is None:
                yield f"  {_predictor(name, profile)}"
            else:
                # Its values stay out of this file, which goes into git.
                kind = "numeric" if profile.is_numeric else "categorical"
                codes = f", missing: {profile.sentinels}" if profile.sentinels else ""
                left_out.append(
                    f"  # {name}: {{type: {kind}, column: {quoted(profile.name)}{codes}}}  # "
                    f"{objection}"
                )
        yield from ["  # Left out:", *left_out] if left_out else []
        if self.kept:
            gaps = [profile.is_missing for profile in self.kept]
            if (lost := pd.concat(gaps, axis=1).any(axis=1).mean()) > IMPUTE_ABOVE:
                yield f"missing: impute  # {lost:.0%} of rows lack some predictor"
        yield "analyses:"
        yield from (
            ["  time_to_event: {}"]
            if self.time
            else ["  logit: {}", "  # classifiers: {}", "  # model_search: {}"]
        )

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
        yield f"event: [{', '.join(map(quoted, self.events))}]" + (
            "" if self.events else "  # List the values that mean the event."
        )
        others = [level for level in levels if level not in self.events]
        if self.events and len(others) == 1:
            yield f"no_event: [{quoted(others[0])}]"
        elif len(levels) > 2:
            yield "# Sort its other values into `no_event`, `missing` and, with a time, `competing`."
            yield "no_event: []"
        if self.outcome.share_missing:
            yield (
                f"# {self.outcome.share_missing:.0%} are blank, and are scored. If blank means no "
                "event, add null to `no_event`."
            )
        if self.time:
            yield f"time: {quoted(self.time.name)}  # in days"


def _predictor(name: str, profile: Profile) -> str:
    keys, notes = {"type": "numeric" if profile.is_numeric else "categorical"}, []
    if folded(profile.name) != name:
        keys["column"] = quoted(profile.name)
    if profile.sentinels:
        keys["missing"] = str(profile.sentinels)
        notes.append("taken for a code that means missing")
    if not profile.is_numeric:
        meanings = {_says(level): level for level in profile.levels}
        is_yes_no = profile.n_distinct == 2 and set(meanings) == {True, False}
        keys["reference"] = quoted(meanings[False] if is_yes_no else next(iter(profile.levels)))
        if profile.n_distinct > 2:
            notes.append(
                f"{profile.n_distinct} levels"
                + "; make it numeric if it is a count" * (not profile.n_unreadable)
            )
    if profile.share_missing >= 0.005:
        notes.append(f"{profile.share_missing:.0%} missing")
    line = f"{name}: {{{', '.join(f'{key}: {value}' for key, value in keys.items())}}}"
    return f"{line}  # {'; '.join(notes)}" if notes else line
