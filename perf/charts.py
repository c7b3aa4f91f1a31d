"""Pictures of the measurements."""

import itertools

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import TwoSlopeNorm
from matplotlib.figure import Figure

from perf import contenders, sweep
from perf.peers import Result

MARKERS = dict(zip(contenders.PEERS, zip("osD^", ("#E69F00", "#009E73", "#D55E00", "#CC79A7"))))


def bars(results: list[Result], mode: str) -> Figure:
    """Speed as a share of a plain copy's: bars for unweave and the fastest peer, and a mark for each peer."""
    figure, panels = plt.subplots(1, 2, figsize=(11, 6), sharex=True, layout="constrained")
    for panel, title, unpacks in zip(panels, ("unpack", "the other functions"), (True, False)):
        shown = [result for result in results if (result["op"] == "unpack") == unpacks]
        speeds = {
            name: [result[mode]["copy"] / result[mode].get(name, np.nan) for result in shown]
            for name in ("unweave", *contenders.PEERS)
        }
        rows, fastest = np.arange(len(shown)), np.nanmax([speeds[name] for name in contenders.PEERS], axis=0)
        panel.barh(rows - 0.2, speeds["unweave"], 0.4, color="#0072B2", label="unweave")
        panel.barh(rows + 0.2, fastest, 0.4, color="#CCCCCC", label="fastest peer")
        for name, (marker, color) in MARKERS.items():
            panel.plot(speeds[name], rows + 0.2, marker, color=color, markersize=4, label=name)
        panel.axvline(1, color="black", linewidth=0.8, linestyle=":")
        panel.set_yticks(rows, [result["name"] for result in shown])
        panel.set(title=title, ylim=(len(shown) - 0.4, -0.6), xlabel="speed, with a plain copy as 1 (longer is faster)")
        panel.spines[["top", "right"]].set_visible(False)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False)
    return figure


def heat_map(cells: list[sweep.Cell]) -> Figure:
    costs = {(cell["op"], cell["size"], cell["width"], cell["pieces"]): cell["cost"] for cell in cells}
    ops, sizes, widths, pieces = (list(dict.fromkeys(values)) for values in zip(*costs))
    figure, panels = plt.subplots(
        len(sizes), len(ops), figsize=(13, 9), sharex=True, sharey=True, squeeze=False, layout="constrained"
    )
    for panel, (size, op) in zip(panels.flat, itertools.product(sizes, ops)):
        grid = [[costs[op, size, width, count] for count in pieces] for width in widths]
        image = panel.imshow(grid, cmap="RdYlBu_r", norm=TwoSlopeNorm(1.5, 0.5, 6), aspect="auto")
        panel.set_title(f"{op}, {sweep.size_name(size)}", fontsize=10)
        panel.set_xticks(range(len(pieces)), pieces, rotation=90, fontsize=7)
        panel.set_yticks(range(len(widths)), widths, fontsize=7)
    figure.supxlabel("pieces")
    figure.supylabel("bytes in an element")
    label = "time as a multiple of a plain copy's"
    figure.colorbar(image, ax=panels, label=label, ticks=[0.5, 1, 1.5, 2, 3, 4, 6], extend="max", shrink=0.6)
    return figure
