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


@dataclass
class Section:
    id: str
    title: str
    blocks: list[Any]  # also pictures. Anything false stands for one with nothing to show
    is_open: bool = False  # on screen, at first

    def __post_init__(self) -> None:
        self.blocks = [own for own in self.blocks if own and getattr(own, "rows", True)]
