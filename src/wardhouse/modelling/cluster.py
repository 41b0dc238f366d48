"""Tasks on a Dask cluster. Each array goes there once, however many steps of a study use it."""

import hashlib
import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from wardhouse.errors import StudyError

CONNECT_SECONDS = 5
SMALL_BYTES = 10_000  # such an array travels with each task


class Cluster:
    def __init__(self, address: str):
        remedy = "Start it, or unset WARDHOUSE_SCHEDULER to fit on this machine."
        try:
            import distributed
        except ImportError:
            message = "WARDHOUSE_SCHEDULER needs Wardhouse's `dask` extra installed."
            raise StudyError(message) from None
        try:
            self.client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError):
            raise StudyError(f"no Dask scheduler answers at {address}. {remedy}") from None
        try:
            self.client.wait_for_workers(1, timeout=6 * CONNECT_SECONDS)
        except TimeoutError:
            self.client.close()
            raise StudyError(f"the Dask cluster at {address} has no worker. {remedy}") from None
        self.sent: dict[bytes, Any] = {}  # futures, by the checksum of what they hold

    def map(
        self, function: Callable[[Any, Any], Any], shared: Any, items: Sequence[Any]
    ) -> Iterator[Any]:
        arrays = []

        def stays_inside(buffer: pickle.PickleBuffer) -> bool:
            if not (is_small := buffer.raw().nbytes < SMALL_BYTES):
                arrays.append(self._send(buffer.raw()))
            return is_small

        rest = self._send(pickle.dumps(shared, protocol=5, buffer_callback=stays_inside))
        futures = [
            self.client.submit(_on_worker, function, item, rest, *arrays, pure=False)
            for item in items
        ]
        return (future.result() for future in futures)

    def _send(self, content: bytes | memoryview) -> Any:
        # As a task, and not scattered: the scheduler then keeps it, and can make it again on any
        # worker. Dask drops spare copies of scattered data, and the last may die with its worker.
        if (checksum := hashlib.sha256(content).digest()) not in self.sent:
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # that it is large
                self.sent[checksum] = self.client.submit(bytearray, bytes(content), pure=False)
        return self.sent[checksum]


def _on_worker(function: Callable[[Any, Any], Any], item: Any, rest: bytes, *arrays: bytes) -> Any:
    threadpool_limits(1)
    return function(pickle.loads(rest, buffers=arrays), item)


_connected: dict[str, Cluster] = {}


def at(address: str) -> Cluster:
    if address not in _connected:
        _connected[address] = Cluster(address)
    return _connected[address]


@contextmanager
def released() -> Iterator[None]:
    """At its end, the cluster forgets the patients' values."""
    try:
        yield
    finally:
        while _connected:
            _connected.popitem()[1].client.close()
