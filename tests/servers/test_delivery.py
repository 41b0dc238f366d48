"""The ward's list in a table on a real server."""

import socket
import time

import duckdb
import pytest
from nights import Nights
from postgres_server import free_port
from projects import block, clinic

from wardhouse.errors import StudyError
from wardhouse.servers import dialects
from wardhouse.spec.servers import Delivery
from wardhouse.store import delivery, owner
from wardhouse.store.marts import open_marts

PATIENTS = clinic(260).assign(**{'Bed "no"': "é中'); drop table clinic; --", "order": "007"})
PATIENTS.loc[200:, "result"] = None
PATIENTS.loc[259, "age"] = None


def ward(folder, deliver, show=('Bed "no"',), patients=PATIENTS):
    nights = Nights(
        folder,
        {"ward": block(score={"show": list(show), "deliver": deliver}, serve={"flag": {"top": 3}})},
    )
    nights.write("seeds/ward.csv", patients)
    return nights


def by_patient(table):
    return sorted(table.to_pylist(), key=lambda row: row["patient_id"])


def view_of(nights):
    with open_marts(nights.warehouse) as marts:
        return by_patient(marts.sql("from ward.worklist").to_arrow_table())


def test_the_table_is_the_view_through_edits_faults_and_withdrawal(server, kind, tmp_path):
    deliver = server.block(kind) | {"table": f"public.Calls_{kind}"}

    def delivered():
        return by_patient(server.frame(f"select * from calls_{kind}"))

    nights = ward(tmp_path, deliver)
    assert nights.night() == {"ward": None}
    assert len(delivered()) == 60 and delivered() == view_of(nights)
    server.run(f"create view mine_{kind} as select patient_id, risk from calls_{kind}")

    nights = ward(
        tmp_path, deliver | server.block(kind, timeout_seconds=1), ["order"], PATIENTS[:-5]
    )
    before = delivered()
    with server.locking(f"calls_{kind}"):
        assert "its list was not delivered" in nights.night()["ward"]
    assert delivered() == before and len(view_of(nights)) == 55
    assert nights.night() == {"ward": None} and nights.latest("ward") == "unchanged"
    assert delivered() == view_of(nights) and len(server.frame(f"select * from mine_{kind}")) == 55

    nights.blocks["ward"]["misspelt"] = 1
    assert nights.night()["ward"]
    assert {row["is_stale"] for row in delivered()} == {True}
    runs = [run_id for (run_id,) in nights.rows("select run_id from runs where status <> 'failed'")]
    assert nights.command("withdraw", "ward", *runs, "--yes").code == 0
    assert delivered() == []


@pytest.fixture
def rows():
    return duckdb.sql(
        "select number::integer as rank, 'p' || number as patient_id from range(1, 25001) as t (number)"
    )


def refusal(rows, settings, study="ward"):
    with pytest.raises(StudyError) as caught:
        delivery.deliver(rows, study, Delivery.parse(settings, "deliver"))
    assert "SECRET" not in str(caught.value)
    return str(caught.value)


def test_only_a_table_that_was_made_for_this_study_is_replaced(server, kind, rows):
    ours = server.block(kind) | {"table": f"ours_{kind}"}
    delivery.deliver(rows, "ward", Delivery.parse(ours, ""))
    server.run(
        f"create table copy_{kind} (like ours_{kind} including all); insert into copy_{kind} values (1, 'p')"
    )
    for table, study, n_rows in [
        ("clinic", "ward", 200),
        (f"copy_{kind}", "ward", 1),
        (ours["table"], "other", 25000),
    ]:
        assert "did not make it" in refusal(rows, ours | {"table": table}, study)
        assert len(server.frame(f"select * from {table}")) == n_rows


def test_a_late_fault_or_a_lock_leaves_the_table_as_it_was(server, kind, rows, monkeypatch):
    settings = server.block(kind) | {"table": f"whole_{kind}"}
    delivery.deliver(rows.limit(7), "ward", Delivery.parse(settings, ""))
    server.run(f"alter table whole_{kind} add check (patient_id <> 'p24000')")
    message = refusal(rows, settings)
    assert "SQLSTATE 23514" in message and "p24000" not in message
    monkeypatch.setattr(dialects, "LOCK_SECONDS", 1)
    with server.locking(f"whole_{kind}"):
        assert "stayed locked" in refusal(rows, settings)
    assert len(server.frame(f"select * from whole_{kind}")) == 7


def test_a_server_that_is_down_or_never_answers_fails_in_time(server, kind, rows):
    def on(port):
        return type(server)(port).block(kind, timeout_seconds=1) | {"table": "calls"}

    assert "cannot be reached" in refusal(rows, on(free_port()))
    with socket.create_server(("127.0.0.1", 0)) as mute:
        started = time.monotonic()
        assert "ran out of time" in refusal(rows, on(mute.getsockname()[1]))
        assert time.monotonic() - started < dialects.LOCK_SECONDS


def test_another_target_delivers_nothing(server, tmp_path):
    nights = ward(tmp_path, server.block("postgres") | {"table": "from_dev"})
    nights.warehouse.mkdir()
    owner.assign(nights.warehouse, "prod")
    nights.warehouse = owner.folder_for(nights.warehouse, "dev", ["prod", "dev"])
    assert nights.night() == {"ward": None} and len(view_of(nights)) == 60
    assert not server.frame("select 1 from pg_class where relname = 'from_dev'")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"odbc": {"connection": "DSN=ehr;PWD=SECRET"}, "table": "t"},
            "a password does not belong",
        ),
        (
            {"odbc": {"connection": "DSN=ehr"}, "table": "t; drop table x"},
            "must be a name of letters",
        ),
        ({"table": "t"}, "name the server"),
    ],
)
def test_a_wrong_block_is_refused(settings, message):
    assert message in refusal(None, settings)
