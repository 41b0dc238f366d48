"""Progress and warnings on dbt's console. Never pass a patient's value or id."""

from typing import Any


def _logger() -> Any:
    from dbt.adapters.events.logging import AdapterLogger

    return AdapterLogger("Wardhouse")


def info(message: str) -> None:
    _logger().info("{}", message)


def warning(message: str) -> None:
    _logger().warning("{}", message)


def debug(message: str) -> None:
    _logger().debug("{}", message)
