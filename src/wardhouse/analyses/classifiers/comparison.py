"""Comparing the classifiers on the same held-out patients, and choosing one."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtr

from wardhouse.modelling.findings import Fitted
from wardhouse.stats import discrimination

ALPHA = 0.05


def holm(p_values: np.ndarray) -> np.ndarray:
    from statsmodels.stats.multitest import multipletests

    adjusted, is_defined = p_values.copy(), ~np.isnan(p_values)
    if is_defined.any():
        adjusted[is_defined] = multipletests(p_values[is_defined], method="holm")[1]
    return adjusted


def compare(models: list[Fitted], event: np.ndarray, validation: str) -> pd.DataFrame:
    """DeLong's paired test for each pair. `event` is that of every labelled row."""
    rows = []
    for a, b in combinations(models, 2):
        own, other = a.predicted(validation), b.predicted(validation)
        found = discrimination.auc_difference(
            event[own.rows], own.risks[:, 0], other.risks[:, 0], own.fold
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            z = 0.0 if found.value == 0 else np.divide(found.value, found.std_error)
        lower, upper = found.interval(-1, 1)
        rows.append(
            {
                "model_a": a.name,
                "model_b": b.name,
                "difference": found.value,
                "ci_lower": lower,
                "ci_upper": upper,
                "z": z,
                "p_value": 2 * ndtr(-abs(z)),
            }
        )
    table = pd.DataFrame(rows).assign(validation=validation)
    table["adjusted_p_value"] = holm(table["p_value"].to_numpy())
    better = table["model_a"].where(table["difference"] > 0, table["model_b"])
    return table.assign(better_model=better.where(table["adjusted_p_value"] < ALPHA))


def select(models: list[Fitted], event: np.ndarray, pairs: pd.DataFrame) -> None:
    """Mark the simplest model that is not shown to be worse than the best, and say why of each."""
    areas, simplicity = {}, {}
    for fitted in models:
        assert fitted.model is not None
        held_out = fitted.predicted("cross_validation")
        y, risk = event[held_out.rows], held_out.risks[:, 0]
        areas[fitted.name] = discrimination.auc(y, risk, held_out.fold)
        simplicity[fitted.name] = len(fitted.model.variables()), np.mean((y - risk) ** 2)
    best = max(areas, key=lambda name: areas[name].value)
    lost = pairs[pairs["better_model"] == best]
    worse = {*lost["model_a"], *lost["model_b"]} - {best}
    useful = [name for name, area in areas.items() if area.interval()[0] > 0.5]
    chosen = (
        min((n for n in useful if n not in worse), key=simplicity.__getitem__)
        if best in useful
        else None
    )
    top = f"{best}, whose cross-validated AUC is the highest ({areas[best].value:.3f})"
    for fitted in models:
        name, n_variables = fitted.name, simplicity[fitted.name][0]
        if chosen is None:
            reason = f"No model is selected: even {top}, does not beat chance."
        elif name == chosen and len(worse) == len(models) - 1:
            reason = (
                f"Selected: its cross-validated AUC ({areas[name].value:.3f}) is shown to be "
                "higher than the others'."
            )
        elif name == chosen:
            standing = (
                f"its cross-validated AUC is the highest ({areas[best].value:.3f})"
                if name == best
                else f"it is not shown to be worse than {top}"
            )
            reason = (
                f"Selected: {standing}, and no model as good uses fewer variables than its "
                f"{n_variables}."
            )
        elif name in worse:
            reason = f"Not selected: it is shown to be worse than {top}."
        elif name not in useful:
            reason = "Not selected: it does not beat chance."
        elif n_variables > simplicity[chosen][0]:
            reason = (
                f"Not selected: it is not shown to be better than {chosen}, and uses more "
                f"variables ({n_variables} against {simplicity[chosen][0]})."
            )
        else:
            reason = f"Not selected: {chosen} has as few variables and a lower Brier score."
        fitted.is_selected, fitted.note = name == chosen, f"{reason} {fitted.note or ''}".strip()
