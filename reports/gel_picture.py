"""A virtual gel: a strip for each enzyme, and in it a ladder and a lane for each distinct pattern."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..problems.enzymes.gel import Gel
from ..problems.enzymes.lanes import Lane
from ..problems.enzymes.typing_panel import Panel, Pattern
from .drawing import Drawing, Image, Label

LADDER = (5, 10, 25, 50, 75, 100, 150, 200, 300, 400, 500, 700, 1000, 1500, 2000, 3000, 5000, 10_000, 20_000, 50_000)
MOST_RUNGS, LANES_A_ROW, MOST_STRIPS, LABEL_LETTERS = 10, 50, 24, 26
# Sizes in inches.
STRIP_HEIGHT, STRIP_GAP, LEFT, RIGHT, TOP, LETTER = 1.8, 0.08, 0.8, 0.15, 0.4, 0.068
WIDEST_LANE, ROW_WIDTH = 0.42, 10.6
PIXEL_ROWS, PIXELS_A_LANE = 230, 16
BACKGROUND, STAIN = np.array([16, 16, 22]), np.array([255, 250, 238])
FAINTEST = 0.22  # so that every band which the gel's floor admits can be seen


@dataclass(frozen=True)
class _Scale:
    """Fragments run a distance that falls with the logarithm of their length."""

    ladder: list[int]

    def depth(self, size: Any) -> Any:
        """From 0 at the wells to 1 at the front."""
        top, bottom = math.log(self.ladder[-1]), math.log(self.ladder[0])
        return 0.1 + 0.85 * (top - np.log(size)) / (top - bottom)


def gel_chart(panel: Panel) -> Drawing:
    """The picture of a panel's distinct patterns. If they are too many, each type's commonest come first."""
    patterns = panel.patterns()
    shown = _commonest(patterns, LANES_A_ROW * max(MOST_STRIPS // len(panel.enzymes), 1))
    width = math.ceil(len(shown) / math.ceil(len(shown) / LANES_A_ROW))
    rows = [shown[start : start + width] for start in range(0, len(shown), width)]
    title = f"Each pattern on the {panel.gel.name} gel, with its number of records"
    if len(shown) < len(patterns):
        title += f" ({len(shown)} of {len(patterns):,}; bands.csv has all)"
    sizes = [band for one in shown for lane in one.lanes for band in lane.bands]
    scale = _Scale(ladder_for(max(min(sizes), min(panel.gel.floor, max(sizes))), max(sizes)))
    lane_width = min(WIDEST_LANE, ROW_WIDTH / (width + 2))
    labels = LETTER * (min(max(len(one.type) for one in shown), LABEL_LETTERS) + 6) + 0.15
    row_height = len(panel.enzymes) * (STRIP_HEIGHT + STRIP_GAP) + labels
    size = max(LEFT + lane_width * (width + 2) + RIGHT, 0.085 * len(title)), TOP + len(rows) * row_height

    images, texts = [], [Label(title, 0.1, TOP / 2, points=11)]
    for number, row in enumerate(rows):
        top = TOP + number * row_height
        for place, enzyme in enumerate(panel.enzymes):
            pixels = _strip([one.lanes[place] for one in row], panel.gel, scale)
            images.append(Image(pixels, LEFT, top, lane_width * (len(row) + 2), STRIP_HEIGHT))
            texts.append(Label(f"{enzyme} (bp)", 0.2, top + STRIP_HEIGHT / 2, 9.5, "middle", is_upright=False))
            texts += [
                Label(str(rung), LEFT - 0.05, top + STRIP_HEIGHT * scale.depth(rung), 7, "end") for rung in scale.ladder
            ]
            top += STRIP_HEIGHT + STRIP_GAP
        names = ["ladder", *(f"{_short(one.type)} ({len(one.rows):,})" for one in row)]
        for place, name in enumerate(names):
            texts.append(Label(name, LEFT + lane_width * (place + 1), top, 8.5, "end", is_upright=False))
    caption = (
        "Brightness goes with mass, and bands that run together are drawn as one. Those under the gel's floor are not "
        "drawn. A dotted band may be cut further, or is a lower bound."
    )
    return Drawing("gel", caption, size, images, texts)


def ladder_for(shortest: int, longest: int) -> list[int]:
    """Ascending rungs, from one at or below the shortest band to one above the longest."""
    rungs = [1, *LADDER, 2 * max(LADDER[-1], longest)]
    first = max(place for place, rung in enumerate(rungs) if rung <= shortest)
    last = min(place for place, rung in enumerate(rungs) if rung > longest)
    step = math.ceil((last - first) / MOST_RUNGS)
    return [*rungs[first:last:step], rungs[last]]


def _short(name: str) -> str:
    return name if len(name) <= LABEL_LETTERS else name[: LABEL_LETTERS - 1] + "…"


def _commonest(patterns: list[Pattern], most: int) -> list[Pattern]:
    ranks = [0]
    for before, pattern in itertools.pairwise(patterns):
        ranks.append(ranks[-1] + 1 if pattern.type == before.type else 0)
    return [patterns[place] for place in sorted(np.argsort(ranks, kind="stable")[:most])]


def _strip(lanes: Sequence[Lane], gel: Gel, scale: _Scale) -> Array:
    """(rows, columns, 3) colours."""
    across = np.abs(np.linspace(-1, 1, PIXELS_A_LANE))
    solid = np.clip((0.88 - across) / 0.2, 0, 1)
    dotted = solid * (np.arange(PIXELS_A_LANE) % 4 < 2)
    depths = np.linspace(0, 1, PIXEL_ROWS)
    wells = np.outer(0.13 * (np.abs(depths - 0.035) < 0.013), solid)
    ladder = sum(0.6 * _band(depths, scale.depth(rung), scale.depth(rung)) for rung in scale.ladder)
    margin = np.zeros((PIXEL_ROWS, PIXELS_A_LANE // 2))
    columns = [margin, wells + np.outer(ladder, solid)]
    for lane in lanes:
        light = wells.copy()
        for group in gel.visible_groups(lane.bands):
            # The fragments are equal in number, so a band's share of the mass is its share of the bases.
            brightness = FAINTEST + (1 - FAINTEST) * min(1.5 * sum(group) / max(lane.uncut), 1)
            band = brightness * _band(depths, scale.depth(group[0]), scale.depth(group[-1]))
            light += np.outer(band, solid if all(size in lane.sure for size in group) else dotted)
        columns.append(light)
    light = np.minimum(np.hstack([*columns, margin]), 1)[..., None]
    return np.asarray(BACKGROUND + light * (STAIN - BACKGROUND), dtype=np.uint8)


def _band(depths: Array, top: float, bottom: float) -> Array:
    """Full between the two depths, with a soft edge and a slight glow."""
    outside = np.maximum(np.maximum(top - depths, depths - bottom), 0)
    return np.asarray(0.9 * np.exp(-((outside / 0.009) ** 4)) + 0.1 * np.exp(-((outside / 0.022) ** 2)))
