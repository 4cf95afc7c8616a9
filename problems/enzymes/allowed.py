"""Which enzymes a search may use, under which of their names, and which of them are too alike to be two lanes."""

import re
from collections.abc import Sequence

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError
from .bases import base_sets, reverse_complement
from .fragments import FragmentTable
from .options import PanelOptions
from .restriction import Enzyme


def allowed_enzymes(table: FragmentTable, options: PanelOptions) -> tuple[list[str], list[str]]:
    """The enzymes that are allowed and cut something, and those among them that every panel must have."""
    catalogue, one_per_site = table.catalogue, options.min_lanes > 1
    listed, excluded = (catalogue.named(names, only_usable=True) for names in (options.enzymes, options.exclude))
    required = catalogue.named(options.require)
    if both := [name for own, name in required.items() if own in excluded]:
        raise SkerryError(f"{both[0]} is both required and excluded, perhaps under another name. Choose one.")
    sites = {catalogue.find(name)[0].site for name in required}
    if one_per_site and len(sites) < len(required):
        raise SkerryError(
            "Two required enzymes have the same site, so one mutation would hit both lanes. "
            "Keep one, or give --min-lanes 1."
        )
    companies = [] if options.any_supplier else [one for text in options.suppliers for one in _companies(text)]
    letters = set(map(catalogue.supplier_letter, companies))
    is_choosy = not options.any_supplier

    def name_for(enzyme: Enzyme) -> str | None:
        sold = [name for name, sellers in enzyme.sold_as.items() if not letters or letters & set(sellers)]
        if not sold or enzyme.name in excluded or (options.enzymes and enzyme.name not in listed):
            return None
        if listed.get(enzyme.name) in sold:
            return listed[enzyme.name]
        return sold[0] if letters or not is_choosy else enzyme.usual_name

    offered = dict(required)
    for enzyme in sorted(catalogue.enzymes, key=lambda one: -len(one.sold_as[one.name])):
        name = name_for(enzyme)
        if name is None or (one_per_site and enzyme.site in sites):
            continue
        if is_choosy and table.cuts_poorly(name):
            continue
        if any(one.cuts for lane in table.lanes[enzyme.name] for one in lane.maps):
            offered.setdefault(enzyme.name, name)
            sites.add(enzyme.site)
    if not offered:
        raise SkerryError("None of the allowed enzymes cuts any of the sequences. Allow more enzymes.")
    order = sorted(offered, key=offered.__getitem__ if is_choosy else None)
    return [offered[own] for own in order], list(required.values())


def related_sites(sites: Sequence[str]) -> Array:
    """(n, n): whether every occurrence of one site holds the other, as RAATTY holds AATT."""
    sets = [base_sets(site) for site in sites]
    longest = max(map(len, sets))
    # A place beyond a site's end may be any base at all, which only padding allows.
    anything = np.uint8(31)
    padded = np.full((len(sets), 2 * longest), anything)
    for row, site in zip(padded, sets, strict=True):
        row[: len(site)] = site
    holds = np.zeros((len(sets), len(sets)), dtype=bool)
    for number, site in enumerate(sets):
        windows = np.lib.stride_tricks.sliding_window_view(padded, len(site), axis=1)
        for strand in (site, reverse_complement(site)):
            holds[number] |= ((windows & ~strand) == 0).all(axis=2).any(axis=1)
    return np.asarray(holds | holds.T)


def _companies(text: str) -> list[str]:
    return re.split(r"(?i),(?!\s*ltd)", text)
