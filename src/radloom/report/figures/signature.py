"""The figures of a lasso: its path, the features that the folds chose, and the held-out scores."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from radloom.report.figures.legend import with_legend
from radloom.report.figures.results import named_rows
from radloom.report.figures.style import COLOURS, Picture, feature_labels, picture, short, styled

_RULE: dict[str, Any] = {"color": "0.3", "linewidth": 0.8}


@styled
def coefficient_path(record: Mapping[str, Any], loss: str) -> Picture:
    """`record` is that of the final model's signature."""
    figure = Figure((7.0, 3.1), layout="constrained")
    of_path, of_loss = figure.subplots(1, 2, sharex=True)
    penalties, chosen = record["penalties"], record["chosen"]
    curves = np.hstack(list(record["path"].values()))  # [penalty, coefficient]
    is_kept = curves[chosen] != 0
    of_path.set_prop_cycle(color=COLOURS)
    of_path.plot(penalties, curves[:, curves.any(axis=0) & ~is_kept], color="0.75", linewidth=0.7)
    of_path.plot(penalties, curves[:, is_kept], linewidth=1.2)
    of_path.set(ylabel="Standardised coefficient", title="Coefficient path")
    of_loss.errorbar(penalties, record["losses"], record["errors"], fmt="o", color=COLOURS[0], ms=3, ecolor="0.75")
    of_loss.set(ylabel=loss, title="Loss on the inner folds")
    for axes in (of_path, of_loss):
        axes.axvline(penalties[chosen], linestyle="--", **_RULE)
        axes.set(xscale="log", xlabel="Penalty")
        axes.spines[["top", "right"]].set_visible(False)
    of_path.invert_xaxis()
    of_path.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if penalties[-1] > penalties[0] / 100 else (1,)))
    of_path.xaxis.set_major_formatter("{x:g}")
    of_path.xaxis.set_minor_formatter(NullFormatter())
    return picture(figure)


@styled
def selection_frequency(table: pd.DataFrame) -> Picture:
    """`table` has each `feature`'s `share` of the folds, and whether it is `in_final_model`."""
    figure, axes = named_rows(feature_labels(table["feature"]), 0.2)
    bars = {}
    for label, is_final, colour in (("In the final model", True, COLOURS[0]), ("Not in it", False, "0.7")):
        rows = np.flatnonzero(table["in_final_model"] == is_final)
        if len(rows):
            bars[label] = axes.barh(rows, table["share"].iloc[rows], color=colour)
    axes.set(xlim=(0, 1), xlabel="Folds that chose the feature")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return with_legend(figure, bars.values(), bars)


@styled
def waterfall(scores: pd.DataFrame, groups: pd.Series) -> Picture:
    """A panel for each column of `scores`, with a bar for each row. It is coloured by the row's group."""
    figure = Figure((7.0, 1.2 + 1.5 * scores.shape[1]), layout="constrained")
    panels = figure.subplots(scores.shape[1], sharex=True, squeeze=False)[:, 0]
    width, bars = min(max(350 / len(scores), 0.25), 12), {}  # points
    for axes, (title, values) in zip(panels, scores.items(), strict=True):
        order, median = np.argsort(values.to_numpy(), kind="stable"), values.median()
        for number, group in enumerate(groups.cat.categories):
            places = np.flatnonzero(groups.iloc[order] == group)
            style = {"color": COLOURS[number % len(COLOURS)], "linewidth": width, "rasterized": len(scores) > 1000}
            axes.vlines(places + 1, median, values.iloc[order[places]], **style)
            (bars[group],) = axes.plot([], [], "s", color=style["color"])
        axes.axhline(median, **_RULE)
        axes.set_ylabel(short(str(title), 24))
        axes.spines[["top", "right"]].set_visible(False)
    panels[-1].set(xlabel="Cases, in the order of their scores", xlim=(0, len(scores) + 1))
    return with_legend(figure, bars.values(), bars)
