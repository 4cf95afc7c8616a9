"""The built-in HPV problem, and the code that computes its table from genomes."""

import functools
from importlib import resources
from pathlib import Path
from typing import Annotated

from pydantic import Field

from ..catalog import built_in
from ..errors import SkerryError
from ..validation import Count, Number, Whole
from .fragments import FragmentTable, Sample
from .gel import make_gel
from .panel import PanelProblem
from .pcr import Primers, amplify
from .restriction import commercial_enzymes

MY11_MY09 = Primers("GCMCAGGGWCATAAYAATGG", "CGTCCMARRGGAWACTGATC", 6, min_size=430, max_size=500)
MUCOSAL_TYPES = (
    *(6, 11, 13, 16, 18, 26, 30, 31, 32, 33, 34, 35, 39, 40, 42, 43, 44, 45, 51, 52, 53, 54, 56, 58),
    *(59, 61, 62, 66, 67, 68, 69, 70, 71, 72, 73, 74, 81, 82, 83, 84, 85, 86, 87, 89, 90, 91, 97, 102),
)
CREDIT = (
    "Computed from reference genomes of the Papillomavirus Episteme (PaVE, NIAID; export of 2024-02-23, "
    "as redistributed with HPV-KITE, doi:10.1093/bib/bbaf155), submitted to GenBank by their authors, "
    "and from Biopython's copy of REBASE. For research, not diagnosis."
)


@built_in("hpv")
def hpv(
    gel: str = "agarose",
    max_enzymes: Count = 6,
    floor: Whole | None = None,
    percent: Annotated[Number, Field(ge=0, lt=100)] | None = None,
) -> PanelProblem:
    """Restriction enzymes that tell 48 mucosal HPV types apart on the MY09/MY11 PCR product."""
    return PanelProblem(hpv_table(), make_gel(gel, floor, percent), max_enzymes, name="hpv")


@functools.cache
def hpv_table() -> FragmentTable:
    return FragmentTable.from_json(resources.files(str(__package__)).joinpath("hpv.json").read_text())


def compute_hpv_table(fasta: Path) -> FragmentTable:
    """The table from genomes with headers such as `>HPV16 genbank=K02718`."""
    from Bio import SeqIO

    records = SeqIO.to_dict(SeqIO.parse(fasta, "fasta"))
    samples, products = [], []
    for name in (f"HPV{number}" for number in MUCOSAL_TYPES):
        product = amplify(str(records[name].seq).upper(), MY11_MY09) if name in records else None
        if product is None:
            raise SkerryError(f"{fasta} has no genome named {name} that MY09/MY11 amplify.")
        accession = records[name].description.partition("genbank=")[2].partition(" ")[0]
        samples.append(Sample(name, name, accession))
        products.append(product)
    return FragmentTable.from_products(samples, products, commercial_enzymes(), CREDIT)
