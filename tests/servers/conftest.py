import postgres_server
import pytest
from adbc_driver_postgresql import dbapi
from projects import clinic


@pytest.fixture(scope="module")
def server():
    """The table `clinic` is there."""
    if not postgres_server.INITDB:
        pytest.skip("PostgreSQL is not installed: apt-get install postgresql")
    with postgres_server.started() as started, pytest.MonkeyPatch.context() as environment:
        environment.setenv("PGPASSWORD", postgres_server.PASSWORD)
        with (
            dbapi.connect(started.url, autocommit=True) as connection,
            connection.cursor() as cursor,
        ):
            cursor.adbc_ingest("clinic", clinic())
        yield started


@pytest.fixture(params=["postgres", "odbc"])
def kind(request):
    if request.param == "odbc" and not postgres_server.has_odbc_driver():
        pytest.skip("the ODBC driver is not installed: apt-get install unixodbc odbc-postgresql")
    return request.param
