"""A real PostgreSQL server on loopback, which is also reached through its ODBC driver."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from adbc_driver_postgresql import dbapi

INITDB = shutil.which("initdb") or max(
    Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
)
DRIVER = "PostgreSQL Unicode"
PASSWORD = "SECRET it's a \\pass; {x}"


def has_odbc_driver():
    listed = Path("/etc/odbcinst.ini")
    return listed.exists() and f"[{DRIVER}]" in listed.read_text()


class Server:
    def __init__(self, port):
        self.postgres = {
            "host": "127.0.0.1",
            "port": port,
            "database": "postgres",
            "user": "reader",
        }
        self.odbc = {
            "connection": f"Driver={{{DRIVER}}};Server=127.0.0.1;Port={port};Database=postgres",
            "user": "reader",
            "password_variable": "PGPASSWORD",
        }
        self.url = f"postgresql://reader@127.0.0.1:{port}/postgres"

    def block(self, kind, **changes):
        return {kind: getattr(self, kind) | changes}

    def run(self, statement):
        with dbapi.connect(self.url, autocommit=True) as connection, connection.cursor() as cursor:
            cursor.executescript(statement)

    def frame(self, query):
        with dbapi.connect(self.url) as connection, connection.cursor() as cursor:
            cursor.execute(query)
            return cursor.fetch_arrow_table()

    @contextmanager
    def locking(self, table):
        with dbapi.connect(self.url) as connection, connection.cursor() as cursor:
            cursor.execute(f"lock table {table}")
            yield


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def started():
    """Its password must be in PGPASSWORD."""
    owner = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "password").write_text(PASSWORD)
        if owner:
            shutil.chown(folder, owner)

        def run(program, *arguments):
            command = [Path(INITDB).with_name(program), "--pgdata=data", *arguments]
            subprocess.run(command, cwd=folder, user=owner, check=True, stdout=subprocess.DEVNULL)

        run(
            "initdb",
            "--username=reader",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--no-sync",
        )
        port = free_port()
        run("pg_ctl", "start", "--log=log", f"--options=-h 127.0.0.1 -p {port} -k '' -c fsync=off")
        try:
            yield Server(port)
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
