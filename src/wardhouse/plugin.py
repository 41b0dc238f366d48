"""The dbt-duckdb plugin: the output folder, the build lock, our reader and our SQL functions."""

import atexit
import gc
import json
import os
import threading
from pathlib import Path
from typing import Any

import duckdb
from dbt.adapters.duckdb.plugins import BasePlugin
from dbt.adapters.duckdb.utils import SourceConfig, TargetConfig
from dbt_common.events.contextvars import get_node_info
from dbt_common.exceptions import DbtRuntimeError
from dbt_common.invocation import get_invocation_id

from wardhouse import environment, log
from wardhouse.errors import StudyError
from wardhouse.runtime import dbt_graph, events, per_study, sql_functions, start
from wardhouse.sql import create_text_macros, identifier
from wardhouse.store import build_database
from wardhouse.store.folder import claim


class Plugin(BasePlugin):
    def initialize(self, plugin_config: dict[str, Any]) -> None:
        self.loading = threading.Lock()
        self.own_database: Path | None = None  # the profile's, if it is in the output folder
        # dbt and our libraries make millions of lasting objects. At Python's default of 700, looking
        # among them for garbage takes a tenth of a small build, and at exit as long again.
        gc.set_threshold(1_000_000)
        atexit.register(gc.freeze)
        # Or an idle thread of numpy's would spin on a core that DuckDB needs.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
        # Arrow's own allocator clears far more memory than a night's small tables need.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        dbt_graph.adjust()

    def update_connection_config(self, creds: Any, config: dict[str, Any]) -> None:
        try:
            warehouse, database = environment.warehouse(), environment.project() / creds.path
            # dbt takes the profile's path from the current folder, which need not be the project's.
            if database.resolve().is_relative_to(warehouse.resolve()):
                claim(warehouse)
                creds.path, self.own_database = str(database), database
            config.setdefault("memory_limit", f"{environment.memory() * 0.5:.0f}B")
        except StudyError as error:
            raise DbtRuntimeError(str(error)) from None
        config.setdefault("autoinstall_known_extensions", False)
        config.setdefault("checkpoint_threshold", "256MB")
        # Rows are numbered, and marts sorted, by the order in which they were written.
        for settings in (config, creds.settings or {}):
            for key in [key for key in settings if key.lower() == "preserve_insertion_order"]:
                del settings[key]

    def configure_connection(self, conn: duckdb.DuckDBPyConnection) -> None:
        self.connection = conn
        build_database.tune(conn, self.own_database)
        create_text_macros(conn)
        sql_functions.register(conn)

    def load(self, source_config: SourceConfig) -> Any:
        """A source that a user's model selects from. dbt asks for it at each use, from any thread."""
        import pyarrow

        with self.loading, self.connection.cursor() as cursor:
            try:
                self._load_source(cursor, source_config)
            except StudyError as error:
                if get_node_info():  # otherwise dbt is only parsing, in a process that built before
                    raise DbtRuntimeError(f"{source_config.name}: {error}") from None
        # dbt-duckdb now replaces a table with what we return, while other threads read ours or do
        # the same. So it gets a table of its own, which lasts as long as its cursor.
        source_config.database, source_config.schema = "temp", "main"
        source_config.identifier = "wardhouse_unused"
        source_config.meta = {"materialization": "temp table"}
        return pyarrow.table({"unused": [0]})

    def _load_source(self, cursor: duckdb.DuckDBPyConnection, source: SourceConfig) -> None:
        from wardhouse.readers import files, load
        from wardhouse.spec.extract import Extract

        settings = Extract.of(source.meta)
        relation = ".".join(
            map(identifier, (source.database or "", source.schema, source.identifier))
        )
        if settings.path:
            paths = files.find(settings.path, environment.project())
            key = load.fingerprint(paths, settings)
        elif settings.server:
            paths, key = [], get_invocation_id()  # a server is asked once a build
        else:
            raise StudyError("give the file's `extract: {path: ...}` in its meta.")
        if loaded := load.load(cursor, relation, paths, settings, key=key, feeds_a_model=True):
            _report(source.name, loaded.n_passed_over)

    def store(self, target_config: TargetConfig) -> None:
        """What our macros ask for. This is the one call that dbt lets Jinja make to a plugin."""
        assert target_config.location is not None
        request: Any = target_config.config
        match target_config.location.format:
            case "start":
                self._start(**json.loads(request))
            case "per_study":
                per_study.run(self.connection, str(target_config.relation), **request)
            case "events":
                with self.loading:
                    events.survey(self.connection, **json.loads(request))
            case "stays":
                events.tell_of_faulty_stays(self.connection, **json.loads(request))
            case "failed_build":
                from wardhouse.steps.publish import record_failed_build

                record_failed_build(**json.loads(request))
            case "seed":
                path = Path(target_config.location.path)
                self._load_seed(str(target_config.relation), path, **request)

    def _start(self, profile: str, clock: list[str], **request: Any) -> None:
        from dbt.config.profile import read_profile
        from dbt.flags import get_flags

        targets = list(read_profile(get_flags().PROFILES_DIR).get(profile, {}).get("outputs", ()))
        try:
            with self.connection.cursor() as cursor:
                start.start(cursor, all_targets=targets, clock=start.clock_of(*clock), **request)
        except StudyError as error:
            raise DbtRuntimeError(str(error)) from None

    def _load_seed(
        self, relation: str, path: Path, meta: dict[str, Any], feeds_a_model: bool, may_stand: bool
    ) -> None:
        from wardhouse.readers import load
        from wardhouse.spec.extract import Extract

        with self.connection.cursor() as cursor:
            try:
                settings = Extract.of(meta)
                key = f"{load.fingerprint([path], settings)} {feeds_a_model}" if may_stand else None
                loaded = load.load(
                    cursor, relation, [path], settings, key=key, feeds_a_model=feeds_a_model
                )
                if loaded and feeds_a_model:
                    _report(path.stem, loaded.n_passed_over)
            except StudyError as error:
                if feeds_a_model:
                    raise DbtRuntimeError(str(error)) from None
                load.load_problem(cursor, relation, error)


def _report(extract: str, n_passed_over: int) -> None:
    """A study's own extract has this in `attrition`."""
    if n_passed_over:
        log.info(f"{extract}: rows of notes, totals or headers passed over: {n_passed_over:,}")
