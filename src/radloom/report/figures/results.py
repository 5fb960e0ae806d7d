"""The figures that several kinds of outcome share."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from radloom.report.figures.legend import curve_axes, with_legend
from radloom.report.figures.style import COLOURS, Picture, feature_labels, picture, short, single_axes, styled

_LOWEST_SHOWN = -1  # one model with a wild R2 must not squeeze the others together
GUIDE: dict[str, Any] = {"color": "0.6", "linestyle": ":", "linewidth": 1}


@styled
def intervals(names: Sequence[str], series: Mapping[str, Sequence[Sequence[Any]]], metric: str, line: float) -> Picture:
    """A forest plot. Each of `series` has a value, a low and a high end for each name, and any of them may be None."""
    figure, axes = named_rows([short(name, 44) for name in names], 0.14 + 0.1 * len(series))
    marks = []
    for number, rows in enumerate(series.values()):
        value, low, high = np.array(rows, float).T
        places = np.arange(len(names)) + 0.3 * (number - (len(series) - 1) / 2)
        reaches = np.abs([value - low, high - value])  # at an end of its interval, a value may differ by rounding
        marks.append(axes.errorbar(value, places, xerr=reaches, fmt="os"[number], ms=4, color=COLOURS[number]))
    axes.axvline(line, **GUIDE)
    left, right = axes.get_xlim()
    axes.set(xlabel=f"{metric} and 95% confidence interval", xlim=(max(left, _LOWEST_SHOWN), min(right, 1.005)))
    return with_legend(figure, marks, series) if len(series) > 1 else picture(figure)


def calibration_groups(cases: int) -> int:
    """How many points a calibration curve has."""
    return min(max(cases // 25, 4), 10)


@styled
def calibration(points: Mapping[str, tuple[Any, Any]], title: str, x: str, y: str, *, shares: bool = True) -> Picture:
    """`points` has each curve's predicted and observed values. If they are `shares`, the axes run from 0 to 1."""
    figure, axes = curve_axes() if shares else single_axes()
    lines = [
        axes.plot(predicted, observed, marker="o", markersize=3.5, linewidth=1.4, color=colour)[0]
        for (predicted, observed), colour in zip(points.values(), cycle(COLOURS))
    ]
    ends = (*axes.get_xlim(), *axes.get_ylim())
    limits = (-0.01, 1.01) if shares else (min(ends), max(ends))
    axes.plot(limits, limits, **GUIDE)
    axes.set(xlabel=x, ylabel=y, title=title, xlim=limits, ylim=limits)
    return with_legend(figure, lines, points)


@styled
def decision_curves(
    thresholds: np.ndarray, benefits: Mapping[str, np.ndarray], prevalence: float, title: str, x: str
) -> Picture:
    """`benefits` has each model's net benefit at the `thresholds`."""
    figure, axes = curve_axes()
    lines = [
        axes.plot(thresholds, benefit, linewidth=1.4, color=colour)[0]
        for benefit, colour in zip(benefits.values(), cycle(COLOURS))
    ]
    of_all = prevalence - (1 - prevalence) * thresholds / (1 - thresholds)
    lines += axes.plot(thresholds, of_all, color="0.4", linestyle="--", linewidth=1)
    lines.append(axes.axhline(0, color="0.4", linewidth=1))
    axes.set(xlabel=x, ylabel="Net benefit", title=title, xlim=(0, 1), ylim=(-0.15 * prevalence, 1.1 * prevalence))
    return with_legend(figure, lines, [*benefits, "treat all", "treat none"])


@styled
def importance(table: pd.DataFrame, loss: str) -> Picture:
    """`table` is part of an importance table."""
    labels = zip(feature_labels(table["name"]), table["others"], strict=True)
    names = [f"{label} (+{others})" if others else label for label, others in labels]
    figure, axes = named_rows(names, 0.22)
    bars = {}
    for kind, colour in zip(table["kind"].unique(), cycle(COLOURS)):
        own = (table["kind"] == kind).to_numpy()
        rises, errors = table["rise"][own], table["standard_error"][own]
        bars[kind] = axes.barh(np.flatnonzero(own), rises, xerr=errors, color=colour, error_kw={"linewidth": 0.8})
    axes.axvline(0, color="0.3", linewidth=0.8)
    axes.locator_params(axis="x", nbins=5)
    axes.set_xlabel(f"Increase in the {loss}", loc="right")  # centred, it overruns the edge beside long names
    return with_legend(figure, bars.values(), bars) if len(bars) > 1 else picture(figure)


@styled
def stability(iccs: np.ndarray, least: float | None) -> Picture:
    figure, axes = single_axes()
    axes.hist(iccs[~np.isnan(iccs)].clip(0, 1), 20, range=(0, 1), color=COLOURS[0])
    if least:
        axes.axvline(least, color=COLOURS[1], linewidth=1.4)
    axes.set(xlabel="ICC", ylabel="Number of features", title="Feature stability", xlim=(0, 1))
    return picture(figure)


def named_rows(names: Sequence[str], height: float) -> tuple[Figure, Axes]:
    figure = Figure((7.0, 1.0 + height * len(names)), layout="constrained")
    axes = figure.subplots()
    axes.set_yticks(range(len(names)), names, fontsize=8)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes
