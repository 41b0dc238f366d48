"""`wardhouse.look_back`, against a naive loop and on bad events."""

import re
from datetime import date, datetime, time, timedelta

import duckdb
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from in_models import BadCall, database, rendered
from projects import LONG_ID
from pytest import approx

START, WINDOWS = datetime(2025, 1, 1), [0.5, 2, 5]
CALL = """{{ wardhouse.look_back('stays', patient='mrn', at='left_at',
    codes={'from': 'events', 'known_at': 'known_at', 'code': 'code', 'days': days},
    labs={'from': 'events', 'known_at': 'known_at', 'code': 'code', 'value': 'result', 'days': days}) }}"""
SQL = rendered(CALL, days=WINDOWS)
CONNECTION = database()

# Few patients, times and values, so that ties, repeats and the very ends of windows are common.
PATIENTS = st.sampled_from(["a", "b", "c"])
MOMENTS = st.builds(lambda hours: START + timedelta(hours=12 * hours), st.integers(0, 12))
STAYS = st.lists(st.tuples(PATIENTS, st.none() | MOMENTS), min_size=1, max_size=4)
RESULTS = st.none() | st.sampled_from([-1.5, 0.0, 0.1, 7.0])
EVENTS = st.lists(
    st.tuples(
        PATIENTS,
        st.none() | MOMENTS,
        st.sampled_from(["na", "I50.9", None]),
        RESULTS,
        st.booleans(),
    ),
    max_size=19,
)
FORMS = st.sampled_from(["timestamp", "date", "text", "text date"])


def as_stored(moment, form):
    moment = moment.date() if moment and "date" in form else moment
    return str(moment) if moment and "text" in form else moment


def by_macro(stays, events, stay_form, event_form):
    types = {"timestamp": pa.timestamp("us"), "date": pa.date32()}

    def table(rows, form, **columns):
        schema = pa.schema({k: kind or types.get(form, pa.string()) for k, kind in columns.items()})
        stored = [(who, as_stored(when, form), *rest) for who, when, *rest in rows]
        return pa.Table.from_pylist(
            [dict(zip(columns, row, strict=True)) for row in stored], schema
        )

    CONNECTION.register("stays", table(stays, stay_form, mrn=pa.string(), left_at=None))
    columns = {"code": pa.string(), "result": pa.float64(), "other": pa.bool_()}
    CONNECTION.register(
        "events", table(events, event_form, mrn=pa.string(), known_at=None, **columns)
    )
    return [row[2:] for row in CONNECTION.execute(SQL).fetchall()]


def by_loop(patient, at, events, stay_form, event_form):
    if at is None:
        return None, None
    at = datetime.combine(at, time.min) if "date" in stay_form else at
    known = {
        (datetime.combine(when, time.max) if "date" in event_form else when, result, code, other)
        for who, when, code, result, other in events
        if who == patient and when
    }
    codes, labs = {}, {}
    for days in WINDOWS:
        within = [event for event in known if at - timedelta(days) <= event[0] <= at]
        codes[f"(all) {days}d"] = len(within)
        labs[f"(all) {days}d"] = sum(event[1] is not None for event in within) or None
        for code in ("na", "I50.9"):
            codes[f"{code} {days}d"] = sum(event[2] == code for event in within)
            if results := sorted(
                event[:2] for event in within if event[2] == code and event[1] is not None
            ):
                times, values = zip(*results, strict=True)
                statistics = {
                    "count": len(values),
                    "last": values[-1],
                    "lowest": min(values),
                    "highest": max(values),
                    "mean": sum(values) / len(values),
                    "change": values[-1] - values[0] if times[0] < times[-1] else None,
                }
                labs |= {f"{code} {name} {days}d": value for name, value in statistics.items()}
    return {k: n for k, n in codes.items() if n}, {k: x for k, x in labs.items() if x is not None}


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(STAYS, EVENTS, FORMS, FORMS, EVENTS)
def test_it_equals_a_naive_loop_and_no_later_event_changes_it(
    stays, events, stay_form, event_form, more
):
    by_stay = by_macro(stays, events, stay_form, event_form)
    for (patient, at), features in zip(stays, by_stay, strict=True):
        codes, labs = by_loop(patient, at, events, stay_form, event_form)
        assert features == (codes, labs and approx(labs))

    # The first moment after each patient's last `at`, and later ones.
    last = {who: max(at or START for mrn, at in stays if mrn == who) for who, _ in stays}
    later = [
        (who, last[who] + (when - START) + timedelta(microseconds=1), *rest)
        for who, when, *rest in more
        if who in last and when
    ]
    assert by_macro(stays, [*later, *events[::-1]], stay_form, event_form) == by_stay


def all_looked_back(
    events,
    stays="select '7' as mrn, timestamp '2025-03-10 15:00' as left_at",
    at="left_at",
    **table,
):
    table = {"from": "events", "known_at": "known_at", "code": "code", "days": 30} | table
    call = "select history from ({{ wardhouse.look_back('stays', patient='mrn', at=at, history=table) }})"
    histories = database(stays=stays, events=events).sql(rendered(call, at=at, table=table))
    return [history for (history,) in histories.fetchall()]


def looked_back(*tables, **settings):
    """The first stay's features."""
    return all_looked_back(*tables, **settings)[0]


def rows(*listed):
    return f"from (values {', '.join(listed)}) as events (mrn, known_at, code, result)"


def test_a_day_alone_counts_at_the_end_of_the_day_of_discharge_and_not_before():
    events = rows("('7', date '2025-03-10', 'x', 1)", "('7', date '2025-03-11', 'y', 1)")
    assert looked_back(events) == {}
    assert looked_back(events, at="left_at::date + 1") == {"(all) 30d": 1, "x 30d": 1}


def test_events_that_differ_only_in_a_long_id_all_count():
    """DuckDB's own hash has 256 values for these 300 ids."""
    events = f"""select '7' as mrn, date '2025-03-01' as known_at, 'x' as code,
        printf('{LONG_ID}', a, b) as encounter from range(30) as x (a), range(10) as y (b)"""
    assert looked_back(events) == {"(all) 30d": 300, "x 30d": 300}


def test_codes_are_cut_to_a_prefix_however_they_are_typed():
    codes = ["I50.9", " i509", "I50", "E11.2", ""]
    events = rows(
        *(f"(7.0::double, '{day + 1} Mar 2025', '{code}', 1)" for day, code in enumerate(codes))
    )
    assert looked_back(events, prefix=3) == {"(all) 30d": 5, "E11 30d": 1, "I50 30d": 3}
    assert looked_back(events, code=None) == {"(all) 30d": 5}


def test_results_are_read_as_a_study_reads_them():
    texts = ["1,5", "<0.5", "haemolysed", "-1", "NULL", " 4 "]
    events = rows(
        *(f"('7', '2025-03-0{day + 1}T08:00', 'Na', '{text}')" for day, text in enumerate(texts))
    )
    features = looked_back(events, value="result", at_limit=True, missing=["haemolysed", -1])
    assert [
        features[f"na {statistic} 30d"] for statistic in ("count", "lowest", "mean", "change")
    ] == [
        3,
        0.5,
        2,
        2.5,
    ]


def test_offsets_are_compared_in_utc_and_placeholders_never_count():
    stays = "select '7' as mrn, timestamptz '2025-03-10 15:00+00' as left_at"
    times = {"in": "2025-03-10T16:30+02:00", "out": "2025-03-10T11:00-05:00", "none": "1900-01-01"}
    events = rows(*(f"('7', '{when}', '{code}', 1)" for code, when in times.items()))
    assert looked_back(events, stays, days=99_000) == {"(all) 99000d": 1, "in 99000d": 1}


def many(
    mrn="'7'",
    known_at="timestamp '2025-03-01 08:00'",
    code="'sodium'",
    result="140",
    unit="'mmol/L'",
    n=200,
):
    columns = (
        f"{mrn} as mrn, {known_at} as known_at, {code} as code, {result} as result, {unit} as unit"
    )
    return f"select i, {columns} from range({n}) as numbers (i)"


PEOPLE = "select i::varchar as mrn, timestamp '2025-03-10 15:00' as left_at from range(200) as numbers (i)"


@pytest.mark.parametrize(
    ("events", "table", "message"),
    [
        (
            many(mrn="printf('%03d', i)"),
            {},
            "100 ids that differ from a patient's only in leading zeros",
        ),
        (many(mrn="if(i = 0, '####', i::varchar)"), {}, "`####` in place of some ids"),
        (many(mrn="'SECRET' || i"), {}, "200 ids, of which 0 match any of the 200 patients"),
        (many(known_at="if(i < 11, 'SECRET', '2025-03-01')"), {}, "11 of 200 values of `known_at`"),
        (many(known_at="'03/04/2025'"), {}, "200 of 200 values of `known_at` .* two ways"),
        (many(known_at="45000"), {}, "200 of 200 values of `known_at`"),
        (many(known_at="null::date"), {}, "no `known_at` for any of its 200"),
        (
            many(known_at="timestamp '2025-03-10' + to_hours(i % 2)"),
            {},
            "midnight, .* as the time of 100 of 200",
        ),
        (
            many(known_at="'2025-03-01T08:00Z'"),
            {},
            "200 of 200 times with a UTC offset, and `at` has 0",
        ),
        (
            many(result="if(i < 11, 'SECRET', '1')"),
            {"value": "result"},
            "text in place of 11 numbers.*`sodium`",
        ),
        (many(result="'1,234'"), {"value": "result"}, "text in place of 200 numbers"),
        (
            many(code="i", n=30_000),
            {"value": "result", "days": [1, 2, 3]},
            "30,000 different codes, which make up to 540,000 features; the limit is 500,000",
        ),
    ],
)
def test_bad_events_are_named_with_counts(events, table, message):
    with pytest.raises(duckdb.Error, match=f"`history` has {message}") as caught:
        looked_back(events, PEOPLE, **table)
    assert "SECRET" not in str(caught.value)


@pytest.mark.parametrize(
    ("events", "table"),
    [
        (many(mrn="i::varchar", known_at="if(i < 10, 'SECRET', '2025-03-01')"), {}),
        (many(mrn="i::varchar", result="if(i < 10, 'SECRET', '1')"), {"value": "result"}),
    ],
    ids=["times", "results"],
)
def test_up_to_one_in_twenty_that_cannot_be_read_marks_only_their_rows(events, table):
    histories = all_looked_back(events, f"{PEOPLE} order by i", **table)
    assert ["(unreadable)" in history for history in histories] == [True] * 10 + [False] * 190
    assert "SECRET" not in str(histories)


@pytest.mark.parametrize(
    "result", ["exp(i / 15)", "if(i < 100, 5, 40)", "if(i < 3, 735, 7.3 + i / 1000)"]
)
def test_a_wide_spread_two_doses_or_a_few_slips_are_not_two_units(result):
    assert (
        looked_back(many(mrn="'0'", result=result), PEOPLE, value="result")["sodium count 30d"]
        == 200
    )


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"knwon_at": "x"}, "has `knwon_at` under `history`"),
        ({"days": None}, "needs `days`"),
        ({"days": [30, -1]}, "needs numbers"),
        ({"days": "30"}, "needs numbers"),
        ({"unit": "unit"}, "needs `value`"),
    ],
)
def test_a_bad_call_is_told_how_to_call(table, message):
    with pytest.raises(BadCall, match=re.escape(message)):
        looked_back(many(), **table)


def test_it_composes_with_readmissions_and_keeps_every_row_and_column():
    stays = """from (values ('7', date '2025-01-01', date '2025-01-05'), ('7', date '2025-02-01', date '2025-02-03'),
        ('8', date '2025-02-01', null)) as stays (mrn, came, went)"""
    call = """{% set returns = wardhouse.readmissions('stays', 'mrn', 'came', 'went', 'null', '2025-12-31') %}
        {{ wardhouse.look_back('(' ~ returns ~ ')', patient='mrn', at='discharge_date',
            earlier={'from': 'stays', 'known_at': 'went', 'days': 365}) }}"""
    stay_rows = (
        database(stays=stays).sql(rendered(call)).select("came, return_days, earlier").fetchall()
    )
    assert stay_rows == [
        (date(2025, 1, 1), 27, {}),
        (date(2025, 2, 1), 331, {"(all) 365d": 1}),
        (date(2025, 2, 1), None, None),
    ]


def test_the_rows_may_have_any_columns_but_one_named_as_a_table():
    stays = "select '7' as mrn, timestamp '2025-03-10' as left_at, 1 as id, 2 as person, 3 as row_id, 4 as features"
    assert looked_back(many(code="'(All)'", n=2), stays) == {"(all) 30d": 2}
    with pytest.raises(duckdb.Error, match="`history` is also the name of a column"):
        looked_back(many(), f"{stays}, 'coded later' as History")


def test_rows_that_take_many_turns_and_rounds_keep_their_order_and_counts():
    """With so little memory and so many codes, they take turns of about 100, in three rounds."""
    connection = database(
        stays="""select i as stay, hash(i) % 40 as mrn, date '2024-02-01' + i::integer % 800 as day
            from range(2500) as t (i)""",
        events="""select i % 40 as mrn, timestamp '2024-01-01 00:00:01' + to_minutes(i * 9) as known,
            'c' || hash(i) % 3000 as code from range(140000) as t (i)""",
    )
    connection.execute("set memory_limit = '150MB'")
    model = rendered(
        """{{ wardhouse.look_back('stays', patient='mrn', at='day',
        codes={'from': 'events', 'known_at': 'known', 'code': 'code', 'days': 9}) }}"""
    )
    ours = f"select stay, codes['(all) 9d'], cardinality(codes) - 1 from ({model})"
    by_a_join = """select stay, count(*), count(distinct code) from stays inner join events using (mrn)
        where known between day - 9 and day group by stay order by stay"""
    rows = connection.sql(ours).fetchall()
    assert len(rows) == 2500 and rows == connection.sql(by_a_join).fetchall()
