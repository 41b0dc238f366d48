"""Rows of a sheet that are no patients: totals, units, questions and legends.

A row is passed over by itself only if it is labelled as a summary where the others have an id or a
number. Any other row that is unlike the rest stops the study until `extract.notes` says what it is.
"""

import re
from collections import Counter
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wardhouse.errors import StudyError, name_rows
from wardhouse.spec.extract import Extract

N_TOP, N_BOTTOM = 3, 30  # rows that are always looked at
N_SAMPLED = 300  # rows that show what is usual
N_COLUMNS = 50
MIN_USUAL = 10  # with fewer rows, nothing is unusual
SUMMARY = (
    r"(?i)^\s*((grand |sub)?totals?|sum|average|avg|mean|median|sd|std\.? ?(dev)?|min(imum)?|max(imum)?"
    r"|count|summe|gesamt|mittelwert|totaal|totale|moyenne|media)\s*(\(.*\))?:?\s*$"
)
NUMBER = re.compile(r"[-+<>]?[.,]?\d[\d.,:/ TZ+-]*([eE][-+]?\d+)?")  # dates too
MISSING = re.compile(r"(?i)|na|n/a|null|nan|\\n|[.?]|#.*")


class DoubtfulRows(StudyError):
    """Rows that may be notes, units or summaries, or may be patients."""


def kind_of(cell: str) -> Literal["number", "code", "words"]:
    if NUMBER.fullmatch(cell):
        return "number"
    return "code" if re.fullmatch(r"\S*\d\S*", cell) else "words"


def to_pass_over(body: pa.Table, settings: Extract, n_below: int) -> list[int]:
    """Positions in `body`, which has `n_below` lines of prose below it."""
    if n_below and settings.notes != "skip":
        raise StudyError(
            f"its last {'line is' if n_below == 1 else f'{n_below} lines are'} not of the table's "
            "width. Mend a broken row or, if they are notes, set `notes: skip` under `extract`.",
            check="file_is_readable",
        )
    if settings.notes == "read" or not len(body):
        return []
    summaries, doubtful = _Sheet(body, settings).judge()
    if doubtful and not settings.notes:
        rows = name_rows([row + 1 for row in doubtful[:5]], len(doubtful))
        raise DoubtfulRows(
            f"{rows} {'is' if len(doubtful) == 1 else 'are'} unlike the rest, as notes, units and "
            "summaries are. Under `extract`, set `notes: skip` to pass over such rows, or "
            "`notes: read` if they are patients.",
            check="file_is_readable",
        )
    return summaries + doubtful


class _Sheet:
    def __init__(self, body: pa.Table, settings: Extract):
        self.body = body.select(range(min(N_COLUMNS, body.num_columns)))
        self.missing = {code.casefold() for code in settings.missing}
        n_rows = len(body)
        sample = self._rows(np.linspace(0, n_rows - 1, min(n_rows, N_SAMPLED)).astype(int))
        shares = np.mean([list(map(bool, cells)) for cells in sample.values()], axis=0)
        self.usual_columns = np.flatnonzero(shares >= 0.75).tolist()
        self.full_rows = {
            row: cells
            for row, cells in sample.items()
            if not self._is_sparse(cells) and not _is_labelled(cells)
        }
        columns = list(zip(*self.full_rows.values(), strict=True)) or [()] * len(shares)
        self.values = [Counter(filter(self._has_value, cells)) for cells in columns]
        self.kinds = [Counter(map(kind_of, values.elements())) for values in self.values]

    def judge(self) -> tuple[list[int], list[int]]:
        """The rows that are surely summaries, and those that may be notes."""
        summaries: list[int] = []
        doubtful: list[int] = []
        for row, cells in self._rows(self._candidates()).items():
            follows_a_note = row - 1 in (*summaries[-1:], *doubtful[-1:])
            if _is_labelled(cells) and self._is_label_out_of_place(row, cells):
                summaries.append(row)
            elif self._may_be_a_summary(row, cells) or self._may_be_a_note(
                row, cells, follows_a_note
            ):
                doubtful.append(row)
        return summaries, doubtful

    def _rows(self, positions: np.ndarray) -> dict[int, list[str]]:
        columns = [column.to_pylist() for column in self.body.take(positions).columns]
        return {
            int(row): [cell.strip() for cell in cells]
            for row, *cells in zip(positions, *columns, strict=True)
        }

    def _candidates(self) -> np.ndarray:
        """The first and last rows, and others that may be subtotals or the titles of sections."""
        is_candidate = np.zeros(len(self.body), bool)
        is_candidate[:N_TOP] = is_candidate[-N_BOTTOM:] = True
        if self.usual_columns:
            columns = [self.body.column(position) for position in self.usual_columns]
            is_labelled = pc.match_substring_regex(columns[0], SUMMARY).to_numpy()
            is_sparse = np.all([pc.equal(own, "").to_numpy() for own in columns[-2:]], axis=0)
            for found in (is_labelled, is_sparse):
                is_candidate[np.flatnonzero(found)[:2_000]] = True
        return np.flatnonzero(is_candidate)

    def _has_value(self, cell: str) -> bool:
        return not MISSING.fullmatch(cell) and cell.casefold() not in self.missing

    def _is_sparse(self, cells: list[str]) -> bool:
        return sum(bool(cells[own]) for own in self.usual_columns) <= len(self.usual_columns) / 2

    def _is_at_an_end(self, row: int) -> bool:
        return row < N_TOP or row >= len(self.body) - N_BOTTOM

    def _fits(self, row: int, cells: list[str]) -> dict[int, bool | None]:
        """For each cell with a value, whether its column has others like it. None for new words in a
        column of words."""
        n_own = int(row in self.full_rows)
        fits: dict[int, bool | None] = {}
        for position, cell in enumerate(cells):
            if self._has_value(cell):
                kind, kinds = kind_of(cell), self.kinds[position]
                if kinds[kind] - n_own < max(1, 0.02 * kinds.total()):
                    fits[position] = False
                else:
                    fits[position] = kind != "words" or self.values[position][cell] > n_own or None
        return fits

    def _is_label_out_of_place(self, row: int, cells: list[str]) -> bool:
        first = next(position for position, cell in enumerate(cells) if cell)
        fits = self._fits(row, cells)
        has_a_level = any(fit and kind_of(cells[own]) == "words" for own, fit in fits.items())
        return fits.get(first) is False and not has_a_level

    def _may_be_a_summary(self, row: int, cells: list[str]) -> bool:
        """An operation may be `Total`, too. A summary has gaps, or numbers that no patient has."""
        if not self._is_at_an_end(row) or not self.full_rows:
            return False
        always = [
            own
            for own in self.usual_columns
            if all(x[own] for n, x in self.full_rows.items() if n != row)
        ]
        has_gaps = not all(cells[own] for own in always)
        n_odd = sum(self._is_odd_number(row, own, cell) for own, cell in enumerate(cells))
        if _is_labelled(cells):
            first = next(position for position, cell in enumerate(cells) if cell)
            is_only = pc.sum(pc.equal(self.body.column(first), cells[first])).as_py() <= 1
            return is_only and (has_gaps or n_odd > 0)
        return len(self.full_rows) >= MIN_USUAL and has_gaps and not cells[always[0]] and n_odd > 0

    def _is_odd_number(self, row: int, position: int, cell: str) -> bool:
        """Over twice the largest of its column, as a sum is; or a fraction among whole numbers."""
        others = [_number(x[position]) for own, x in self.full_rows.items() if own != row]
        numbers, number = [x for x in others if x is not None], _number(cell)
        if number is None or not numbers:
            return False
        is_fraction = not number.is_integer() and all(x.is_integer() for x in numbers)
        return is_fraction or abs(number) > 2 * max(1, *map(abs, numbers))

    def _may_be_a_note(self, row: int, cells: list[str], follows_a_note: bool) -> bool:
        fits = list(self._fits(row, cells).values())
        if len(self.full_rows) < MIN_USUAL or not fits or len(self.usual_columns) < 2:
            return False
        if self._is_sparse(cells):
            is_lone_phrase = fits == [None] and len(self.usual_columns) > 2
            return fits[0] is False or is_lone_phrase or (follows_a_note and False in fits)
        return self._is_at_an_end(row) and False in fits and True not in fits


def _is_labelled(cells: list[str]) -> bool:
    return bool(re.match(SUMMARY, next(filter(None, cells), "")))


def _number(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if re.fullmatch(r"-?\d+([.,]\d+)?", cell) else None
