"""Reading a report in headless Chromium."""

import json
import shutil
from contextlib import contextmanager

import pytest

PHONE = 390  # pixels
WIDTHS = (
    320,
    770,
    866,
    1280,
    PHONE,
)  # the narrowest, those just past a change of layout, and the usual
needs_chromium = pytest.mark.skipif(
    not shutil.which("chromium"), reason="Chromium is not installed"
)

# What sticks out of the window or out of its own box.
OVERFLOWING = """() => [...document.querySelectorAll("body *")].filter((element) => {
    const isCut = element.scrollWidth > element.clientWidth + 1 && element.clientWidth
        && !element.matches("select, input");
    return isCut || element.getBoundingClientRect().right > document.documentElement.clientWidth + 0.5;
}).map((element) => `${element.tagName}: ${element.textContent.slice(0, 60)}`)"""

# Each figure's labels, as they come out at its size on the page.
LABELS = """() => [...document.querySelectorAll("figure img")].flatMap((image) => {
    const bytes = Uint8Array.from(atob(image.src.split(",")[1]), (character) => character.charCodeAt(0));
    const parsed = new DOMParser().parseFromString(new TextDecoder().decode(bytes), "image/svg+xml");
    const svg = document.body.appendChild(parsed.documentElement);
    const [edges, scale] = [svg.getBoundingClientRect(), image.clientWidth / svg.viewBox.baseVal.width];
    const labels = [...svg.querySelectorAll("text")].map((text) => {
        const box = text.getBoundingClientRect();
        const out = Math.max(
            edges.left - box.left, box.right - edges.right, edges.top - box.top, box.bottom - edges.bottom);
        const pixels = scale * parseFloat(getComputedStyle(text).fontSize);
        return {text: text.textContent, pixels, box: box.toJSON(), is_cut: out > 2};
    });
    const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 4;
    for (const label of labels) label.is_cut ||= labels.some((other) => other !== label && meet(label.box, other.box));
    svg.remove();
    return labels;
})"""


class Report:
    def __init__(self, page, path):
        self.page, self.requests, self.console = page, [], []
        page.goto("about:blank")
        page.on("request", self._note)
        page.on("console", lambda message: self.console.append(message.text))
        page.on("pageerror", lambda error: self.console.append(str(error)))
        page.goto(path.as_uri())

    def _note(self, request):
        if not (request.url.startswith("data:") or request.is_navigation_request()):
            self.requests.append(request.url)

    def unfold(self):
        """As for printing."""
        self.page.evaluate("dispatchEvent(new Event('beforeprint'))")
        return self

    def text(self, selector="body"):
        return self.page.inner_text(selector).replace("\N{NO-BREAK SPACE}", " ")

    def each(self, selector, what):
        return self.page.eval_on_selector_all(selector, f"all => all.map(element => {what})")

    def rows(self, section):
        """The cells of each row of its tables."""
        cells = "[...element.cells].map(cell => cell.textContent.replaceAll('\\u00a0', ' ').trim())"
        return self.each(f"#{section} tbody tr", cells)

    @property
    def figures(self):
        """Those whose image was drawn."""
        is_drawn = "element.querySelector('svg') || element.querySelector('img').naturalWidth"
        return set(self.each("figure", f"({is_drawn}) && element.dataset.figure"))

    def faults(self):
        """Whatever a reader could not read."""
        labels = self.page.evaluate(LABELS)
        overflowing = []
        for width in WIDTHS:
            self.page.set_viewport_size({"width": width, "height": 800})
            overflowing += self.page.evaluate(OVERFLOWING)
        return [
            *overflowing,
            *(label for label in labels if label["is_cut"] or label["pixels"] < 11),
            *self.requests,
            *self.console,
        ]

    def is_on_first_screen(self, selector, width, height):
        self.page.set_viewport_size({"width": width, "height": height})
        box = self.page.locator(selector).first.bounding_box()
        self.page.set_viewport_size({"width": PHONE, "height": 800})
        return box["y"] + box["height"] <= height

    @property
    def calculators(self):
        return self.each("#chosen-model option", "element.value")

    def calculate(self, model, values):
        """Its risks, once these values are typed in. Any other field is left blank, and a level that is
        not offered is taken as the last choice."""
        self.page.evaluate(
            """([model, values]) => {
            const put = (field, value) => {
                field.value = value;
                field.dispatchEvent(new Event("input", {bubbles: true}));
            };
            put(document.querySelector("#chosen-model"), model);
            document.querySelectorAll("[data-input]").forEach((field) => {
                const value = values[field.dataset.input] ?? "";
                const isOffered = !field.options || [...field.options].some((option) => option.value === value);
                put(field, isOffered ? value : [...field.options].at(-1).value);
            });
        }""",
            [model, values],
        )
        return json.loads(self.page.get_attribute("output", "data-risks"))


@contextmanager
def chromium():
    """Gives a function that opens a report, as wide as a phone."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-quic"]
        )
        yield lambda path: Report(browser.new_page(viewport={"width": PHONE, "height": 800}), path)


def fitted_risks(project, study, model, patient_id):
    """From the marts, by horizon."""
    return project.one(
        f"""select list(risk order by horizon_days) from predictions where validation in ('apparent', 'external')
        and (study, model, patient_id) = ('{study}', '{model}', '{patient_id}')"""
    )
