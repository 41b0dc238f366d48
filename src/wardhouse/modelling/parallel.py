"""Independent fits, side by side: on this machine's cores, or on a Dask cluster."""

import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from importlib import import_module
from queue import SimpleQueue
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from wardhouse import environment, log
from wardhouse.modelling import cluster

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

# Above this size the time goes to BLAS, which threads share well, and copies are costly.
THREADS_ABOVE_BYTES = 8e6
WORTH_PROCESSES_SECONDS = 0.2  # work that is done sooner does not start any
IDLE_SECONDS = 300  # after which they end
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
LOG_EVERY_SECONDS = 15

_task, _have_started = threading.local(), threading.Event()


def run(
    function: Callable[[Shared, Item], Result],
    shared: Shared,
    items: Sequence[Item],
    *,
    doing: str,
    n_bytes: int = 0,
) -> list[Result]:
    """`function(shared, item)` for each item, in order.

    `function` must be importable by name. `n_bytes` is the size of the arrays in `shared`, and
    `doing` words the progress lines. Each call has one BLAS thread, so results do not depend on
    the number of cores. A `run` inside another is a plain loop, and so is that of one item, which
    may then spread its own work.
    """
    if len(items) <= 1 or getattr(_task, "is_running", False):
        return [function(shared, item) for item in items]
    address = environment.scheduler()
    results: list[Result] = []
    logged = time.monotonic()
    with threadpool_limits(1), warnings.catch_warnings():
        # Each caller judges convergence itself, but threads undo each other's filters.
        warnings.filterwarnings("ignore", ".*converge", module="sklearn")
        for result in (
            cluster.at(address).map(partial(_call, function), shared, items)
            if address
            else on_this_machine(function, shared, items, n_bytes)
        ):
            results.append(result)
            if time.monotonic() - logged > LOG_EVERY_SECONDS:
                log.info(f"{doing}: {len(results)} of {len(items)} done")
                logged = time.monotonic()
    return results


def _call(function: Callable[[Any, Any], Result], shared: Any, item: Any) -> Result:
    _task.is_running = True
    try:
        return function(shared, item)
    finally:
        _task.is_running = False


def on_this_machine(
    function: Callable[[Any, Any], Result], shared: Any, items: Sequence[Any], n_bytes: int = 0
) -> Iterator[Result]:
    """This process starts on the items at once, and others join in as soon as they are ready."""
    n_jobs, here = environment.jobs(), partial(_call, function, shared)
    if n_bytes > THREADS_ABOVE_BYTES:
        # Each task copies its rows and builds a design from them.
        n_jobs = max(1, min(n_jobs, int(environment.memory() / (4 * n_bytes)) - 1))
    if n_jobs == 1:
        yield from map(here, items)
        return
    free_hands: SimpleQueue[Callable[[Any], Result]] = SimpleQueue()
    free_hands.put(here)

    def enlist() -> None:
        helpers = _helpers()
        for _ in range(n_jobs - 1):
            helpers.submit(import_module, function.__module__).add_done_callback(
                lambda _: free_hands.put(lambda item: helpers.submit(here, item).result())
            )

    def do(item: Any) -> Result:
        hand = free_hands.get()
        try:
            return hand(item)
        finally:
            free_hands.put(hand)

    enlisting = threading.Timer(0 if _have_started.is_set() else WORTH_PROCESSES_SECONDS, enlist)
    if n_bytes > THREADS_ABOVE_BYTES:
        for _ in range(n_jobs - 1):
            free_hands.put(here)
    else:
        enlisting.start()
    try:
        with ThreadPoolExecutor(n_jobs) as threads:
            yield from threads.map(do, items)
    finally:
        enlisting.cancel()


def _helpers() -> Executor:
    """The same processes each time, unless one has died. They get their data by pipe, and never by file."""
    from joblib.externals.loky import get_reusable_executor

    _have_started.set()
    return get_reusable_executor(environment.jobs() - 1, timeout=IDLE_SECONDS, env=ONE_THREAD)
