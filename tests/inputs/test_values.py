"""Numbers, dates and the user's SQL, each read by its column's convention."""

import pandas as pd
import pytest
from reading import in_a_model, in_sql, staged, table_of

from wardhouse.errors import StudyError
from wardhouse.readers.plain import rewrite

DAY = {"type": "categorical", "expression": "strftime(x, '%Y-%m-%d')"}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (["27,5", "1,234", "1.234", "-0,5"], [27.5, 1.234, 1234, -0.5]),
        (["265,000", "263,358.03", "1.234"], [265000, 263358.03, 1.234]),
        (["265,000", "1,265,000"], [265000, 1265000]),
        (["1 234,5", "1\u00a0234", "12"], [1234.5, 1234, 12]),
        (["1e3", " 7 ", "+2", "\u22123", ".5", "1'234.5"], [1000, 7, 2, -3, 0.5, 1234.5]),
        (["1.234", "2.345"], [1.234, 2.345]),
    ],
)
def test_numbers(column, typed, meant):
    assert staged(column(*typed), "numeric") == meant


def test_what_is_not_a_number_stays_text_for_the_gate(column):
    others = ["<5", ">89", "inf", "12_0034", "+-1", "1,2,3", "5%", "1 2", "0x1A"]
    assert staged(column("1.5", "2.5", *others), "numeric")[2:] == others


def test_a_column_with_only_ambiguous_numbers_is_a_message_until_decimal_settles_it(column):
    path = column("985", "1,234")
    with pytest.raises(StudyError, match=r"column `x` can be read in two ways in row 2.*`decimal"):
        staged(path, "numeric")
    assert staged(path, "numeric", decimal=".") == [985, 1234]
    assert staged(path, {"type": "numeric", "decimal": ","}, decimal=".") == [985, 1.234]
    with pytest.raises(StudyError, match="two ways"):
        staged(column("985", "1.234", other="27,5"), "numeric")


@pytest.mark.parametrize(
    "typed",
    [
        ("2025-12-31", "2025-02-01"),
        ("2025-12-31T23:59:00", "2025/02/01 08:00"),
        ("31/12/2025", "01/02/2025"),
        ("12/31/2025", "2/1/2025"),
        ("31.12.2025 14:30", "1.2.2025 08:00:05"),
        ("12/31/2025 2:30 PM", "02/01/2025 12:00:00 AM"),
        ("31-Dec-2025", "01-FEB-2025 10:00"),
        ("31DEC2025:10:00:00", "1 February 2025"),
        ("Dec 31, 2025", "February 1, 2025"),
    ],
)
def test_dates(column, typed):
    assert staged(column(*typed, "NA"), DAY) == ["2025-12-31", "2025-02-01", ""]


@pytest.mark.parametrize(
    ("typed", "message", "settings"),
    [
        (("01/02/2025", "03/04/2025"), "two ways in rows 1, 2.*day_first", {"dates": "day_first"}),
        (("01/02/25", "13/04/25"), "cannot be read as a date in rows 1, 2", {"dates": "%d/%m/%y"}),
        (("2025-02-01", "2025-04-13", "soon"), "as a date in row 3", {"missing": "soon"}),
    ],
)
def test_dates_in_doubt_are_a_message_until_a_setting_settles_them(
    column, typed, message, settings
):
    with pytest.raises(StudyError, match=message):
        staged(column(*typed), DAY)
    assert staged(column(*typed), DAY, **settings)[0] == "2025-02-01"


def test_days_between_dates_and_times(column):
    days = {"type": "numeric", "expression": "x - other"}
    assert staged(column("13/01/2025", other="2025-01-01"), days) == [12]
    assert staged(column("13/01/2025 12:00", other="2025-01-01"), days) == [12.5]


@pytest.mark.parametrize("token", ["", "NA", "N/A", "NULL", "NaN", ".", "?", "#N/A"])
def test_a_missing_token_first_met_on_row_25000_is_null_in_sql(column, token):
    assert staged(column(*["1"] * 24_999, token), "categorical", where="x + 1 is null") == [token]


def test_sql_ignores_the_case_of_text_and_keeps_padded_codes_apart(column):
    assert staged(column("Male", "male ", "MALE", "None"), "categorical", where="X = 'male'") == [
        "Male",
        "male",
        "MALE",
    ]
    assert staged(column("010", "10"), "categorical", where="x = '010'") == ["010"]


def test_an_expression_reads_a_code_and_sees_only_rows_that_pass(column):
    path = column("50", ">89", "SECRET")
    age = {"type": "numeric", "expression": "replace(x, '>89', '90')::double"}
    assert staged(path, age, where="x <> 'secret'") == [50, 90]
    assert staged(column("0", "2"), {"type": "numeric", "expression": "x / x + 1 / x"}) == [
        "not a number",
        1.5,
    ]


@pytest.mark.parametrize(
    ("predictor", "where", "message"),
    [
        ("numeric", "x > 18", "column `x` cannot be read as a number in row 3"),
        ("categorical", "x > 18", "`x` is text because it is not a number in row 3"),
        ("categorical", "x::integer > 18", "cannot be computed for row 3"),
        ("categorical", "length(x)", "cannot be computed for rows 1, 2, 3"),
        ("categorical", "othr = 'a'", "Did you mean `other`?"),
        ("categorical", "x = ", "is not one SQL expression"),
        ("categorical", "true); drop table extract; --", "is not one SQL expression"),
        ("categorical", "count(*) > 1", "is not valid here"),
    ],
)
def test_a_fault_in_the_users_sql_is_explained_without_a_value(column, predictor, where, message):
    with pytest.raises(StudyError) as caught:
        staged(column("50", "60", "SECRET"), predictor, where=where)
    assert message in str(caught.value) and "SECRET" not in str(caught.value)


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        (["1.234", "1,234", "27,5"], ["1234", "1.234", "27,5"]),
        (["265,000", "1.250", "3.5"], ["265000", "1.250", "3.5"]),
        (["01/02/2025", "12/31/2025"], ["2025-01-02", "2025-12-31"]),
        (["1,234", "007"], ["1,234", "007"]),
    ],
)
def test_an_extract_for_users_models_has_its_ambiguous_values_settled(column, typed, plain):
    table = table_of(column(*typed))
    rewrite(table.cursor, "extract", table.settings)
    assert [x for (x,) in table.cursor.sql("select x from extract").fetchall()] == plain


def test_codes_that_are_one_number_stay_two_in_sql_but_measurements_do_not(column):
    path = column("250.1", "250.10", "300")
    assert staged(path, {"type": "categorical", "expression": "x"}, where="x = '250.10'") == [
        "250.10"
    ]
    assert staged(path, {"type": "numeric", "expression": "x"}, where="x < 251") == [250.1, 250.1]


def test_a_predictors_missing_codes_are_null_in_sql(column):
    weight = {"type": "numeric", "missing": [999, "refused"]}
    assert staged(column("90", "999", "refused"), weight, where="x > 85") == [90]


def test_a_wrong_date_format_is_refused_by_name(column):
    with pytest.raises(StudyError, match=r"extract\.dates: expected"):
        staged(column("01/02/25"), DAY, dates="%D/%M/%Y")


@pytest.mark.parametrize("where", ["x >= '50'", "'50' < x", "x between '5' and '99'", "x < other"])
def test_numbers_are_never_ordered_as_text(column, where):
    with pytest.raises(StudyError, match="would compare `x` as text"):
        staged(column("6", "100", "<5", other=["50", "50", "none"]), "categorical", where=where)


def test_codes_may_be_ordered_as_text(column):
    assert staged(
        column("428", "V45", "250"), "categorical", where="x between '390' and '459'"
    ) == ["428"]
    assert staged(column("6", "100", "<5"), "categorical", where="x::varchar >= '50'") == [
        "6",
        "<5",
    ]


def test_like_makes_a_column_of_numbers_text(column):
    assert staged(column("428.0", "401"), "categorical", where="\"x\" like '428.%'") == ["428.0"]


def test_rows_to_score_are_typed_as_the_training_rows_were(column):
    codes, days, numbers = (column(*x) for x in (["V45", "250.1"], ["12/31/2025"], ["5"]))
    code = {"type": "categorical", "expression": "coalesce(x, 'none')"}
    assert staged(column("250.10"), code, main=codes) == ["250.10"]
    assert staged(column("02/01/2025"), DAY, main=days) == ["2025-02-01"]
    assert staged(column("60", "unknown"), "numeric", where="x > 18", main=numbers) == [60]


def test_sas_zero_is_zero_as_a_number_and_as_a_code(column, tmp_path):
    path = column("5.397605346934028e-79", "5.39761E-79", "1e-79", "3")
    assert staged(path, "numeric") == [0, 0, 1e-79, 3]
    assert staged(path, "categorical", where="x = 0") == ["0", "0"]
    pd.DataFrame({"x": [5.397605346934028e-79, 2]}).to_parquet(path := tmp_path / "x.parquet")
    assert staged(path, "numeric", where="x > 0") == [2]


def test_a_spreadsheets_errors_are_missing(column):
    errors = [
        "#REF!",
        "#DIV/0!",
        "#NAME?",
        "#VALUE!",
        "#WERT!",
        "#¡VALOR!",
        "#NV",
        "Err:502",
        r"\N",
    ]
    assert in_sql(column("#1", "#a", *errors)) == ["#1", "#a", *[None] * len(errors)]


def test_a_missing_code_matches_by_value(column):
    path = column("-99.90", "999.000", "1.5")
    assert in_sql(path, missing=["-99.9", "999"]) == [None, None, 1.5]


def test_results_at_a_limit_are_numbers_only_when_asked(column):
    path, asked = column("<0,5", "> 60", "≤2", "7,5"), {"type": "numeric", "at_limit": True}
    assert staged(path, "numeric") == ["<0,5", "> 60", "≤2", 7.5]
    assert staged(path, asked) == [0.5, 60, 2, 7.5]
    assert staged(path, asked, where="x < 0.5 or x > 60") == [0.5, 60]
    assert staged(path, asked | {"missing": ["> 60"]}) == [0.5, "> 60", 2, 7.5]
    assert in_a_model(path, "number('x', at_limit=true)") == [0.5, 60, 2, 7.5]
    assert in_a_model(column(">1.000", "2,5"), "number('x', at_limit=true)") == [1000, 2.5]


def test_a_result_at_a_limit_is_banded_only_if_its_band_is_sure(column):
    bands = {"type": "categorical", "at_limit": True}
    below, above = staged(column("<15", ">60"), bands | {"cuts": [15, 60]})
    assert below < 15 and above > 60
    assert staged(column("<15", ">60"), bands | {"cuts": [10, 90]}) == ["<15", ">60"]
