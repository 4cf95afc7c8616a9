"""The built-in problems: panels for HPV, and for a user's own sequences."""

from pathlib import Path

from ...base.validation import Paths
from ..catalog import built_in, with_options
from .benchmark import BenchmarkPanel
from .fragments import hpv_table
from .laboratory import LaboratoryPanel
from .options import DesignOptions, PanelOptions
from .panel import PanelProblem


@built_in("hpv")
@with_options(PanelOptions, gel="agarose", min_lanes=1, suppliers=("any",))
def hpv(options: PanelOptions) -> PanelProblem:
    """The classic benchmark: enzymes that tell the reference genomes of 48 HPV types apart after MY09/MY11 PCR."""
    return _problem_for(options)(hpv_table("hpv"), options, "hpv", known=hpv_table("hpv-lineages"))


@built_in("hpv-lineages")
@with_options(PanelOptions)
def hpv_lineages(options: PanelOptions) -> PanelProblem:
    """A laboratory's panel for those types, designed on 198 genomes of them and their lineages."""
    return _problem_for(options)(hpv_table("hpv-lineages"), options, "hpv-lineages")


@built_in("panel")
@with_options(DesignOptions)
def panel(options: DesignOptions, fasta: Paths) -> PanelProblem:
    """Restriction enzymes that tell your own sequences apart; what `skerry panel` runs."""
    from .references.preparation import read_references

    options.make_gel()  # a mistake in it should not wait for the files
    paths = [fasta] if isinstance(fasta, Path) else fasta
    references = read_references(paths, options)
    name = paths[0].name.partition(".")[0] or "panel"
    return _problem_for(options)(references.table, options, name, extra_files=references.files)


def _problem_for(options: PanelOptions) -> type[PanelProblem]:
    """With one lane and the whole catalogue it is the classic problem."""
    return BenchmarkPanel if options.any_supplier and options.min_lanes == 1 else LaboratoryPanel
