"""A project whose nights run in this process, without dbt."""

from unittest.mock import patch

from dag import Dag
from projects import Project

from wardhouse import log
from wardhouse.report import pages


class Nights(Project):
    def __init__(self, folder, blocks):
        super().__init__(folder)
        self.blocks = dict(blocks)
        self.write("dbt_project.yml", {"name": "nights"})

    def night(self, *studies, **flags):
        """Each study's message, or None. `said` is then what the build logged. It draws no report."""
        metas = {
            name: {
                "study": self.blocks[name],
                "extract": {"path": str(self.folder / f"seeds/{name}.csv")},
            }
            for name in studies or self.blocks
        }
        self.said = []
        with (
            patch.multiple(log, warning=self.said.append, info=self.said.append),
            patch.object(pages, "refresh", lambda _: []),
        ):
            self.dag = Dag(metas, self.warehouse, **flags).build("published")
        return dict(self.dag.connection.sql("from published").fetchall())

    def latest(self, study):
        return self.rows(f"select status from runs where study = '{study}' order by finished_at")[
            -1
        ][0]

    def file(self, study, number, name):
        [run] = self.warehouse.glob(f"history/{study}/{number:06}_*")
        return run / name
