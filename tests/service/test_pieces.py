"""A table that is stored in pieces reads back as it was, and costs what changed."""

from datetime import datetime

import duckdb
import numpy as np
import pandas as pd
import pytest

from wardhouse.store import contracts, pieces
from wardhouse.store.history import FORMAT, Damage, StudyHistory
from wardhouse.store.runs import Run
from wardhouse.store.tables import StoredTables


class Shelf:
    def __init__(self, warehouse):
        self.tables = StoredTables(duckdb.connect(), StudyHistory(warehouse, "ward"))
        self.runs = []

    def put(self, frame):
        """Returns the bytes that it took, once it is seen to read back."""
        history, cursor, now = self.tables.history, self.tables.cursor, datetime(2025, 1, 1)
        run = Run(
            format=FORMAT,
            study="ward",
            run_id=f"r{len(self.runs)}",
            status="scored",
            started_at=now,
            finished_at=now,
        )
        earlier = self.tables.pieces(self.runs[-1] if self.runs else None, "cohort")
        cursor.register("tonight", frame.assign(**{":source_row": np.arange(len(frame)) + 1}))
        with history.adding(run) as folder:
            pieces.write(
                cursor,
                contracts.tables()["cohort"],
                "from tonight",
                folder,
                history.next_number,
                earlier,
            )
        self.runs.append(run)
        assert self.get(-1) == cursor.sql("from tonight order by all").fetchall()
        return sum(file.stat().st_size for file in history.folder_of(run.run_id).glob("*.parquet"))

    def get(self, night):
        query = self.tables.query(self.runs[night], "cohort")
        return self.tables.cursor.sql(f"from ({query}) order by all").fetchall()


def patients(n, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            ":patient_id": [f"P{seed}-{number}" for number in range(n)],
            ":days": random.integers(1, 400, n).astype(float),
            "days": random.normal(size=n),  # a predictor, which is no moving column
            "ward": random.choice(["east", "west", None], n),
        }
    )


def test_any_run_of_changes_reads_back_on_every_night(tmp_path):
    shelf, frame, random, nights = Shelf(tmp_path), patients(60), np.random.default_rng(1), []
    changes = [
        lambda f: pd.concat([patients(5, len(nights) + 1), f]),
        lambda f: f.sample(frac=0.9, random_state=1),
        lambda f: pd.concat([f, f[:3]]),
        lambda f: f.assign(
            **{":days": f[":days"] + random.choice([0, 1, 0.1, 1e17, np.nan], len(f))}
        ),
        lambda f: f.assign(ward=f.ward.mask(random.random(len(f)) < 0.2, "north")),
        lambda f: f[:0],
        lambda f: patients(40).assign(added=1),
    ]
    for change in [*changes[:5], *changes]:
        frame = change(frame).reset_index(drop=True)
        shelf.put(frame)
        nights.append(shelf.get(-1))
    assert [shelf.get(night) for night in range(12)] == nights


def test_a_change_leads_from_any_earlier_night_to_tonight_or_is_not_offered(tmp_path):
    shelf, frame, offered = Shelf(tmp_path), patients(60), []
    changes = [
        lambda f: f,
        lambda f: pd.concat([f, patients(5, 1)]),
        lambda f: f.assign(ward=f.ward.mask(f.index < 4, "north")),
        lambda f: f[:-3],
        lambda f: pd.concat([f, f[:2]]),
        lambda f: f[1:],  # every row moves up
        lambda f: f.assign(**{":days": f[":days"] + 1}),
        lambda f: pd.concat([f, patients(5, 2)]),
        lambda f: patients(60, 3),
    ]
    for night, change in enumerate(changes):
        shelf.put(frame := change(frame).reset_index(drop=True))
        for earlier, run in enumerate(shelf.runs[:-1]):
            if found := shelf.tables.change(shelf.runs[-1], "cohort", since=run.run_id):
                gone, added = (shelf.tables.cursor.sql(q).fetchall() if q else [] for q in found)
                assert {*gone} <= {*shelf.get(earlier)}
                assert {*shelf.get(earlier)} - {*gone} | {*added} == {*shelf.get(night)}
                offered.append((earlier, night))
    assert {(0, 1), (1, 2), (2, 3), (6, 7)} <= {*offered}
    assert not {(4, 5), (5, 6), (7, 8)} & {*offered}


@pytest.mark.parametrize(
    ("change", "most"),
    [
        (lambda f: pd.concat([f, patients(20, 1)]), 0.01),
        (
            lambda f: pd.concat([patients(20, 1), f[20:]]),
            0.01,
        ),  # the newest first, and the oldest gone
        (
            lambda f: f.assign(**{":days": f[":days"] + (f.ward == "east")}),
            0.02,
        ),  # longer follow-up
        (lambda f: f.sample(frac=1, random_state=0), 0.25),  # only the order is new
    ],
)
def test_a_night_stores_what_is_new(tmp_path, change, most):
    shelf, frame = Shelf(tmp_path), patients(30_000)
    whole = shelf.put(frame)
    assert shelf.put(change(frame)) < most * whole


def test_rows_that_are_alike_each_come_back_once(tmp_path):
    shelf, frame = Shelf(tmp_path), patients(30_000)[["ward"]].assign(tonight=1, stored=2)
    for rows in (frame[:-20], frame, frame[7:]):
        shelf.put(rows)
    assert shelf.tables.holders(shelf.runs[-1], "data") == {"r0", "r2"}


def test_pieces_stay_few_and_a_lost_one_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "MAX_PIECES", 3)
    shelf, counts = Shelf(tmp_path), []
    for night in range(5):
        shelf.put(patients(10 + night).drop(columns=[":days", "days", "ward"]))
        counts.append(len(shelf.tables.holders(shelf.runs[-1], "data")))
    assert counts == [1, 2, 3, 1, 2]
    (shelf.tables.history.folder_of("r3") / "cohort.parquet").unlink()
    with pytest.raises(Damage, match=r"000004_r3/cohort\.parquet is missing"):
        shelf.get(-1)
