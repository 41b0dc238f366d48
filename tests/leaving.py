"""All that leaves the warehouse for one study, read as someone who has only those files would read it."""

import base64
import html
import json
import re
from xml.etree import ElementTree

import docx
import numpy as np

SVG = "{http://www.w3.org/2000/svg}"


class Released:
    def __init__(self, page, folder):
        self.page = page.read_text()
        self.documents = [docx.Document(path) for path in folder.glob("*.docx")]
        self.files = list(folder.glob("figures/*.svg"))
        file = folder / "model.json"
        self.model = json.loads(file.read_text()) if file.exists() else None
        assert len(self.documents) == 2 and self.files

    def tables(self, *header):
        """The rows of each table whose header starts so, on the page and in the Word files."""
        on_page = (
            [
                [
                    html.unescape(cell).replace("\xa0", " ")
                    for cell in re.findall(r"<t[dh] [^>]*>([^<]*)", row)
                ]
                for row in table.split("<tr")[1:]
            ]
            for table in re.findall(r"(?s)<table.*?</table>", self.page)
        )
        in_word = (
            [[cell.text.replace("\N{MINUS SIGN}", "-") for cell in row.cells] for row in table.rows]
            for document in self.documents
            for table in document.tables
        )
        return [
            rows[1:] for rows in (*on_page, *in_word) if tuple(rows[0][: len(header)]) == header
        ]

    @property
    def calculators(self):
        return [
            model
            for data in re.findall(r"data-models='([^']*)", self.page)
            for model in json.loads(data)
        ]

    def lines(self, figure):
        """For each drawing of that name, its lines in the units of its axes' labels."""
        pattern = rf'data-figure="{figure}"><img src="data:image/svg\+xml;base64,([^"]*)'
        drawings = [base64.b64decode(data) for data in re.findall(pattern, self.page)]
        drawings += [path.read_bytes() for path in self.files if path.stem.endswith(figure)]
        return [_lines(ElementTree.fromstring(drawing)) for drawing in drawings]


def _lines(svg):
    def scale(axis):
        ticks = [g for g in svg.iter(f"{SVG}g") if g.get("id", "").startswith(f"{axis}tick")]
        places = [float(next(tick.iter(f"{SVG}use")).get(axis)) for tick in ticks]
        labels = (next(tick.iter(f"{SVG}text")).text for tick in ticks)
        values = [float(label.strip("%").replace("\N{MINUS SIGN}", "-")) for label in labels]
        return np.poly1d(np.polyfit(places, values, 1))

    x, y = scale("x"), scale("y")
    paths = (path.get("d") for path in svg.iter(f"{SVG}path") if path.get("clip-path"))
    points = (np.array(re.findall(r"(-?[\d.]+) (-?[\d.]+)", path), float) for path in paths)
    return [(x(line[:, 0]), y(line[:, 1])) for line in points]


def exact(rows, column):
    """By each row's name, the cell if it is a plain count."""
    cells = {row[0].strip(): row[column].replace(",", "") for row in rows}
    return {name: int(cell) for name, cell in cells.items() if cell.isdigit()}


def small_differences(released):
    """Between any two exact counts of patients who lack a value, in the flow and in the table of those."""
    [flow, *_], missing = released.tables("Rule"), released.tables("Variable")
    removed = [n for name, n in exact(flow, 1).items() if name.endswith("missing")]
    lacking = [n for table in missing for n in exact(table, 1).values()]
    gaps = {abs(a - b) for a in lacking for b in [*lacking, *removed, *np.cumsum(removed)]}
    return sorted(gap for gap in gaps if 0 < gap < 11)
