import re

import pytest
from projects import ROOT, block

from wardhouse.errors import StudyError
from wardhouse.spec.base import Block
from wardhouse.spec.servers import Server
from wardhouse.spec.study import Study


def age(**keys):
    return {"predictors": {"age": {"type": "numeric"} | keys}}


def formula(text):
    return {"analyses": {"logit": {"models": {"m": text}}}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"predictor": {}}, "study: unknown key `predictor`. Did you mean `predictors`?"),
        (age(rnage=[1, 2]), "study.predictors.age: unknown key `rnage`. Did you mean `range`?"),
        (age(type="numerc"), "study.predictors.age.type: `numerc` is not one of"),
        ({"missing": "imput"}, "Did you mean `impute`?"),
        (
            {"analyses": {"logitt": {}}},
            "study.analyses: unknown key `logitt`. Did you mean `logit`?",
        ),
        ({"analyses": {}}, "must name at least one"),
        ({"outcome": None}, "study.outcome is required."),
        ({"outcome": "result"}, "study.outcome: expected keys and values"),
        ({"outcome": {"column": "result"}}, "`event` must list"),
        ({"max_missing": 20}, "study.max_missing: input should be less than or equal to 1."),
        (age(range=[110, 18]), "lower limit first"),
        (age(type="categorical", missing=[250.10]), "put quotes round the codes in `missing`"),
        (age(cuts=[1]), "`cuts` needs `type: categorical`"),
        (age(type="categorical", cuts=[2, 1]), "`cuts` must increase"),
        (age(type="categorical", cuts=[1, 2], labels=["a", "b"]), "2 cuts need 3 `labels`"),
        ({"predictors": {"result": "categorical"}}, "is the outcome itself"),
        ({"predictors": {"AGE": "numeric"}}, "a name is used once"),
        ({"predictors": {f"x{i}": "numeric" for i in range(2000)}}, "at most 2000"),
        ({"subgroups": ["age"]}, "subgroup `age` is numeric"),
        (
            formula("age + wieght"),
            "uses `wieght`, which is not a predictor. Did you mean `weight`?",
        ),
        (formula("result ~ age"), "right-hand side alone"),
        (formula("age - 1"), "must keep the intercept"),
        (formula("age + "), "cannot be read"),
        (formula("age + exit(3)"), "Declare it as a predictor with an `expression`"),
        ({"analyses": {"time_to_event": {}}}, "needs `outcome.time`"),
        (
            {"analyses": {"time_to_event": {"penalty": -1}}},
            "penalty: expected `one_standard_error`",
        ),
        ({"analyses": {"model_search": {"over": ["sex"]}}}, "not a numeric predictor"),
    ],
)
def test_a_wrong_block_is_refused_with_its_place(change, message):
    with pytest.raises(StudyError, match=re.escape(message)):
        Study.parse(block(**change), "study")


def test_settings_survive_being_stored():
    outcome = {
        "column": "r",
        "event": 1,
        "no_event": [None, False],
        "time": "t",
        "competing": {"expression": "d"},
    }
    study = Study.parse(
        block(
            outcome=outcome,
            where="age > 1",
            analyses={"time_to_event": None},
            **age(range=[0, None]),
        ),
        "",
    )
    assert Study.model_validate_json(study.to_json()) == study


def test_the_reference_has_every_key_with_its_default_and_no_other():
    import wardhouse.spec.extract  # noqa: F401

    page = (ROOT / "docs/study-block.md").read_text()
    kinds = Block.__subclasses__()
    for kind in kinds:
        kinds += kind.__subclasses__()
    assert len(kinds) > 10
    for kind in kinds:
        if kind.__name__ in ("Expression", "AnalysisSettings", "Existing", "InService", "OnServer"):
            continue
        section = page.split(f"<!-- {kind.__name__} -->")[1].split("\n\n")[1]
        documented = dict(re.findall(r"^\| `(\w+)` \| (.*?) ?\|", section, re.MULTILINE))
        shared = Server.model_fields if Server in kind.__bases__ else {}
        fields = {key: field for key, field in kind.model_fields.items() if key not in shared}
        assert list(documented) == list(fields), kind
        for key, field in fields.items():
            if field.is_required():
                assert documented[key] == "required"
            elif isinstance(field.default, bool | int | float | str):
                assert documented[key] == f"`{str(field.default).lower()}`"


def test_a_bare_yes_or_no_names_its_level():
    study = Study.parse(block(**age(type="categorical", levels={1: True, 2: False})), "")
    assert study.predictors["age"].levels == {"1": "yes", "2": "no"}
