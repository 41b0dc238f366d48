"""A database server, as an extract's source or as where the list is delivered."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from wardhouse.spec.base import Block, Text

NO_PASSWORD = (
    "a password does not belong in a project. Put it in an environment variable, and give that "
    "variable's name as `password_variable`."
)


class Server(Block):
    """Each kind is a subclass, a key of `OnServer`, and a module of `servers` with the same name."""

    user: Text | None = None
    password_variable: Text | None = None
    timeout_seconds: Annotated[int, Field(ge=1, le=86_400)] | None = None

    @property
    def kind(self) -> str:
        return type(self).__name__.lower()

    @property
    def place(self) -> str:
        """In a message."""
        return f"the {self.kind.upper()} server"

    @model_validator(mode="before")
    @classmethod
    def _has_no_password(cls, block: Any) -> Any:
        if isinstance(block, dict) and "password" in block:
            raise ValueError(NO_PASSWORD)
        return block


class Postgres(Server):
    host: Text
    port: Annotated[int, Field(ge=1, le=65_535)] = 5432
    database: Text
    sslmode: Literal["disable", "prefer", "require", "verify-ca", "verify-full"] | None = None

    @property
    def place(self) -> str:
        return f"the database `{self.database}` on {self.host}"


class Odbc(Server):
    connection: Text

    @field_validator("connection")
    @classmethod
    def _holds_no_password(cls, connection: str) -> str:
        if re.search(r"(?i)(pwd|password|secret|token)\s*=", connection):
            raise ValueError(NO_PASSWORD)
        if "=" not in connection:
            raise ValueError("expected a connection string, such as `DSN=ehr`.")
        return connection


class OnServer(Block):
    postgres: Postgres | None = None
    odbc: Odbc | None = None

    @property
    def server(self) -> Server | None:
        return self.postgres or self.odbc

    @model_validator(mode="after")
    def _has_one_server(self) -> Self:
        if self.postgres and self.odbc:
            raise ValueError("give `postgres` or `odbc`, not both.")
        return self


class Delivery(OnServer):
    table: Text

    @model_validator(mode="after")
    def _names_a_table_on_a_server(self) -> Self:
        if not self.server:
            raise ValueError("name the server, as `postgres` or `odbc`.")
        if not re.fullmatch(r"([A-Za-z_]\w{0,62}\.)?[A-Za-z_]\w{0,62}", self.table, re.ASCII):
            raise ValueError(
                "`table` must be a name of letters, digits and `_`, with any schema, as in `ward.calls`."
            )
        return self
