"""Strict parsing of YAML blocks, with messages that give the place and the nearest spelling."""

import re
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from wardhouse.errors import StudyError, nearest

MAX_HORIZON = 100_000  # days


def as_list(value: Any) -> Any:
    """One item may be written without brackets."""
    return value if isinstance(value, list | tuple) else [value]


def _as_text(value: Any) -> str:
    if value is None or isinstance(value, dict | list):
        raise ValueError("expected one value, such as a name or a quoted code.")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _as_code(value: Any) -> bool | str:
    return value if isinstance(value, bool) else _as_text(value)


def _as_label(value: Any) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else _as_text(value)


def refuse_bare_decimals(block: Any, *keys: str) -> None:
    """YAML has made 250.10 into 250.1 by now, and those are different codes."""
    for key in keys:
        listed = block.get(key)
        for code in listed if isinstance(listed, dict | list) else [listed]:
            if isinstance(code, float) and not code.is_integer():
                raise ValueError(f'put quotes round the codes in `{key}`, as in "250.10".')


Text = Annotated[str, BeforeValidator(_as_text), Field(min_length=1)]
Label = Annotated[str, BeforeValidator(_as_label), Field(min_length=1)]
Texts = Annotated[list[Text], BeforeValidator(as_list)]
# A value in the data. YAML's true and false stand for the whole yes/no family.
Code = Annotated[bool | str, BeforeValidator(_as_code)]
Codes = Annotated[list[Code], BeforeValidator(as_list)]
Horizons = Annotated[
    tuple[Annotated[int, Field(gt=0, le=MAX_HORIZON)], ...],
    BeforeValidator(as_list),
    Field(min_length=1, max_length=12),
    AfterValidator(lambda days: tuple(sorted(set(days)))),
]
Share = Annotated[float, Field(ge=0, le=1)]
Probability = Annotated[float, Field(gt=0, lt=1)]


class Block(BaseModel):
    """A mapping whose keys are all known."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, block: Any) -> Any:
        allows_other_keys = cls.model_config.get("extra") == "allow"
        for key in block if isinstance(block, dict) and not allows_other_keys else ():
            if key not in cls.model_fields:
                hint = nearest(str(key), cls.model_fields)
                known = f" The keys here are {', '.join(cls.model_fields)}."
                raise ValueError(f"unknown key `{key}`.{hint or known}")
        return block

    @classmethod
    def parse(cls, block: Any, place: str) -> Self:
        """The validated block, or a StudyError that describes its first fault."""
        try:
            return cls.model_validate(block)
        except ValidationError as error:
            raise StudyError(_describe(error.errors()[0], place)) from None


def _describe(error: ErrorDetails, place: str) -> str:
    # pydantic adds the branch of a union to the path; the user wrote no such key.
    keys = [str(key) for key in error["loc"] if not re.search(r"\[|^constrained-", str(key))]
    path = ".".join([place, *keys])
    match error["type"]:
        case "missing":
            return f"{path} is required."
        case "value_error":
            return f"{path}: {error['ctx']['error']}"
        case "literal_error" if error["input"] is None:
            return f"{path} is empty. Which is it: {error['ctx']['expected']}?"
        case "model_type" | "dict_type" if error["input"] is None:
            return f"{path} is empty. Fill it in."
        case "literal_error":
            expected = error["ctx"]["expected"]
            hint = nearest(str(error["input"]), re.findall(r"'([^']*)'", expected))
            return f"{path}: `{error['input']}` is not one of {expected}.{hint}"
        case "model_type" | "dict_type":
            return f"{path}: expected keys and values, such as `{{key: value}}`."
    return f"{path}: {error['msg'][0].lower()}{error['msg'][1:]}."
