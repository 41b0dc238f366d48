"""Opening a report in headless Chromium."""

import shutil
from dataclasses import dataclass


@dataclass
class Page:
    sections: list
    figures: list  # those whose image was drawn
    text: str
    requests: list  # other than for the page itself and the data inside it
    console: list


def open_page(path):
    from playwright.sync_api import sync_playwright

    requests, console = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-quic"]
        )
        page = browser.new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: console.append(message.text))
        page.on("pageerror", lambda error: console.append(str(error)))
        page.goto(path.as_uri())
        drawn = (
            "all => all.filter(f => f.querySelector('img').naturalWidth).map(f => f.dataset.figure)"
        )
        return Page(
            page.eval_on_selector_all("section", "all => all.map(section => section.id)"),
            page.eval_on_selector_all("figure", drawn),
            page.inner_text("body"),
            [url for url in requests[1:] if not url.startswith("data:")],
            console,
        )
