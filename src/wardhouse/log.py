"""Progress and warnings on dbt's console. Never pass a patient's value or id."""

import traceback
from typing import Any


def _logger() -> Any:
    from dbt.adapters.events.logging import AdapterLogger

    return AdapterLogger("Wardhouse")


def info(message: str) -> None:
    _logger().info("{}", message)


def warning(message: str) -> None:
    _logger().warning("{}", message)


def surprise(error: Exception) -> str:
    """Log where an unexpected error arose, and word it for the one study that it stops.

    Its own text may quote patients' values, so that is left out.
    """
    kind, frames = type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
    _logger().debug("{}", f"{kind} at\n{frames}")
    return (
        f"stopped on an unexpected {kind}. This is a fault in Wardhouse; logs/dbt.log shows where."
    )
