"""What `wardhouse add` learns of each column, and whether to offer it as a predictor."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from wardhouse.errors import StudyError
from wardhouse.names import words_of
from wardhouse.readers.columns import ROW, Column
from wardhouse.stats.discrimination import auc

MAX_ROWS = 200_000
MAX_MISSING = 0.2
MAX_LEVELS = 50
MAX_CODES = 5  # whole numbers with no more values than this are taken for codes
SENTINELS = (-9999, -999, -99, -9, 99, 999, 9999, 99999)

ID_WORDS = {
    "id",
    "ids",
    "seqn",
    "mrn",
    "sno",
    "uid",
    "uuid",
    "identifier",
    "patid",
    "pid",
    "subjid",
    "usubjid",
    "patientid",
    "caseid",
    "nbr",
}
WHO_WORDS = {
    "patient",
    "subject",
    "case",
    "record",
    "encounter",
    "row",
    "no",
    "number",
    "nr",
    "index",
    "column",
    "1",
}
PRIVATE_WORDS = {
    "name", "surname", "forename", "firstname", "lastname", "initials", "address", "street", "phone",
    "telephone", "email", "postcode", "zip", "zipcode", "ssn", "nhs", "dob", "birth", "birthdate",
}  # fmt: skip
LATER_WORDS = {"death", "died", "dead", "deceased", "mortality", "exit", "censored"}
FOLLOW_UP = r"^time|^days|days$|\wday$|follow ?up|futime|^surv|^t (stop|end)$"
TEXT_WORDS = {"note", "notes", "comment", "comments", "remarks", "narrative"}


@dataclass(eq=False)
class Profile:
    name: str
    text: pd.Series  # null where missing
    code: pd.Series  # the same with spellings merged
    number: pd.Series
    share_dates: float
    is_ambiguous: bool

    @classmethod
    def of(cls, column: Column, n_rows: int) -> "Profile":
        try:
            number, is_ambiguous = column.number(), False
        except StudyError:
            number, is_ambiguous = column.number("."), True
        frame = (
            column.table.cursor.sql(
                f"select text, wardhouse_text.code(text, true) as code, number, "
                f"wardhouse_text.looks_like_date(text) as is_date "
                f"from (select {column.text} as text, {number} as number from {column.table.source} "
                f"where {ROW} % {-(-n_rows // MAX_ROWS)} = 0)"
            )
            .to_arrow_table()
            .to_pandas()
        )
        share_dates = float(
            frame["is_date"].dropna().astype(float).sum() / max(1, frame["text"].count())
        )
        return cls(
            column.name,
            frame["text"],
            frame["code"],
            frame["number"].astype(float),
            share_dates,
            is_ambiguous,
        )

    @cached_property
    def levels(self) -> dict[str, int]:
        """Each level in its commonest spelling with its count, the most frequent first."""
        counted = pd.DataFrame({"code": self.code, "text": self.text}).value_counts().reset_index()
        counted = counted.sort_values(["count", "text"], ascending=[False, True])
        merged = counted.groupby("code").agg(text=("text", "first"), n=("count", "sum"))
        merged = merged.sort_values(["n", "text"], ascending=[False, True])
        return {
            code if re.fullmatch(r"-?\d+", str(code)) else text: n
            for code, text, n in merged.itertuples()
        }

    @property
    def n_values(self) -> int:
        return int(self.text.count())

    @cached_property
    def is_missing(self) -> pd.Series:
        return self.text.isna() | self.number.isin(self.sentinels)

    @property
    def share_missing(self) -> float:
        return float(self.is_missing.mean())

    @cached_property
    def n_distinct(self) -> int:
        return self.code.nunique()

    @property
    def n_unreadable(self) -> int:
        return self.n_values - int(self.number.count())

    @property
    def is_whole(self) -> bool:
        return bool((self.number.dropna() % 1 == 0).all())

    @cached_property
    def is_numeric(self) -> bool:
        is_padded = self.text.dropna().str.match(r"0\d").any() and self.is_whole
        has_few = self.n_distinct <= (MAX_CODES if self.is_whole else 2)
        return self.n_unreadable <= 0.2 * self.n_values and not is_padded and not has_few

    @property
    def is_unique(self) -> bool:
        return self.text.nunique() == len(self.text)

    @property
    def has_id_name(self) -> bool:
        words = set(words_of(self.name))
        return (
            bool(words & ID_WORDS or (words - {"1"} and words <= WHO_WORDS))
            and self.n_distinct >= 10
        )

    @property
    def is_id(self) -> bool:
        is_all_different = self.n_values > 20 and self.n_distinct > 0.98 * self.n_values
        return self.has_id_name or (is_all_different and self.is_whole and not self.share_dates)

    @property
    def sentinels(self) -> list[int]:
        """Codes such as 999 that lie far outside the other values."""
        if not self.is_numeric:
            return []
        others = self.number[~self.number.isin(SENTINELS)]
        reach = (others.max() - others.min()) / 2
        found = [code for code in SENTINELS if (self.number == code).any()]
        return [code for code in found if not others.min() - reach <= code <= others.max() + reach]

    def objection(self, event: pd.Series | None, neighbours: set[str]) -> str | None:
        """Why it should not be a predictor as it stands. `neighbours` are all names, run together."""
        words = words_of(self.name)
        if self.n_distinct == 0:
            return "it is empty"
        if PRIVATE_WORDS & set(words) and "weight" not in words:
            return "it may identify a person"
        if self.share_dates > 0.5:
            return "it is a date; turn it into days or an age with an `expression`"
        if event is not None and self._gives_away(event):
            return "it gives the outcome away"
        if self.is_id and (self.has_id_name or not self.n_unreadable):
            return "it looks like an id"
        if self.n_distinct == 1:
            return "it has only one value"
        if not self.is_numeric and (
            self.n_distinct > min(MAX_LEVELS, self.n_values / 3)
            or self.text.str.len().mean() > 60
            or TEXT_WORDS & set(words)
        ):
            return "it looks like an id, a name or free text"
        if re.search(FOLLOW_UP, " ".join(words)) and self.is_numeric:
            return "it may be a follow-up time, which is known only afterwards"
        has_own_time = any(
            f"{''.join(words)}{end}" in neighbours for end in ("days", "day", "time")
        )
        if has_own_time or (LATER_WORDS & set(words) and not {"family", "history"} & set(words)):
            return "it may be another outcome, which is known only afterwards"
        if self.share_missing > MAX_MISSING:
            return f"it is missing for {self.share_missing:.0%}"
        if self.is_ambiguous and self.is_numeric:
            return 'its numbers can be read in two ways; add `decimal: "."` or `decimal: ","`'
        if self.is_numeric and self.n_unreadable:
            return (
                f"{self.n_unreadable} of its values are not numbers; list them under `missing` or "
                "use an `expression`"
            )
        return None

    def _gives_away(self, event: pd.Series) -> bool:
        """It ranks the outcome all but perfectly, or one of its values (or its absence) settles it."""
        is_known = event.notna()
        y = event[is_known].to_numpy(dtype=bool)
        if y.all() or not y.any():
            return False
        has_number = self.number[is_known].notna().to_numpy()
        if self.is_numeric and has_number.mean() > 0.5:
            area = auc(y[has_number], self.number[is_known].to_numpy()[has_number]).value
            if abs(area - 0.5) > 0.48:
                return True
        is_many = self.is_numeric or self.n_distinct > min(MAX_LEVELS, self.n_values / 3)
        group = (
            self.code[is_known].where(self.number[is_known] == 0, "some")
            if is_many
            else self.code[is_known]
        )
        counts = pd.crosstab(group.mask(self.code[is_known].isna(), "").to_numpy(), y)
        for outcome in (True, False):
            # Values that only this outcome has, holding far more of it than chance would allow.
            own, other = counts[outcome], counts[not outcome]
            n_settled = own[(other == 0) & (own >= 5)].sum()
            if n_settled >= 0.3 * own.sum() and n_settled * np.log(own.sum() / len(y)) < np.log(
                1e-9
            ):
                return True
        return False
