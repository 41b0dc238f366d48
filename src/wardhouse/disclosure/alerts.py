"""Each model's alerts, with the events that they warn of smoothed over so many that no step tells a count."""

import numpy as np
import pandas as pd

from wardhouse.disclosure.counts import smoothed
from wardhouse.disclosure.evidence import Evidence, Row

SHOWN = ["cut_off", "matched_model", "matched_cut_off", "alerts_per_100_days", "median_lead_hours"]


def of_model(evidence: Evidence, model: Row) -> pd.DataFrame:
    """From the highest cut-off down. One that concerns too few stays or events is left out."""
    rows = evidence.frame(
        f"from {evidence.of('alerts', model)} where is_headline order by cut_off desc"
    )
    limit, n_events = evidence.limit, int(rows["n_events"].max()) if len(rows) else 0
    if model["has_few"] or n_events < 2 * limit:
        return rows[SHOWN][:0].assign(share_of_events_warned=np.nan)
    # A lower cut-off may spend its alert too early, and so warn of fewer.
    warned = rows["n_events_warned"].to_numpy()
    rough = (
        smoothed(np.maximum.accumulate(warned), limit)
        - (np.maximum.accumulate(warned) - warned) // limit * limit
    )
    share = rows["share_of_events_warned"] + (rough - warned) / n_events
    is_enough = (warned >= limit) & (rows["n_stays_alerted"] >= limit)
    return rows[SHOWN].assign(share_of_events_warned=share.clip(0, 1))[is_enough]
