"""What a hospital's script does today: clean, fit and cross-validate with pandas and statsmodels."""

import json
import sys

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

path = sys.argv[1]
extract = pd.read_csv(path, dtype={"id": str}) if path.endswith(".csv") else pd.read_parquet(path)
extract = extract.dropna()
assert extract["id"].is_unique
y = extract.pop("y").to_numpy()
design = pd.get_dummies(extract.drop(columns="id"), dtype=float)
design = sm.add_constant(design.loc[:, ~design.columns.str.endswith("_low")])
x = design.to_numpy()
fit = sm.Logit(y, x).fit(disp=False)
areas = [
    roc_auc_score(y[test], sm.Logit(y[train], x[train]).fit(disp=False).predict(x[test]))
    for train, test in StratifiedKFold(10, shuffle=True, random_state=1).split(x, y)
]
with open("peer.json", "w") as out:
    json.dump({"x0": fit.params[1], "error": fit.bse[1], "auc": np.mean(areas)}, out)
