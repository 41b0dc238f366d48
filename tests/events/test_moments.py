"""`wardhouse.moments` and `look_forward`, and `look_back` over hours, against plain loops."""

import re
from datetime import datetime, time, timedelta

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from dag import JINJA, ROOT
from hypothesis import given, settings
from hypothesis import strategies as st
from in_models import BadCall, database, macros, rendered

from wardhouse import log
from wardhouse.runtime import events

START, HOUR = datetime(2025, 1, 1), timedelta(hours=1)
AS_OF = START + 30 * HOUR
STUDY = rendered(
    """with hourly as ({{ wardhouse.moments('stays', id='stay', start='admitted', end='left_at', every_hours=4) }}),
    known as ({{ wardhouse.look_back('hourly', patient='stay', at='moment',
        vitals={'from': 'results', 'known_at': 'taken', 'code': "'hr'", 'value': 'result', 'hours': [2, 8]}) }})
    select * from ({{ wardhouse.look_forward('known', patient='stay', at='moment',
        worse={'from': 'events', 'happened_at': 'onset', 'hours': 6}) }})""",
    as_of=AS_OF,
)
CONNECTION = database()
TIMES, STAY = st.builds(lambda n: START + 2 * n * HOUR, st.integers(0, 18)), st.sampled_from("ab")
SPANS = st.tuples(TIMES, st.none() | st.integers(0, 10))
RESULTS = st.lists(
    st.tuples(STAY, TIMES, st.sampled_from([60.0, 71.5, 90.0])),
    max_size=19,
    unique_by=lambda r: r[:2],
)


def built(stays, results, onsets):
    timestamp = pa.timestamp("us")
    for name, rows, columns in [
        ("stays", stays, {"stay": pa.string(), "admitted": timestamp, "left_at": timestamp}),
        ("results", results, {"stay": pa.string(), "taken": timestamp, "result": pa.float64()}),
        ("events", onsets, {"stay": pa.string(), "onset": timestamp}),
    ]:
        # A second, so that no midnight is taken for a date.
        rows = [
            {
                k: v + timedelta(seconds=1) if isinstance(v, datetime) else v
                for k, v in zip(columns, row, strict=True)
            }
            for row in rows
        ]
        CONNECTION.register(name, pa.Table.from_pylist(rows, pa.schema(columns)))
    rows = CONNECTION.sql(STUDY).to_arrow_table().to_pylist()
    return {
        (row["stay"], row["moment"].replace(second=0)): row | {"vitals": dict(row["vitals"])}
        for row in rows
    }


@settings(max_examples=25, deadline=None, derandomize=True)
@given(SPANS, SPANS, RESULTS, st.lists(st.tuples(STAY, TIMES), max_size=4), TIMES)
def test_moments_outcomes_and_trends_are_a_plain_loops_and_blind_to_the_future(
    a, b, results, onsets, planted_at
):
    stays = [
        (stay, start, None if n is None else start + 2 * n * HOUR)
        for stay, (start, n) in zip("ab", (a, b), strict=True)
    ]
    rows = built(stays, results, onsets)
    expected = [
        (stay, moment)
        for stay, start, end in stays
        for moment in (start + 4 * step * HOUR for step in range(1, 20))
        if moment < AS_OF and (end is None or moment < end)
    ]
    assert list(rows) == expected
    for (stay, moment), row in rows.items():
        coming = sorted(
            at for who, at in onsets if who == stay and moment < at <= moment + 6 * HOUR
        )
        has_passed = moment + 6 * HOUR < AS_OF
        assert row["worse"] == (bool(coming) if has_passed else None)
        assert row["worse_at"] == (
            coming[0] + timedelta(seconds=1) if coming and has_passed else None
        )
        past = [
            ((at - moment) / HOUR, x)
            for who, at, x in results
            if who == stay and moment - 8 * HOUR <= at <= moment
        ]
        assert row["vitals"].get("hr count 8h", 0) == len(past)
        assert row["vitals"].get("hr hours since 8h") == (-max(past)[0] if past else None)
        slope = (
            pytest.approx(np.polyfit(*zip(*past, strict=True), 1)[0], abs=1e-6)
            if len(past) > 1
            else None
        )
        assert row["vitals"].get("hr trend 8h") == slope

    planted = [(stay, planted_at + timedelta(microseconds=1), 200.0) for stay in "ab"]
    for (stay, moment), row in built(stays, results + planted, onsets).items():
        assert moment > planted_at or row["vitals"] == rows[stay, moment]["vitals"]


def forward(at, happened, window="'days': 30", extra="", as_of="2025-06-01", time_zone=None):
    connection = database(
        rows=f"select '007' as mrn, {at} as done", deaths=f"select '007' as mrn, {happened} as died"
    )
    call = f"""wardhouse.look_forward('rows', patient='mrn', at='done', {extra}
        death={{'from': 'deaths', 'happened_at': 'died', {window}}})"""
    return connection.sql(
        f"select death, death_at from ({rendered('{{ ' + call + ' }}', time_zone, as_of)})"
    ).fetchall()[0]


@pytest.mark.parametrize(
    ("at", "happened", "expected"),
    [
        (
            "timestamp '2025-03-01 14:00'",
            "date '2025-03-01'",
            (True, datetime.combine(datetime(2025, 3, 1), time.max)),
        ),
        ("date '2025-03-01'", "'2025-03-31'", (True, datetime(2025, 3, 31))),
        ("date '2025-03-01'", "'2025-04-01'", (False, None)),
        ("'2025-03-01 14:00'", "'2025-03-01 14:00'", (False, None)),
        ("date '2025-05-15'", "'2025-05-16'", (None, None)),
        ("date '2025-03-01'", "'soon'", (None, None)),
        ("date '2025-03-01'", "null::date", (False, None)),
    ],
)
def test_death_within_thirty_days(at, happened, expected):
    assert forward(at, happened) == expected


def test_a_record_that_ends_in_the_window_gives_no_outcome():
    def until(day):
        return forward("date '2025-03-01'", "null::date", extra=f"""followed_until="'{day}'",""")[0]

    assert (until("2025-03-29"), until("2025-03-30")) == (None, False)


def test_a_wrong_call_is_refused():
    with pytest.raises(BadCall, match="takes one window"):
        forward("now()", "now()", "'days': [1, 2]")
    with pytest.raises(BadCall, match="and not both"):
        forward("now()", "now()", "'days': 1, 'hours': 2")


STAYS = """select n as stay, timestamp '2025-01-01 08:00' as admitted, admitted + to_hours(if(n = 7, -3, 9)) as left_at
    from (from range(1, 41) as numbers (n) union all select 12)"""
CALL = "{{ wardhouse.moments('stays', id='stay', start='admitted', end=end, every_hours=step) }}"


def test_faulty_stays_are_counted_and_named(monkeypatch):
    connection, said = database(stays=STAYS), []
    monkeypatch.setattr(log, "warning", said.append)
    assert len(connection.sql(rendered(CALL, end="left_at", step=4)).fetchall()) == 80
    spans = macros().spans_of_stays("stays", "stay", "admitted", "left_at")
    events.tell_of_faulty_stays(connection, "ward", macros().faulty_stays(spans))
    assert said == [
        "ward: 1 of the stays end before they start, and have no moments: row 7.",
        "ward: 1 of the stays overlap another with the same id: row 41.",
    ]


@pytest.mark.parametrize(
    ("end", "message"),
    [
        ("null::date", "the limit is 100,000,000"),
        ("admitted - interval 1 day", "41 of 41 stays end before they start"),
    ],
)
def test_too_many_moments_or_faulty_stays_are_refused(end, message):
    with pytest.raises(duckdb.Error, match=message):
        database(stays=STAYS).execute(rendered(CALL, as_of="2030-01-01", end=end, step=0.01))


# Chart 1 of the Royal College of Physicians' report of 2017: the ends of each band, with its points.
NEWS2 = {
    "resp": {8: 3, 9: 1, 11: 1, 12: 0, 20: 0, 21: 2, 24: 2, 25: 3},
    "spo2": {91: 3, 92: 2, 93: 2, 94: 1, 95: 1, 96: 0},
    "sbp": {90: 3, 91: 2, 100: 2, 101: 1, 110: 1, 111: 0, 219: 0, 220: 3},
    "pulse": {40: 3, 41: 1, 50: 1, 51: 0, 90: 0, 91: 1, 110: 1, 111: 2, 130: 2, 131: 3},
    "temp": {35.0: 3, 35.1: 1, 36.0: 1, 36.1: 0, 38.0: 0, 38.1: 1, 39.0: 1, 39.1: 2},
    "oxygen": {0: 0, 1: 2},
    "alert": {1: 0, 0: 3},
}
SCALE_2 = {
    0: {83: 3, 84: 2, 85: 2, 86: 1, 87: 1, 88: 0, 92: 0, 100: 0},
    1: {92: 0, 93: 1, 94: 1, 95: 2, 96: 2, 97: 3},
}


def test_the_news2_recipe_is_the_published_chart():
    well = {"resp": 16, "spo2": 98, "sbp": 120, "pulse": 70, "temp": 37, "oxygen": 0, "alert": 1}
    cases = [
        (well | {sign: x}, False, points)
        for sign, bands in NEWS2.items()
        for x, points in bands.items()
    ]
    for oxygen, bands in SCALE_2.items():
        cases += [
            (well | {"spo2": x, "oxygen": oxygen}, True, points + 2 * oxygen)
            for x, points in bands.items()
        ]
    cases.append((well | {"pulse": None}, False, None))
    vitals = [
        [(f"{sign} last 6h", x) for sign, x in signs.items() if x is not None]
        for signs, *_ in cases
    ]
    connection = duckdb.connect()
    table = {
        "vitals": pa.array(vitals, pa.map_(pa.string(), pa.float64())),
        "is_on_scale_2": [c[1] for c in cases],
    }
    connection.register("ward", pa.table(table))
    [recipe] = re.findall(
        r"-- models/with_news2.sql\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.S
    )
    scores = connection.sql(JINJA.from_string(recipe).render(ref=str)).select("news2").fetchall()
    assert scores == [(points,) for *_, points in cases]
