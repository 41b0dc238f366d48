import gc
import os

import pytest
from browser import chromium
from threadpoolctl import threadpool_limits


def pytest_configure():
    # The tests already use every core, and each worker process would import everything again.
    os.environ["WARDHOUSE_JOBS"] = "1"
    gc.set_threshold(50_000)  # as in a build


@pytest.fixture(autouse=True)
def one_blas_thread():
    """As in a build. On small matrices more threads are far slower."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="module")
def read():
    """Opens a report in a browser."""
    with chromium() as opener:
        yield opener


def pytest_collection_modifyitems(items):
    """Files that run dbt go first, so that the workers finish together."""
    items.sort(key=lambda item: item.path.parent.name != "builds")
