"""Independent fits, side by side: on this machine's cores, or on a Dask cluster."""

import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import joblib
from threadpoolctl import threadpool_limits

from wardhouse import environment, log
from wardhouse.modelling import cluster

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

# Above this size the time goes to BLAS, which threads share well, and copies are costly.
THREADS_ABOVE_BYTES = 8e6
# Starting worker processes takes about this long, so quicker work is not sent to them.
WORTH_PROCESSES_SECONDS = 2
LOG_EVERY_SECONDS = 15

_task = threading.local()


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
            else _on_this_machine(function, shared, items, n_bytes)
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


def _on_this_machine(
    function: Callable[[Any, Any], Result], shared: Any, items: Sequence[Any], n_bytes: int
) -> Iterator[Result]:
    n_jobs, backend = environment.jobs(), "threading"
    if n_bytes > THREADS_ABOVE_BYTES:
        # Each task copies its rows and builds a design from them.
        n_jobs = max(1, min(n_jobs, int(environment.memory() / (4 * n_bytes)) - 1))
    else:
        started = time.monotonic()
        yield _call(function, shared, items[0])
        items, backend = items[1:], "loky"
        if (time.monotonic() - started) * len(items) < WORTH_PROCESSES_SECONDS:
            n_jobs = 1
    limit = {"inner_max_num_threads": 1} if backend == "loky" else {}
    # max_nbytes=None keeps patients' values out of temporary files.
    with joblib.parallel_config(backend, n_jobs=n_jobs, max_nbytes=None, **limit):
        pool = joblib.Parallel(return_as="generator", batch_size=1)
        results = pool(joblib.delayed(_call)(function, shared, item) for item in items)
    yield from results
