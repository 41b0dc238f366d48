"""Counts of each code in 30 and 365 days, by timeseriesflattener. It prints its seconds, and then saves them long."""

import time
from datetime import timedelta

import polars as pl
from timeseriesflattener import Flattener, PredictionTimeFrame, PredictorSpec, ValueFrame
from timeseriesflattener.aggregators import CountAggregator

started = time.perf_counter()
stays, events = pl.read_parquet("stays.parquet"), pl.read_parquet("events.parquet").unique()
specs = [
    PredictorSpec(
        ValueFrame(
            code_events.select("mrn", pl.col("known_at").alias("timestamp"), pl.lit(1).alias(code)),
            "mrn",
        ),
        lookbehind_distances=[timedelta(30), timedelta(365)],
        aggregators=[CountAggregator()],
        fallback=0,
    )
    for (code,), code_events in events.group_by("code")
]
moments = PredictionTimeFrame(stays.select("mrn", "discharged"), "mrn", "discharged")
wide = Flattener(moments).aggregate_timeseries(specs).df
print(time.perf_counter() - started)

counts = wide.drop("prediction_time_uuid").unpivot(index=["mrn", "discharged"])
counts.filter(pl.col("value") > 0).write_parquet("theirs.parquet")
