"""The figures of Biggs et al. on the autoencoders, and one on whether features only restate size."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from radloom.report.figures.legend import with_legend
from radloom.report.figures.style import COLOURS, Picture, feature_labels, picture, short, single_axes, styled

PAPER_THRESHOLD = 0.2


@styled
def error_by_latent_size(errors: pd.DataFrame) -> Picture:
    """`errors` has block, rows (training or held_out), latent_size and error."""
    figure, axes = single_axes()
    handles = {}
    for (block, of_block), colour in zip(errors.groupby("block", sort=False), cycle(COLOURS)):
        for rows, curve in of_block.groupby("rows"):
            mean = curve.groupby("latent_size")["error"].mean()
            axes.plot(mean.index, mean, color=colour, linestyle="-" if rows == "held_out" else "--", linewidth=1.4)
        handles[short(block)] = Line2D([], [], color=colour)
    handles |= {
        "held-out patients": Line2D([], [], color="0.4"),
        "training patients": Line2D([], [], color="0.4", ls="--"),
    }
    axes.axhline(PAPER_THRESHOLD, color="0.6", linestyle=":", linewidth=1)
    axes.set(xlabel="Latent size", ylabel="Proportion of variance lost", title="Reconstruction error", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return with_legend(figure, handles.values(), handles)


@styled
def auc_by_latent_size(model: str, aucs: Mapping[int, np.ndarray]) -> Picture:
    figure, axes = single_axes()
    values = np.array(list(aucs.values()))
    axes.fill_between(list(aucs), values.min(axis=1), values.max(axis=1), color=COLOURS[0], alpha=0.15, linewidth=0)
    axes.plot(list(aucs), values.mean(axis=1), marker="o", markersize=4, color=COLOURS[0])
    axes.set(xlabel="Latent size", ylabel="AUC (mean and range of the repeats)", title=model)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return picture(figure)


@styled
def loss_curves(model: str, losses: Mapping[str, Sequence[float]]) -> Picture:
    figure, axes = single_axes()
    lines = [axes.plot(curve, color=colour, linewidth=1.4)[0] for curve, colour in zip(losses.values(), cycle(COLOURS))]
    axes.set(xlabel="Epoch", ylabel="Held-out squared error", title=f"{model}: autoencoders of fold 1")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return with_legend(figure, lines, losses)


@styled
def latent_scatter(points: pd.DataFrame) -> Picture:
    """A row for each sequence and a column for each block. `points` has those, x, y and target."""
    blocks, sequences = (points[key].unique().tolist() for key in ("block", "sequence"))
    figure = Figure((max(2.1 * len(blocks), 4.2), 2 * len(sequences) + 0.5), layout="constrained")
    grid = figure.subplots(len(sequences), len(blocks), squeeze=False)
    colours = dict(zip(sorted(points["target"].unique()), cycle(COLOURS)))
    for (row, column), axes in np.ndenumerate(grid):
        shown = points[(points["sequence"] == sequences[row]) & (points["block"] == blocks[column])]
        shown = shown.sample(frac=1, random_state=0)  # so that no class is drawn on top
        axes.scatter(shown["x"], shown["y"], c=shown["target"].map(colours).tolist(), s=9, alpha=0.7, linewidths=0)
        axes.set(xticks=[], yticks=[], title=short(", ".join(filter(None, (blocks[column], sequences[row])))))
    handles = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in colours.values()]
    return with_legend(figure, handles, colours)


@styled
def correlation_with_size(correlations: Mapping[str, float]) -> Picture:
    """NaN stands for a feature that is the same in every case."""
    figure = Figure((6.0, 0.9 + 0.16 * len(correlations)), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(correlations))
    axes.barh(places, np.nan_to_num(list(correlations.values())), color=COLOURS[0])
    for place in places[np.isnan(list(correlations.values()))]:
        axes.text(0.02, place, "constant", va="center", color="0.5", fontsize=7)
    axes.set_yticks(places, feature_labels(correlations, 40), fontsize=7)
    axes.set(xlim=(-1, 1), ylim=(len(places) - 0.4, -0.6), xlabel="Spearman correlation with the ROI's volume")
    axes.axvline(0, color="0.3", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    return picture(figure)
