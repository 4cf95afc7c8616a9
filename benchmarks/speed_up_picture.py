"""Draws docs/pictures/speed-up.png from the first table of two sections of the performance page."""

import itertools
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
MISS = "40,000"


def rows_under(heading):
    lines = (DOCS / "performance.md").read_text().split(f"## {heading}\n")[1].splitlines()
    table = itertools.takewhile(bool, itertools.dropwhile(lambda line: not line.startswith("|"), lines))
    return [[cell.strip() for cell in line.split("|")[2:-1]] for line in table][2:]


def times(rows):
    return np.array([[float((MISS if cell == "-" else cell).replace(",", "")) for cell in row] for row in rows])


def draw(axes, counts, first, own, label, colour):
    """Each problem faintly, and their geometric mean."""
    gains = first[:, None] / own
    axes.plot(counts, gains.T, color=colour, alpha=0.15, linewidth=1)
    axes.plot(counts, np.exp(np.log(gains).mean(axis=0)), "o-", color=colour, linewidth=2.5, label=label)


def main():
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    islands, workers = times(row[:3] for row in rows_under("Many islands")), rows_under("Many workers")
    draw(left, (4, 16, 64), islands[:, 0], islands, "9 hard problems", "C0")
    equal, uneven, overtaking = (times(row[column].split("/") for row in workers) for column in range(3))
    draw(right, (8, 64, 512), equal[:, 0], equal, "equal calls", "C0")
    draw(right, (8, 64, 512), uneven[:, 0], overtaking, "uneven calls, overtaking", "C2")
    draw(right, (8, 64, 512), uneven[:, 0], uneven, "uneven calls, waiting", "C1")
    panels = (left, (4, 16, 64), "islands", "A quick fitness"), (right, (8, 64, 512), "workers", "A costly fitness")
    for axes, counts, unit, title in panels:
        axes.set(xscale="log", yscale="log", xlabel=unit, ylabel=f"times sooner than on {counts[0]}", title=title)
        axes.set(xticks=counts, xticklabels=counts, yticks=(1, 2, 4, 8), yticklabels=(1, 2, 4, 8), ylim=(0.7, 10))
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, loc="upper left")
    figure.savefig(DOCS / "pictures" / "speed-up.png", dpi=110)


if __name__ == "__main__":
    main()
