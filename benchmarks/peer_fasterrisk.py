"""One FasterRisk score, from the arrays in a file. It needs an older NumPy, so `short.py` installs it apart."""

import json
import sys
import time

import numpy as np
from fasterrisk.fasterrisk import RiskScoreClassifier, RiskScoreOptimizer

given, started = np.load(sys.argv[1]), time.process_time()
optimiser = RiskScoreOptimizer(
    given["learn"], np.where(given["y"], 1.0, -1.0), k=int(given["n_items"])
)
optimiser.optimize()
risks = RiskScoreClassifier(*optimiser.get_models(0)).predict_prob(given["test"])
print(json.dumps([time.process_time() - started, risks.tolist()]))
