"""Figures of held-out performance."""

from matplotlib.figure import Figure

from wardhouse.report import drawing
from wardhouse.report.drawing import COLOURS, GREY, picture
from wardhouse.report.performance import metric_name
from wardhouse.report.results import Results, Row
from wardhouse.report.text import capital
from wardhouse.spec import words

MAX_CURVES, MAX_RUNS = 4, 100


@picture
def roc(results: Results, models: list[Row]) -> tuple[Figure, str] | None:
    figure, axes = drawing.panel()
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
    for k, model in enumerate(models[:MAX_CURVES]):
        if (curve := results.disclosed.curves.roc(model)) is None:
            return None
        axes.plot(*curve, label=drawing.wrapped(capital(model["name"]), 28), **drawing.line(k))
    axes.set(
        xlabel="False alarms (1 \N{MINUS SIGN} specificity)",
        ylabel="Events caught (sensitivity)",
        xlim=(0, 1),
        ylim=(0, 1.01),
    )
    for axis in (axes.xaxis, axes.yaxis):
        drawing.in_percent(axis)
    axes.legend(loc="lower right")
    return figure, "ROC curve on held-out patients, coarsened or smoothed. The diagonal is chance."


def _when(horizon: int | None) -> str:
    return f" at {words.window(horizon)}" if horizon else ""


@picture
def calibration(results: Results, model: Row) -> tuple[Figure, str] | None:
    horizon = results.disclosed.curves.horizon(model)
    smooth, groups = results.disclosed.curves.calibration(model, horizon)
    if smooth.empty and groups.empty:
        return None
    when = _when(horizon)
    figure, axes = drawing.panel()
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
    predicted, observed = groups["predicted_risk"], groups["observed_risk"]
    if len(smooth):
        axes.plot(
            smooth["predicted_risk"],
            smooth["observed_risk"],
            color=COLOURS[0],
            label="Smooth curve",
        )
    if len(groups):
        axes.plot(predicted, observed, "o", color="black", markersize=4, label="Groups of patients")
    top = min(1.0, 1.15 * max([*predicted, *observed, *smooth["predicted_risk"]]))
    axes.set(
        xlabel=f"Predicted risk{when}", ylabel=f"Observed risk{when}", xlim=(0, top), ylim=(0, top)
    )
    for axis in (axes.xaxis, axes.yaxis):
        drawing.in_percent(axis)
    axes.legend(loc="upper left")
    return (
        figure,
        f"Calibration of the {model['name']} model on held-out patients. On the diagonal, "
        "risks mean what they say.",
    )


@picture
def decision(results: Results, model: Row) -> tuple[Figure, str] | None:
    horizon = results.disclosed.curves.horizon(model)
    curve, when = 100 * results.disclosed.curves.net_benefit(model, horizon), _when(horizon)
    if curve.empty or (top := curve.max().max()) <= 0:
        return None
    figure, axes = drawing.panel(3.3)
    axes.plot(curve["by_model"], color=COLOURS[0], label="Treat by the model")
    axes.plot(curve["all"], color=COLOURS[1], linestyle="--", label="Treat all")
    axes.axhline(0, color=GREY, linestyle=":", label="Treat none")
    is_spent = (curve["by_model"] < 0.02 * top) & (curve["all"] < 0)
    reach = max(0.05, curve.index[is_spent].min()) if is_spent.any() else 1
    axes.set(
        xlabel=f"Risk{when} at which to act",
        ylabel="Net benefit (per 100 patients)",
        xlim=(0, min(0.95, 1.3 * reach)),
        ylim=(-0.15 * top, 1.35 * top),
    )
    drawing.in_percent(axes.xaxis)
    axes.legend(loc="upper right")
    return (
        figure,
        f"Decision curve of the {model['name']} model, smoothed. It helps where its line is "
        "above both others.",
    )


@picture
def past_runs(results: Results) -> tuple[Figure, str] | None:
    model = results.lead
    is_search = results.settings.possible[model["analysis"]].is_search
    runs = results.frame(
        f"""from {results.of("performance_history", None if is_search else model)}
        where analysis = '{model["analysis"]}' order by run_at desc limit {MAX_RUNS}"""
    )[::-1].reset_index()
    if len(runs) < 2:
        return None
    figure, axes = drawing.panel(2.8)
    axes.plot(runs["estimate"], "o-", color=COLOURS[0], markersize=3)
    axes.fill_between(
        runs.index, runs["ci_lower"], runs["ci_upper"], color=COLOURS[0], alpha=0.15, linewidth=0
    )
    # Evenly spaced, with the first and the last named, so that no labels meet however close the runs were.
    axes.set_xticks([0, len(runs) - 1], [f"{day:%Y-%m-%d}" for day in runs["run_at"].iloc[[0, -1]]])
    for label, side in zip(axes.get_xticklabels(), ("left", "right"), strict=True):
        label.set(horizontalalignment=side)
    axes.yaxis.set_major_formatter("{x:.2f}")
    axes.locator_params("y", steps=[1, 2, 5, 10], min_n_ticks=2, nbins=4)
    axes.set(xlabel="Fits, in order", ylabel=capital(metric_name(model)))
    return (
        figure,
        f"The {model['name']} model's headline each time it was fitted, with 95% intervals.",
    )


@picture
def incidence(results: Results, model: Row) -> tuple[Figure, str] | None:
    curves = results.disclosed.events.curves(model)
    figure, axes = drawing.panel(3.5, top=0.5)
    for group, k in {"high": 1, "middle": 2, "low": 0, "all": 3}.items():
        if group in curves:
            style = {"color": GREY, "linewidth": 0.8} if group == "all" else drawing.line(k)
            label = "All patients" if group == "all" else f"{group.capitalize()} predicted risk"
            axes.plot(*curves[group], label=label, **style)
    if not axes.lines:
        return None
    axes.set(
        xlabel="Follow-up (days)",
        ylabel="Had the event (% of patients)",
        ylim=(0, None),
        xlim=(0, None),
    )
    drawing.in_percent(axes.yaxis)
    figure.legend(loc="upper center", ncols=2)
    return (
        figure,
        "What happened to held-out patients, by their predicted risk. A useful model keeps the curves apart. "
        "They are smoothed over several events, and a group with too few has none.",
    )
