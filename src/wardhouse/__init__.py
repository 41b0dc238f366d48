"""Wardhouse: patient extracts in, validated prediction models out, as tables."""

from typing import Any


def __getattr__(name: str) -> Any:
    # A profile names this module as its plugin. Worker processes import it too, and need no dbt.
    if name == "Plugin":
        from wardhouse.plugin import Plugin

        return Plugin
    raise AttributeError(name)
