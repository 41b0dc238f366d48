"""What `look_back` gives over hours, as a pandas script: one wide table, and rolling windows within each stay."""

import sys
import time

import pandas as pd

started = time.perf_counter()
moments, results = (pd.read_parquet(f"{name}.parquet") for name in ("moments", "results"))
wanted = pd.MultiIndex.from_frame(moments[["stay", "moment"]], names=["stay", "taken"])
wide = results.pivot(index=["stay", "taken"], columns="test", values="value")
wide = wide.reindex(wide.index.union(wanted))
stay, taken = (wide.index.get_level_values(level) for level in (0, 1))
rows = wide.index.get_indexer(wanted)
# One clock on which stays lie far apart, so that no window needs a `groupby`.
hours = (taken - taken.to_series().groupby(stay).transform("first").to_numpy()) / pd.Timedelta(
    hours=1
)
clock = pd.to_datetime(
    pd.factorize(stay)[0] * 1000 * 3600 + (hours * 3600).to_numpy().round(), unit="s"
)
wide = wide.set_axis(clock)
when = wide.notna().mul(hours.to_numpy(), axis=0).where(wide.notna())
last, last_at, first = wide.ffill(), when.ffill(), wide.bfill()
features = {}
for window in (6, 48):

    def rolled(table, statistic, window=window):
        return getattr(table.rolling(f"{window}h", closed="both"), statistic)().to_numpy()[rows]

    starts = clock.searchsorted(clock[rows] - pd.Timedelta(hours=window))
    count, mean, mean_at = rolled(wide, "count"), rolled(wide, "mean"), rolled(when, "mean")
    latest = last.iloc[rows].where(count > 0).to_numpy()
    spread = pd.DataFrame(rolled(when**2, "mean") - mean_at**2).where(count > 1).to_numpy()
    statistics = {
        "count": count,
        "last": latest,
        "lowest": rolled(wide, "min"),
        "highest": rolled(wide, "max"),
        "mean": mean,
        "change": latest - first.iloc[starts].where(count > 1).to_numpy(),
        "trend": (rolled(wide * when, "mean") - mean * mean_at) / spread,
    }
    if window == 48:
        statistics["hours since"] = (
            hours.to_numpy()[rows, None] - last_at.iloc[rows].where(count > 0).to_numpy()
        )
    for name, values in statistics.items():
        features |= {
            f"{test} {name} {window}h": column for test, column in zip(wide, values.T, strict=True)
        }
table = pd.DataFrame(features)
print(time.perf_counter() - started)
table.assign(moment_id=moments.moment_id)[:: int(sys.argv[1])].to_parquet("theirs.parquet")
