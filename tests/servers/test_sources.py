"""An extract that comes from a real server, by each kind of connection."""

import datetime

import pytest
import statsmodels.formula.api as smf
from dag import new_database
from postgres_server import PASSWORD
from projects import Project, block, clinic
from reading import refusal

from wardhouse.readers import load
from wardhouse.servers import dialects, postgres
from wardhouse.spec.extract import Extract
from wardhouse.spec.servers import Postgres

CLINIC = clinic()


@pytest.fixture
def source(server, kind):
    return server.block(kind)


def loaded(source, query, connection=None, **settings):
    connection = connection or new_database()
    settings = Extract.parse(source | {"query": query} | settings, "extract")
    load.load(
        connection, "extract", [], settings, feeds_a_model="time_zone" in settings.model_fields_set
    )
    return connection.sql("from extract")


def rows_of(source, query, connection=None, **settings):
    return loaded(source, query, connection, **settings).fetchall()


def test_values_keep_their_types(source):
    typed = {
        "'007'::varchar": "007",
        "1.125::numeric(6, 3)": 1.125,
        "12345678901234567::numeric": 12345678901234567,
        "12345678901234567890123::numeric": "12345678901234567890123",
        "null::numeric": None,
        "12.5::money": 12.5,
        "true": True,
        "date '2025-02-01'": datetime.date(2025, 2, 1),
        "'NaN'::numeric(5, 2)": None,
        "0.1234567890123::float8": 0.1234567890123,
        "timestamp '9999-12-31 10:00:00.5'": datetime.datetime(9999, 12, 31, 10, 0, 0, 500_000),
        "'10.0.0.1/8'::inet": "10.0.0.1/8",
        "repeat('é中', 300)::varchar": "é中" * 300,
    }
    if "postgres" in source:
        typed |= {"timestamp 'infinity'": None, "interval '36 hours'": datetime.timedelta(hours=36)}
    columns = ", ".join(f"{sql} as c{n}" for n, sql in enumerate(typed))
    assert rows_of(source, f"select {columns}; ") == [tuple(typed.values())]


@pytest.mark.parametrize(
    "ids",
    [
        [9007199254740992, 9007199254740993],
        ["1234567890123456789012", "1234567890123456789013"],
        ["1234567890.0000000001", "1234567890.0000000002"],
    ],
)
def test_decimal_ids_keep_every_digit(source, ids):
    query = f"select unnest(array[{ids[0]}, {ids[1]}, null])::numeric(38, 10)"
    assert rows_of(source, query) == [(ids[0],), (ids[1],), (None,)]


@pytest.mark.parametrize(
    "end", ["", " -- last", "; -- it's the last; really", " /* a */ ;\n/* b */;"]
)
def test_a_query_may_repeat_names_and_end_in_a_comment(source, end):
    rows = loaded(source, f"select 1 as id, 2 as id, 'é; --' as note{end}")
    assert rows.columns == ["id [duplicate 1]", "id [duplicate 2]", "note"]
    assert rows.fetchall() == [(1, 2, "é; --")]


def test_a_result_without_rows_has_its_columns(source):
    assert loaded(source, "select 1.5 as dose where false").columns == ["dose"]


def test_zoned_times_are_moved_to_the_extracts_zone(source):
    query = "select timestamptz '2025-07-01 03:30Z'"
    assert rows_of(source, query, time_zone="America/Chicago") == [
        (datetime.datetime(2025, 6, 30, 22, 30),)
    ]


def test_rows_come_in_batches_and_a_late_fault_leaves_the_last_table(source):
    connection = new_database()
    query = "select n, 1 / (n - {}), repeat('x', 1000) from generate_series(1, 40000) as n"
    assert loaded(source, query.format(0), connection).sum("n").fetchall() == [(800_020_000,)]
    assert "SQLSTATE 22012" in refusal(rows_of, source, query.format(40000), connection)
    assert connection.sql("select count(*) from extract").fetchall() == [(40000,)]


def test_a_later_row_with_more_digits_or_letters_loses_none(source):
    rows = "select {} from generate_series(1, 30000) as n"
    numbers = rows.format("case when n < 30000 then 1 else 0.000000012345678 end::numeric")
    assert rows_of(source, numbers)[-1] == (0.000000012345678,)
    assert rows_of(source, rows.format("repeat('x', 1 + n / 30000 * 5000)::varchar"))[-1] == (
        "x" * 5001,
    )
    if "odbc" in source:
        assert "too long" in refusal(rows_of, source, "select repeat('x', 50000)")


def test_a_locked_table_does_not_hang_the_night(server, source, monkeypatch):
    monkeypatch.setattr(dialects, "LOCK_SECONDS", 1)
    with server.locking("clinic"):
        assert "stayed locked" in refusal(rows_of, source, "select * from clinic")


@pytest.mark.parametrize(
    ("given", "in_environment", "sslmode"),
    [
        ({"host": "ehr.example.org"}, "", "require"),
        ({"host": "192.0.2.1"}, "", "require"),
        ({"host": "localhost.example.org"}, "", "require"),
        ({"host": "/run/postgresql,ehr.example.org"}, "", "require"),
        ({"host": "ehr.example.org"}, "verify-full", "verify-full"),
        ({"host": "ehr.example.org", "sslmode": "disable"}, "require", "disable"),
        *(({"host": host}, "", "prefer") for host in ("localhost", "127.0.0.1", "::1", "/run")),
    ],
)
def test_tls_is_required_of_another_machine(monkeypatch, given, in_environment, sslmode):
    monkeypatch.setenv("PGSSLMODE", in_environment)
    assert postgres.connection_settings(Postgres(database="d", **given))["sslmode"] == sslmode


@pytest.mark.parametrize(
    ("changes", "query", "message"),
    [
        ({"password_variable": "PATH"}, "select 1", "password authentication failed"),
        ({"password_variable": "SECRET"}, "select 1", "the environment has no variable"),
        ({"password": "SECRET"}, "select 1", "a password does not belong in a project"),
        ({}, "select * from clinics", 'relation "clinics" does not exist'),
        ({}, "select ('SEC' || 'RET' || id)::integer from clinic", "SQLSTATE 22P02"),
        ({}, "select id from clinic for update", "read-only transaction"),
        ({"timeout_seconds": 1}, "select 1 from pg_sleep(20)", "raise `timeout_seconds` (1)"),
    ],
)
def test_a_fault_is_explained_without_a_value_or_the_password(
    server, kind, changes, query, message
):
    assert message in refusal(rows_of, server.block(kind, **changes), query)


def test_a_server_without_tls_is_refused_where_it_is_required(server):
    assert "does not offer TLS" in refusal(
        rows_of, server.block("postgres", sslmode="require"), "select 1"
    )


def test_a_study_and_a_model_read_the_server_and_outlast_a_lost_connection(server, tmp_path):
    project = Project.new(tmp_path, WARD_PASSWORD=PASSWORD)
    url = f"{server.url}?sslmode=disable"
    added = project.run(
        "wardhouse", "add", url, "--query=select * from clinic", "--outcome=result", "--name=ward"
    )
    assert added.code == 0, added.output
    project.environment["PGPASSWORD"] = "not this one"
    draft = project.folder / "models/ward.yml"
    draft.write_text(
        draft.read_text()
        .replace("user:", "password_variable: WARD_PASSWORD, user:")
        .replace("prediction: {}", "logit: {}")
    )
    project.studies = ["extracts.ward"]
    deliver = server.block("postgres", password_variable="WARD_PASSWORD") | {"table": "older_list"}
    older = block(score={"where": "age > 85", "deliver": deliver})
    project.model("older", "from {{ source('extracts', 'ward') }} where age > 40", older)
    first = project.build()
    assert first.code == 0, first.output
    query = "select estimate from coefficients where study = 'ward' and term = 'age'"
    peer = smf.logit("y ~ age + weight + sex", CLINIC.assign(y=1 * (CLINIC.result == "yes"))).fit(
        disp=0
    )
    assert project.one(query) == pytest.approx(peer.params["age"], rel=1e-6)
    assert (
        project.one("select n_patients from studies where study = 'older'")
        == (CLINIC.age > 40).sum()
    )

    assert len(server.frame("select * from older_list")) == (CLINIC.age > 85).sum()

    (project.folder / "models/older.sql").unlink()
    (project.folder / "models/older.yml").unlink()
    project.studies.remove("older")
    dying = "select * from clinic where id < 'MRN000190' or pg_terminate_backend(pg_backend_pid())"
    draft.write_text(draft.read_text().replace("select * from clinic", dying))
    second = project.build()
    assert second.code == 1 and "was lost before" in second.message_for("ward")
    assert project.one(query) == pytest.approx(peer.params["age"], rel=1e-6)
    written = [
        path
        for folder in ("logs", "target", "warehouse")
        for path in (tmp_path / folder).rglob("*")
    ]
    assert {"dbt.log", "manifest.json", "marts.duckdb"} <= {path.name for path in written}
    assert not [path for path in written if path.is_file() and b"SECRET" in path.read_bytes()]
    assert "SECRET" not in added.output + first.output + second.output
