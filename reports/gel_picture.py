"""A virtual gel: a strip per enzyme, with a ladder at the left."""

import math
from typing import Any

from ..problems.enzymes.digestion import Lane
from ..problems.enzymes.typing_panel import Panel
from .charts import Chart, literal

LADDER = (10, 25, 50, 75, 100, 150, 200, 300, 400, 500, 700, 1000, 1500, 2000, 3000, 5000, 10_000, 20_000, 50_000)
LANES_A_ROW, MOST_STRIPS = 50, 24

Pattern = tuple[str, tuple[Lane, ...]]


def gel_chart(panel: Panel) -> Chart:
    order = {name: place for place, name in enumerate(panel.table.types)}
    patterns = sorted(dict.fromkeys((sample.type, lanes) for sample, lanes in panel.rows()), key=lambda p: order[p[0]])
    shown = patterns[: LANES_A_ROW * max(MOST_STRIPS // len(panel.enzymes), 1)]
    width = math.ceil(len(shown) / math.ceil(len(shown) / LANES_A_ROW))
    rows = [shown[start : start + width] for start in range(0, len(shown), width)]
    title = f"{panel.gel.name.capitalize()} gel, a lane for each pattern of each type"
    if len(shown) < len(patterns):
        title += f" (the first {len(shown)} of {len(patterns):,}; bands.csv has all)"
    longest = max(lane.bands[0] for _, lanes in shown for lane in lanes)
    shortest = max(min(panel.gel.floor, longest // 2), 1) if panel.gel.floor else 5

    def draw(figure: Any) -> None:
        figure.suptitle(title, x=0.01, ha="left", fontweight="bold", fontsize=11)
        strips = iter(figure.subplots(len(rows) * len(panel.enzymes), squeeze=False).flat)
        for row in rows:
            for number, enzyme in enumerate(panel.enzymes):
                axes = next(strips)
                _draw_strip(axes, [lanes[number] for _, lanes in row], panel.gel.floor, shortest, longest)
                axes.set(ylabel=f"{enzyme} (bp)", xlim=(-2.2, width - 0.3), xticks=[])
            axes.set_xticks([-1.4, *range(len(row))], ["ladder", *(literal(name, 22) for name, _ in row)], rotation=90)

    labels = 0.08 * min(max(len(name) for name, _ in shown), 22) + 0.3
    size = max(1.2 + 0.21 * width, 6.4), 0.4 + len(rows) * (1.9 * len(panel.enzymes) + labels)
    return Chart("gel", "The bands that each type gives. Those under the gel's floor are not drawn.", draw, size)


def _draw_strip(axes: Any, lanes: list[Lane], floor: int, shortest: int, longest: int) -> None:
    low, high = shortest / 1.15, longest * 1.2
    ladder = [size for size in LADDER if low < size < high]
    ladder = ladder[:: 1 + len(ladder) // 12]
    axes.hlines(ladder, -1.8, -1.0, color="#F0E442", linewidth=2)
    for is_sure, style in ((True, "solid"), (False, (0, (1, 0.6)))):  # dotted where an ambiguous base may split it
        bands = [
            (place, size)
            for place, lane in enumerate(lanes)
            for size in lane.bands
            if size >= floor and (size in lane.sure) == is_sure
        ]
        if bands:
            places, sizes = zip(*bands, strict=True)
            starts, ends = [place - 0.38 for place in places], [place + 0.38 for place in places]
            axes.hlines(sizes, starts, ends, color="white", linewidth=2, linestyles=[style])
    axes.set(yscale="log", ylim=(low, high), facecolor="#16161d")
    axes.set_yticks(ladder, map(str, ladder), fontsize=8)
    axes.minorticks_off()
