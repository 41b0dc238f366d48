from itertools import count

import pandas as pd
import pytest


@pytest.fixture
def file(tmp_path):
    def write(content, name="extract.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.fixture
def column(tmp_path):
    """A CSV with these values in `x`."""
    numbers = count()

    def write(*values, other="a"):
        path = tmp_path / f"extract{next(numbers)}.csv"
        pd.DataFrame({"x": values, "other": other}).to_csv(path, index=False)
        return path

    return write
