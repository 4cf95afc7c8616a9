"""The built-in HPV problems. Their table has the 48 reference genomes first, and then the lineages."""

import functools
from importlib import resources

from ..catalog import built_in, with_options
from .fragments import FragmentTable
from .panel import PanelOptions, PanelProblem

MUCOSAL_TYPES = (
    *(6, 11, 13, 16, 18, 26, 30, 31, 32, 33, 34, 35, 39, 40, 42, 43, 44, 45, 51, 52, 53, 54, 56, 58),
    *(59, 61, 62, 66, 67, 68, 69, 70, 71, 72, 73, 74, 81, 82, 83, 84, 85, 86, 87, 89, 90, 91, 97, 102),
)
NAMES = ("hpv", "hpv-lineages")


@built_in("hpv")
@with_options(PanelOptions)
def hpv(options: PanelOptions) -> PanelProblem:
    """Restriction enzymes that tell the reference genomes of 48 mucosal HPV types apart after MY09/MY11 PCR."""
    return PanelProblem(hpv_table("hpv"), options, "hpv", known=hpv_table("hpv-lineages"))


@built_in("hpv-lineages")
@with_options(PanelOptions)
def hpv_lineages(options: PanelOptions) -> PanelProblem:
    """The same for 198 genomes of those types and their lineages: the one for a laboratory."""
    return PanelProblem(hpv_table("hpv-lineages"), options, "hpv-lineages")


@functools.cache
def hpv_table(name: str) -> FragmentTable:
    if name == "hpv":
        return hpv_table("hpv-lineages").first(len(MUCOSAL_TYPES))
    return FragmentTable.from_json(resources.files(str(__package__)).joinpath("hpv.json").read_bytes())
