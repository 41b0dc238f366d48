"""A paper about the model put forward, and its supplement, as Word files. Each figure is beside them as SVG and PNG."""

import io
import re
from collections import Counter
from pathlib import Path
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.shared import Inches, Pt

from wardhouse.report import comparisons, content, methods, tripod
from wardhouse.report.blocks import Heading, Section, Table
from wardhouse.report.charts import Chart
from wardhouse.report.drawing import WIDTH, Picture
from wardhouse.report.results import Results

FILES = ("manuscript.docx", "supplement.docx")
RESULTS = ["flow", "missing", "patients", "follow_up", "performance", "workload", "model", "card"]
OF_OTHER_MODELS = ["performance", "model", "limits", "formula"]
PAGE_WIDTH = 6.3  # inches, between the margins


def save(results: Results, folder: Path) -> None:
    documents = _paper(results), _supplement(results)
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    for name, document in zip(FILES, documents, strict=True):
        for figure, data in document.figures.items():
            (folder / "figures" / figure).write_bytes(data)
        document.file.save(folder / name)


def _paper(results: Results) -> "Document":
    paper, alone = Document(content.title(results)), results.about([results.lead])
    fitted = f"{results.study['fitted_at']:%Y-%m-%d}"
    paper.add(f"A draft from the models fitted on {fitted}. {content.key_to_counts(results) or ''}")
    if notice := content.notice(results):
        paper.add(f"{notice.headline} {notice.detail}")
    choice = Section("choice", "Against the other models", [comparisons.leaderboard(results)])
    parts = {
        "Summary": content.sections(results, ["answer"]),
        "Methods": content.sections(alone, ["methods"]),
        "Results": [*content.sections(alone, RESULTS), *[choice] * bool(choice.blocks)],
        "Limitations": content.sections(alone, ["limits"]),
        "Appendix": content.sections(alone, ["formula", "definitions"]),
    }
    for title, sections in parts.items():
        paper.add_part(title, sections)
    titles = {section.id: section.title for sections in parts.values() for section in sections}
    paper.add(Heading("TRIPOD+AI: what is here, and what you must add"), level=1)
    paper.add(tripod.checklist(results, titles | {"service": "Supplement"}))
    return paper


def _supplement(results: Results) -> "Document":
    supplement = Document(f"{content.title(results)}: supplement", prefix="S")
    supplement.add_part(
        "The choice of model, and its service", content.sections(results, ["choice", "service"])
    )
    if models := [model for model in results.models if model is not results.lead]:
        others = results.about(models)
        how = [
            block
            for title, text in methods.of_analyses(others).items()
            for block in (Heading(title), *text)
        ]
        sections = [Section("methods", "Methods", how), *content.sections(others, OF_OTHER_MODELS)]
        supplement.add_part("The other models", sections)
    return supplement


class Document:
    def __init__(self, title: str, prefix: str = ""):
        self.file: Any = docx.Document()
        self.prefix = prefix  # of its tables' and figures' numbers
        self.figures: dict[str, bytes] = {}  # by the name of their file
        self.numbers: Counter[str] = Counter()
        for layout in self.file.sections:
            layout.left_margin = layout.right_margin = Inches(1.1)
        properties = self.file.core_properties
        properties.title, properties.author, properties.comments = _plain(title), "", ""
        self.file.add_heading(properties.title, 0)

    def add_part(self, title: str, sections: list[Section]) -> None:
        self.add(Heading(title), level=1)
        for section in sections:
            if len(sections) > 1:
                self.add(Heading(section.title), level=2)
            for block in section.blocks:
                self.add(block)

    def add(self, block: Any, level: int = 3) -> None:
        if isinstance(block, str):
            self.file.add_paragraph(_plain(block))
        elif block.kind == "nightly":
            for part in (part for part in block.blocks if not isinstance(part, Chart)):
                self.add(part)
        elif block.kind == "heading":
            self.file.add_heading(_plain(block.text), level)
        elif block.kind == "bullets":
            for line in block.lines:
                self.file.add_paragraph(_plain(line), "List Bullet")
        elif block.kind == "decision":
            self.add(" ".join([block.verdict, *block.concerns]))
            for question, paragraphs in block.answers.items():
                self.add(Heading(question))
                self.add(" ".join(paragraphs))
        elif block.kind == "table":
            self._table(block)
        else:
            self._figure(block)

    def _caption(self, kind: str, text: str) -> Any:
        self.numbers[kind] += 1
        paragraph = self.file.add_paragraph()
        paragraph.paragraph_format.space_before = Pt(10)
        paragraph.add_run(f"{kind} {self.prefix}{self.numbers[kind]}. ").bold = True
        paragraph.add_run(_plain(text))
        for run in paragraph.runs:
            run.font.size = Pt(9.5)
        return paragraph

    def _table(self, table: Table) -> None:
        self._caption("Table", table.caption).paragraph_format.keep_with_next = True
        drawn = self.file.add_table(1 + len(table.rows), len(table.header), "Table Grid")
        # By the length of each column's longest cell, within reason, and so that no word of its heading breaks.
        lengths = [
            min(36, max(*map(len, cells), *(len(word) + 5 for word in name.split())))
            for name, *cells in zip(table.header, *table.rows, strict=True)
        ]
        widths = [Inches(PAGE_WIDTH * length / sum(lengths)) for length in lengths]
        drawn.autofit = False
        for column, width in zip(drawn.columns, widths, strict=True):
            column.width = width
        for number, (row, texts) in enumerate(
            zip(drawn.rows, [table.header, *table.rows], strict=True), -1
        ):
            row._tr.get_or_add_trPr().append(
                OxmlElement("w:tblHeader" if number < 0 else "w:cantSplit")
            )
            for k, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
                cell.width, paragraph = widths[k], cell.paragraphs[0]
                run = paragraph.add_run(_plain(text, is_code=table.header[k] == "In SQL"))
                run.font.size, run.bold = Pt(9), number < 0 or number in table.emphasised
                paragraph.alignment = (
                    WD_ALIGN_PARAGRAPH.LEFT
                    if k < table.n_text_columns
                    else WD_ALIGN_PARAGRAPH.RIGHT
                )
        self.file.add_paragraph()

    def _figure(self, picture: Picture) -> None:
        png = picture.saved("png")
        height = min(8.0, picture.figure.get_figheight())
        self.file.add_picture(
            io.BytesIO(png), width=Inches(WIDTH * height / picture.figure.get_figheight())
        )
        self.file.paragraphs[-1].paragraph_format.keep_with_next = True
        self._caption("Figure", picture.caption)
        name = f"figure_{self.prefix}{self.numbers['Figure']:02}_{picture.name}"
        self.figures |= {f"{name}.png": png, f"{name}.svg": picture.saved("svg")}


def _plain(text: str, *, is_code: bool = False) -> str:
    """Without the backticks of a page, or the control characters that XML forbids."""
    if not is_code:  # a line may break after a hyphen, and leave its number looking positive
        text = re.sub(r"(?<![^ (])-(?=\d)", "\N{MINUS SIGN}", text)
    return "".join(
        character
        if character.isprintable() or (character.isspace() and character > "\x1f")
        else " "
        for character in text.replace("`", "")
    )
