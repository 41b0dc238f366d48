"""What a page or a manuscript is made of. A plain string is a paragraph, with `code` in backticks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

INDENT = "\N{EM SPACE}"  # starts a row that belongs under the one above


@dataclass(frozen=True)
class Heading:
    text: str
    kind = "heading"


@dataclass(frozen=True)
class Bullets:
    lines: Sequence[str]
    kind = "bullets"


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    n_text_columns: int = 1  # the others hold numbers
    emphasised: Sequence[int] = ()  # rows
    kind = "table"

    @property
    def is_wide(self) -> bool:
        """Whether a phone has no room for its columns side by side."""
        columns = list(zip(self.header, *self.rows, strict=True))[self.n_text_columns :]
        pieces = (" ".join(column).replace(" to ", "_to_").split() for column in columns)
        n_letters = sum(max(map(len, column_words)) for column_words in pieces)
        return len(self.header) > 3 or n_letters + 9 * self.n_text_columns > 33


@dataclass(frozen=True)
class Nightly:
    """Blocks that a night can replace, by their name, without drawing the page again."""

    name: str
    blocks: list[Any]
    kind = "nightly"


@dataclass
class Section:
    id: str
    title: str
    blocks: list[Any]  # also pictures. Anything false stands for one with nothing to show

    def __post_init__(self) -> None:
        self.blocks = [block for block in self.blocks if block and getattr(block, "rows", True)]
