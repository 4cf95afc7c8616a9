"""PCR, digest and gel, on sequences made here."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from Bio import Restriction
from Bio.Seq import Seq, reverse_complement
from downloads import dna, fasta

from skerry import digest, load_problem
from skerry.problems.enzymes.allowed import related_sites
from skerry.problems.enzymes.digestion import Molecule, Products
from skerry.problems.enzymes.gel import GELS
from skerry.problems.enzymes.lanes import Lane
from skerry.problems.enzymes.pcr import amplify
from skerry.problems.enzymes.rebuild import MY11_MY09
from skerry.problems.enzymes.restriction import commercial_enzymes

PRIMERS = replace(MY11_MY09, max_mismatches=2, min_size=100, max_size=200)
HEAD, TAIL = "GCCCAGGGTCATAATAATGG", reverse_complement("CGTCCCAGGGGATACTGATC")


def test_pcr_finds_the_product_on_either_strand_and_across_the_origin():
    product = HEAD + dna(100, 1) + TAIL
    genome = dna(300, 2) + product + dna(300, 3)
    rotated = genome[350:] + genome[:350]
    for template in (genome, reverse_complement(genome), rotated, reverse_complement(rotated)):
        assert [one.sequence for one in amplify(template, PRIMERS, circular=True)] == [product]
    assert amplify(rotated, PRIMERS, circular=False) == []


def test_primers_overwrite_mismatches_with_the_first_base_of_their_code():
    middle = dna(100, 1)
    template = "GCG" + HEAD[3:] + middle + reverse_complement("CGTCCT" + "AGGGGATACTGATC")
    assert amplify(template + dna(200), PRIMERS, False)[0].sequence == "GCA" + HEAD[3:] + middle + reverse_complement(
        "CGTCCAAGGGGATACTGATC"
    )


def test_pcr_keeps_to_its_limits_and_prefers_fewer_mismatches():
    assert amplify("TTT" + HEAD[3:] + dna(100) + TAIL + dna(200), PRIMERS, False) == []
    assert amplify(HEAD + dna(170) + TAIL + dna(300), PRIMERS, False) == []
    worse, better = "T" + HEAD[1:] + dna(80, 4) + TAIL, HEAD + dna(90, 5) + TAIL
    genome = worse + dna(300) + better + dna(300, 6)
    assert [one.sequence for one in amplify(genome, PRIMERS, False)] == [better, "G" + worse[1:]]


def test_digests_agree_with_biopython():
    sequences = [dna(length, length) for length in (3, 12, 25, 40, 300, 700, 701, 2000)]
    products = Products([[Molecule(one)] for one in sequences])
    for enzyme in commercial_enzymes().enzymes:
        for sequence, lane in zip(sequences, products.digest(enzyme), strict=True):
            cuts = sorted({cut - 1 for cut in getattr(Restriction, enzyme.name).search(Seq(sequence))})
            assert sorted(lane.bands) == sorted(np.diff([0, *cuts, len(sequence)])), enzyme.name


def test_circles_and_double_digests_agree_with_biopython():
    circles = [dna(length, length) for length in (300, 700, 701, 2000)]
    products, batch = (
        Products([[Molecule(one, is_circular=True)] for one in circles]),
        Restriction.RestrictionBatch(["AluI", "MnlI"]),
    )
    for enzyme in commercial_enzymes().enzymes:
        for sequence, lane in zip(circles, products.digest(enzyme), strict=True):
            cuts = getattr(Restriction, enzyme.name).search(Seq(sequence), linear=False)
            assert lane.maps[0].cuts == tuple(sorted({(cut - 1) % len(sequence) for cut in cuts})), enzyme.name
    cuts = sorted({cut - 1 for cuts in batch.search(Seq(circles[3])).values() for cut in cuts})
    (record,) = digest(fasta({"line": circles[3]}), "AluI+MnlI").records()
    assert record["lanes"]["AluI+MnlI"] == sorted(np.diff([0, *cuts, 2000]), reverse=True)


def test_sites_that_contain_one_another_are_related():
    sites = {"ApoI": "RAATTY", "MluCI": "AATT", "EcoRI": "GAATTC", "MfeI": "CAATTG", "AciI": "CCGC", "BsrBI": "GAGCGG"}
    sites |= {"HinfI": "GANTC", "MboI": "GATC", "BglI": "GCCNNNNNGGC"}
    pairs = {
        (a, b)
        for a, row in zip(sites, related_sites(list(sites.values())), strict=True)
        for b in itertools.compress(sites, row)
    }
    assert {pair for pair in pairs if pair[0] < pair[1]} == {
        *(("ApoI", "MluCI"), ("ApoI", "EcoRI"), ("EcoRI", "MluCI"), ("MfeI", "MluCI"), ("AciI", "BsrBI"))
    }


def test_widely_sold_enzymes_go_by_familiar_names_and_two_site_ones_need_two_sites():
    def offered(sites, **options):
        file = fasta({"cut": ("A" * 150).join(["", *sites, "GAATTC", "TCACC", "ACGT", ""]), "whole": "C" * 900})
        return set(load_problem("panel", fasta=file, as_given=True, min_lanes=1, **options).enzymes)

    assert {"ApoI", "MluCI"} <= offered(["GAAGA"])
    assert not {"MboII", "AcsI", "HpyCH4IV"} & offered(["GAAGA"])
    assert "MboII" in offered(["GAAGA", "GAAGA"])
    assert {"MboII", "AcsI", "HpyCH4IV"} <= offered(["GAAGA"], suppliers="any")


@pytest.mark.parametrize("circular", [False, True])
@pytest.mark.parametrize("gel", [GELS["agarose"], GELS["exact"]])
def test_an_ambiguous_sequence_never_differs_from_any_of_its_readings(gel, circular):
    rng, doubtful = np.random.default_rng(0), 0
    for enzyme in commercial_enzymes().enzymes[::3]:
        options, masked = list(dna(400, 1)), list(dna(400, 1))
        for place in rng.choice(400, 3, replace=False):
            masked[place], options[place] = "N", "ACGT"
        lanes = Products([[Molecule("".join(one), circular)] for one in (masked, *itertools.product(*options))]).digest(
            enzyme
        )
        assert gel.alike(lanes)[0].all(), enzyme.name
        doubtful += lanes[0].is_doubtful
    assert doubtful > 3


def test_isoschizomers_are_merged_and_methylation_dependent_enzymes_left_out():
    catalogue = commercial_enzymes()
    names = [name for enzyme in catalogue.enzymes for name in enzyme.sold_as]
    assert len(names) == len(set(names))
    assert "DpnI" not in names
    assert [catalogue.find(name)[1] for name in names] == names
    assert catalogue.find("afai")[0] == catalogue.find("RsaI")[0] != catalogue.find("Csp6I")[0]
    assert list(catalogue.named(["ecori-HF, Hae III;dde1", "AluI MseI"]).values()) == [
        *("EcoRI", "HaeIII", "DdeI", "AluI", "MseI")
    ]


@pytest.mark.parametrize(("name", "floor", "percent"), [("agarose", 50, 10), ("polyacrylamide", 50, 5)])
def test_gels_follow_the_rule(name, floor, percent):
    def shows_a_difference(lane, other):
        return any(a >= floor and not any(100 * abs(a - b) <= percent * max(a, b) for b in other) for a in lane)

    rng = np.random.default_rng(0)
    lanes = [tuple(rng.choice([20, 46, 50, 90, 95, 100, 101], rng.integers(1, 4)).tolist()) for _ in range(60)]
    expected = [[not shows_a_difference(a, b) and not shows_a_difference(b, a) for b in lanes] for a in lanes]
    assert GELS[name].alike(list(map(Lane.of, lanes))).tolist() == expected


def test_a_margin_is_the_widest_gap_and_a_faint_band_counts_for_little():
    margins = GELS["agarose"].margins([Lane.of(bands) for bands in [(800,), (748, 52), (400, 400), (600, 200)]])
    assert margins[0].tolist() == [0, 10, 50, 75]


def test_the_exact_gel_counts_repeated_and_tiny_bands():
    alike = GELS["exact"].alike([Lane.of(bands) for bands in [(100, 5), (100, 5), (100, 5, 5), (100, 6)]])
    assert alike[0].tolist() == [True, True, False, False]
