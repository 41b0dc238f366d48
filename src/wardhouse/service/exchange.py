"""A model as a file that another hospital can import. It is data, and holds no patient's row."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from wardhouse.errors import StudyError
from wardhouse.modelling.model import AnyModel
from wardhouse.service import stored

FORMAT = 1


class Provenance(BaseModel):
    study: str
    model: str
    version: int
    fitted_at: str
    wardhouse: str
    outcome: str
    verdict: str
    n_patients: int
    share_with_event: float | None
    validation: str
    metric: str
    estimate: float | None


class Summary(BaseModel):
    """Of one predictor among the training patients. What would tell a small count is left out."""

    unit: str | None = None
    mean: float | None = None
    sd: float | None = None
    usual: tuple[float, float] | None = None  # round numbers about the middle 98%
    shares: dict[str, float] = {}


class ModelFile(BaseModel):
    wardhouse_model_format: int = FORMAT
    provenance: Provenance
    population: dict[str, Summary]
    model: AnyModel
    probe_risks: list[
        list[float]
    ]  # for made-up patients, so that a release can see it scores alike

    def to_json(self) -> str:
        content = self.model_dump(mode="json")
        return (
            json.dumps(content | {"checksum": _checksum(content)}, indent=1, ensure_ascii=False)
            + "\n"
        )

    @classmethod
    def read(cls, path: Path, name: str) -> "ModelFile":
        """`name` is how messages call it."""
        damaged = StudyError(
            f"`{name}` is damaged, edited or no Wardhouse model. Have it exported again."
        )
        try:
            content = json.loads(path.read_bytes())
            version, checksum = content["wardhouse_model_format"], content.pop("checksum")
            is_newer = version > FORMAT
        except OSError as error:
            raise StudyError(
                f"`{name}` cannot be opened ({error.strerror}). Correct `file`."
            ) from None
        except (ValueError, KeyError, TypeError, RecursionError):
            raise damaged from None
        if is_newer:
            raise StudyError(
                f"`{name}` has format {version}, from a newer Wardhouse. Upgrade this one."
            )
        if checksum != _checksum(content):
            raise damaged
        try:
            for term in content["model"]["encoder"]["terms"]:
                term["sql"] = None  # whatever the file says, none of it is run
            file = cls.model_validate(content)
            is_alike = np.allclose(stored.probe(file.model), file.probe_risks, rtol=0, atol=1e-9)
        except Exception:  # each kind of model has its own ways to be unsound
            is_alike = False
        if not is_alike:
            raise StudyError(
                f"this Wardhouse does not give the risks that `{name}` says it should. Upgrade it to the "
                "release that wrote the file, or have it exported again."
            )
        return file


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
