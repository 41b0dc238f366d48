"""Importing what the Python steps need while DuckDB works, so that it costs a build no time."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from threading import Event, Thread

# Half a second in all, in parts.
MODULES = (
    "pandas",
    "scipy.sparse",
    "scipy.special",
    "scipy.linalg",
    "wardhouse.service.stored",
    "wardhouse.steps.changes",
    "wardhouse.steps.publish",
)
_to_import = iter(MODULES)


@contextmanager
def meanwhile() -> Iterator[None]:
    """Put it round a query. It stops with the query, as dbt's own Python would only have to wait for it."""
    is_over = Event()

    def go_on() -> None:
        while not is_over.wait(0.005) and (module := next(_to_import, None)):
            import_module(module)

    importing = Thread(target=go_on)
    importing.start()
    try:
        yield
    finally:
        is_over.set()
        importing.join()
