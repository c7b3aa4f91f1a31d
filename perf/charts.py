"""Pictures of the measurements."""

import itertools

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import TwoSlopeNorm
from matplotlib.figure import Figure

from perf import peers, sweep
from perf.contenders import PEERS

MARKERS = dict(zip(PEERS, zip("osD^v", ("#E69F00", "#009E73", "#D55E00", "#CC79A7", "#333333"))))


def bars(results: list[peers.Result], mode: str) -> Figure:
    """A panel for each group of cases, with the smaller groups in one column."""
    groups = peers.by_group(results)
    first, second, *rest = groups
    rows = [[first, second, group] for group in rest for _ in groups[group]]
    figure, panels = plt.subplot_mosaic(rows, figsize=(13, 6), sharex=True, layout="constrained")
    for group, members in groups.items():
        _bars(panels[group], members, mode)
        panels[group].set_title(group)
    figure.supxlabel("speed, with a one-thread plain copy as 1 (longer is faster)", fontsize=11)
    figure.legend(*panels[first].get_legend_handles_labels(), loc="outside upper center", ncols=7, frameon=False)
    return figure


def _bars(panel: Axes, results: list[peers.Result], mode: str) -> None:
    speeds = {name: [1 / (result.cost(mode, name) or np.nan) for result in results] for name in ("unweave", *PEERS)}
    rows, fastest = np.arange(len(results)), np.nanmax([speeds[name] for name in PEERS], axis=0)
    panel.barh(rows - 0.2, speeds["unweave"], 0.4, color="#0072B2", label="unweave")
    panel.barh(rows + 0.2, fastest, 0.4, color="#CCCCCC", label="fastest peer")
    for name, (marker, color) in MARKERS.items():
        panel.plot(speeds[name], rows + 0.2, marker, color=color, markersize=4, label=name)
    panel.axvline(1, color="black", linewidth=0.8, linestyle=":")
    panel.set_yticks(rows, [result.name for result in results])
    panel.set_ylim(len(results) - 0.4, -0.6)
    panel.spines[["top", "right"]].set_visible(False)


def heat_map(cells: list[sweep.Cell]) -> Figure:
    costs = {cell[:-1]: cell.cost for cell in cells}
    ops, widths, pieces, sizes = (list(dict.fromkeys(values)) for values in zip(*costs))
    figure, panels = plt.subplots(
        len(ops), len(sizes), figsize=(13, 4.2), sharex=True, sharey=True, squeeze=False, layout="constrained"
    )
    for panel, (op, size) in zip(panels.flat, itertools.product(ops, sizes)):
        grid = [[costs[op, width, count, size] for count in pieces] for width in widths]
        image = panel.imshow(grid, cmap="RdYlBu_r", norm=TwoSlopeNorm(1.5, 0.5, 6), aspect="auto")
        panel.set_title(f"{op}, {sweep.size_name(size)}", fontsize=10)
        panel.set_xticks(range(len(pieces)), pieces, rotation=90, fontsize=8)
        panel.set_yticks(range(len(widths)), widths, fontsize=8)
    figure.supxlabel("pieces", fontsize=11)
    figure.supylabel("bytes in an element", fontsize=11)
    figure.colorbar(image, ax=panels, label="cost", ticks=[0.5, 1, 1.5, 2, 3, 4, 6], extend="max")
    return figure
