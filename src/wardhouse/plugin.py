"""The dbt-duckdb plugin: the output folder, the build lock, our reader and our SQL functions."""

import gc
import json
from pathlib import Path
from typing import Any

import duckdb
from dbt.adapters.duckdb.plugins import BasePlugin
from dbt.adapters.duckdb.utils import SourceConfig, TargetConfig
from dbt_common.exceptions import DbtRuntimeError

from wardhouse import environment
from wardhouse.errors import StudyError
from wardhouse.sql import create_text_macros
from wardhouse.stats import sql_functions
from wardhouse.steps import per_study
from wardhouse.store.folder import claim


class Plugin(BasePlugin):
    def initialize(self, plugin_config: dict[str, Any]) -> None:
        self.sources: dict[str, Any] = {}
        # dbt and our libraries make millions of lasting objects. At Python's default of 700, looking
        # among them for garbage takes a tenth of a small build.
        gc.set_threshold(50_000)

    def update_connection_config(self, creds: Any, config: dict[str, Any]) -> None:
        try:
            claim(environment.warehouse())
            # DuckDB spills to disk above its limit. The rest is for the fits, which cannot.
            config.setdefault("memory_limit", f"{environment.memory() * 0.25:.0f}B")
        except StudyError as error:
            raise DbtRuntimeError(str(error)) from None
        config.setdefault("autoinstall_known_extensions", False)

    def configure_connection(self, conn: duckdb.DuckDBPyConnection) -> None:
        self.connection = conn
        create_text_macros(conn)
        sql_functions.register(conn)

    def load(self, source_config: SourceConfig) -> Any:
        """A file that a user's model selects from. dbt asks for it once for each use."""
        from wardhouse.readers import files, load
        from wardhouse.spec.extract import Extract

        name = source_config.table_name()
        if name not in self.sources:
            with self.connection.cursor() as cursor:
                try:
                    settings = Extract.of(source_config.meta)
                    if not settings.path:
                        raise StudyError("give the file's `extract: {path: ...}` in its meta.")
                    paths = files.find(settings.path, environment.project())
                    cursor.execute(
                        f"create temp table source as {files.select(cursor, paths, settings)}"
                    )
                    load.disambiguate(cursor, "source", settings)
                except StudyError as error:
                    raise DbtRuntimeError(f"{source_config.name}: {error}") from None
                self.sources[name] = cursor.table("source").to_arrow_table()
        return self.sources[name]

    def store(self, target_config: TargetConfig) -> None:
        """What our macros ask for. This is the one call that dbt lets Jinja make to a plugin."""
        assert target_config.location is not None
        request: Any = target_config.config
        match target_config.location.format:
            case "per_study":
                per_study.run(self.connection, str(target_config.relation), **request)
            case "failed_build":
                from wardhouse.steps.publish import record_failed_build

                record_failed_build(**json.loads(request))
            case "seed":
                path = Path(target_config.location.path)
                self._load_seed(str(target_config.relation), path, **request)

    def _load_seed(
        self, relation: str, path: Path, meta: dict[str, Any], feeds_a_model: bool, may_stand: bool
    ) -> None:
        from wardhouse.readers import load
        from wardhouse.spec.extract import Extract

        with self.connection.cursor() as cursor:
            try:
                settings = Extract.of(meta)
                key = f"{load.fingerprint([path], settings)} {feeds_a_model}" if may_stand else None
                load.load(cursor, relation, [path], settings, key=key, feeds_a_model=feeds_a_model)
            except StudyError as error:
                if feeds_a_model:
                    raise DbtRuntimeError(str(error)) from None
                load.load_problem(cursor, relation, error)
