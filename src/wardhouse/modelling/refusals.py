"""Why a patient gets no risk: as a code, until it is shown."""

from dataclasses import dataclass

from wardhouse.spec.analysis import GIVEN

WORDS = {
    # Of the row, whatever the model. These come from `int_rows_to_score`.
    "no_id": "the row has no id",
    "repeated_id": "another row has the same id",
    "not_eligible": "does not meet the study's `where`",
    "in_doubt": "{} has a value that cannot be read",
    "uncovered": "the table of {} does not cover the time before this",
    # Of a cell, from `int_issues`.
    "blank": "{} is missing",
    "missing_code": "{} is missing",
    "out_of_range": "{} is outside its `range`",
    "unreadable": "{} is not a number",
    "undeclared": "{} is not one of its `levels`",
    # Of a value that one model knows too little of.
    "nothing_known": "every predictor is missing",
    "far_out": "{} is far beyond any training patient's",
    "impossible": "{} has a result that cannot be true",
    "two_units": "{} has results in two units",
    "unseen_level": "{} has a level that no training patient had",
    "rare_level": "{} has a level that was too rare to fit",
    "unlike_level": "{} has a level that was too rare to fit, and whose patients fare differently",
    "no_probability": "{} is outside 0 to 1",
}
GAPS = ("blank", "missing_code")


@dataclass(frozen=True)
class Refusal:
    code: str
    variable: str | None = None

    @property
    def words(self) -> str:
        return WORDS[self.code].format(self.variable)

    @property
    def for_the_ward(self) -> str:
        if self.code == "not_eligible":
            return "not the kind of patient that the model is for"
        if self.code in GAPS and self.variable and self.variable.startswith(GIVEN):
            return f"a value that the score {self.variable.removeprefix(GIVEN)} needs is missing"
        return self.words
