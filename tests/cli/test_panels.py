import gzip
import itertools
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from Bio import SeqIO
from Bio.Seq import Seq, reverse_complement
from Bio.SeqRecord import SeqRecord
from downloads import fasta
from helpers import SHARED_DATA, needs_data, refusal, skerry, skerry_json
from tables import parsed

from skerry import digest, open_run
from skerry.problems.enzymes.bases import base_sets
from skerry.problems.enzymes.bases import reverse_complement as other_strand
from skerry.problems.enzymes.pcr import binding_sites
from skerry.problems.enzymes.rebuild import MY11_MY09
from skerry.problems.enzymes.records import MAX_RECORDS, read_records

QUICK = ("--seed", 1, "--generations", 3, "--population", 50, "--islands", 1, "--backend", "local")
FORWARD, REVERSE = "GCACAGGGACATAACAATGG", "CGTCCAAAAGGAAACTGATC"
PRIMERS = ("--forward", FORWARD, "--reverse", REVERSE)


def relatives(count=8, length=400, seed=0):
    rng = np.random.default_rng(seed)
    ancestor = rng.choice(list("ACGT"), length)
    changed = (np.where(rng.random(length) < 0.12, rng.choice(list("ACGT"), length), ancestor) for _ in range(count))
    return {f"type{number} strain {number}": "".join(bases) for number, bases in enumerate(changed)}


def designed(*arguments):
    return skerry_json("panel", *arguments, *QUICK)["best"]


def lanes_that_differ(best, file="own.fasta"):
    panel = digest(file, best["enzymes"])
    return sum(~panel.gel.alike(panel.table.lanes_of(enzyme)) * 1 for enzyme in panel.enzymes)


def test_from_a_fasta_to_the_bench_and_back():
    sequences = relatives() | {"=cmd|$x^$ <b>": relatives(seed=1)["type0 strain 0"]}
    printed = skerry("panel", fasta(sequences), "--out", "run", *QUICK).stdout
    for part in ("Found 9 types in 9 sequences, by the whole header line", "proved minimum", "Closest", "suppliers"):
        assert part in printed
    assert Path("run/gel.png").read_bytes().startswith(b"\x89PNG")
    assert "<b>" not in Path("run/gel.svg").read_text()
    assert {row["type"] for row in parsed(Path("run/key.csv").read_text())} == {*list(sequences)[:8], "'=cmd|$x^$ <b>"}
    row, enzymes = parsed(Path("run/bands.csv").read_text())[3], open_run("run").best.enzymes
    assert skerry_json("identify", "run", *(f"{name}={row[name]}" for name in enzymes))["matches"] == [row["type"]]
    assert "No match" in skerry("identify", "run", f"{enzymes[0]}=900,700").stdout


def test_every_way_of_saving_gives_the_same_bands():
    sequences = relatives()
    text = Path(fasta(sequences)).read_text()
    Path("packed.fa.gz").write_bytes(gzip.compress(text.encode()))
    Path("windows.txt").write_bytes(
        ("My isolates\n\n" + text.replace("\n", "\n\n")).replace("\n", "\r\n").encode("utf-16")
    )
    fasta(
        {name: f"--{bases[:90].lower()}-.-\n {bases[90:].replace('T', 'U')}" for name, bases in sequences.items()},
        "aln",
    )
    fasta({name: reverse_complement(b) if name[4] in "05" else b for name, b in sequences.items()}, "strands.fa")
    records = [
        SeqRecord(Seq(bases), name.split()[0], description=name.partition(" ")[2], annotations={"molecule_type": "DNA"})
        for name, bases in sequences.items()
    ]
    SeqIO.write(records, "own.gb", "genbank")
    expected = digest("own.fasta", "AluI,MseI,DdeI,TaqI").records()
    for name in ("packed.fa.gz", "windows.txt", "aln", "strands.fa", "own.gb"):
        assert digest(name, "AluI,MseI,DdeI,TaqI").records() == expected, name


def test_records_that_amplify_never_or_twice_are_named():
    genomes = {name: f"{'T' * 99}{FORWARD}{bases}{reverse_complement(REVERSE)}" for name, bases in relatives(3).items()}
    once = genomes["type0 strain 0"]
    genomes |= {
        "never": "ACGT" * 200,
        "twice": once + "A" * 6000 + once.replace(once[200:210], "") + "A" * 6000,
        "turned": once[300:] + "A" * 2000 + once[:300],
    }
    best = designed(fasta(genomes), *PRIMERS, "--as-given")
    assert [best[key] for key in ("not_amplified", "amplified_more_than_once", "across_origin")] == [
        *(["never"], ["twice"], ["turned"])
    ]
    assert ["type0 strain 0", "turned"] in best["inseparable"]
    assert best["unseparated"] == 0
    assert (
        digest("own.fasta", "RsaI", forward=FORWARD, reverse=REVERSE, circular=False, as_given=True).summary()[
            "sequences"
        ]
        == 4
    )


def test_an_ambiguous_base_in_the_only_site_that_differs_makes_a_pair_inseparable():
    left, right = "AAC" * 70, "AAC" * 40
    options = ("--enzymes", "EcoRI")
    sequences = {"cut": f"{left}GAATTC{right}", "maybe": f"{left}GAATYC{right}", "whole": f"{left}GAATCC{right}"}
    best = designed(fasta(sequences), *options)
    assert (best["inseparable"], best["ambiguous"]) == ([["cut", "maybe"], ["maybe", "whole"]], ["maybe"])


def test_types_come_from_a_pattern_or_a_table_and_variants_need_not_differ():
    sequences = relatives(3)
    sequences["TYPE0 copy"] = sequences["type0 strain 0"]
    best = designed(fasta(sequences), "--type-pattern", r"(type\d+)")
    assert (best["types"], best["sequences"], best["inseparable"]) == (3, 4, [])
    Path("types.csv").write_text("Isolates\n\nAccession;Type\ntype0;A\ntype1;A\ntype2;B\n")
    assert [one["type"] for one in digest("own.fasta", "RsaI", types="types.csv", as_given=True).records()] == list(
        "AABA"
    )


def test_a_type_may_be_the_number_zero():
    pq.write_table(pa.table({"name": ["type0", "type1"], "type": [0, 1]}), "types.parquet")
    types = [one["type"] for one in digest(fasta(relatives(2)), "RsaI", types="types.parquet").records()]
    assert list(map(float, types)) == [0, 1]


def test_only_the_allowed_enzymes_are_used():
    file = fasta(relatives())
    best = designed(
        file, "--enzymes", "afai,ALUI,Tru9I", "--enzymes", "FastDigest DdeI,TaqI-v2 DpnI", "--exclude", "MseI,BsaXI"
    )
    assert set(best["enzymes"]) <= {"AfaI", "AluI", "DdeI", "TaqI"}
    skerry("panel", file, "--require", "ecori", "--supplier", "NEB", "--out", "run", *QUICK)
    for panel in open_run("run").front:
        assert "EcoRI" in panel.enzymes
        assert panel.objectives["count"] == len(panel.enzymes) <= 6
        assert all("New England Biolabs" in one["suppliers"] for one in panel.enzyme_details.values())


def test_chosen_types_and_two_lanes():
    file, others = fasta(relatives(16)), ~np.eye(16, dtype=bool)
    safe = designed(file)
    assert lanes_that_differ(safe)[others].min() == 2
    assert len({one["site"] for one in safe["enzyme_details"].values()}) == len(safe["enzymes"])
    chosen = designed(file, "--only-types", "TYPE0 strain 0,type1 strain 1", "--min-lanes", 1)
    assert lanes_that_differ(chosen)[:2][others[:2]].all()
    assert not lanes_that_differ(chosen)[others].all()


def test_the_default_cap_rises_above_the_minimum():
    sites = {"EcoRI": "GAATTC", "BamHI": "GGATCC", "HindIII": "AAGCTT", "PstI": "CTGCAG", "XhoI": "CTCGAG"}
    sites |= {"KpnI": "GGTACC", "SacI": "GAGCTC", "XbaI": "TCTAGA"}
    file = fasta({name: "A" * 200 + site + "A" * 100 for name, site in sites.items()})
    best = designed(file, "--enzymes", ",".join(sites), "--min-lanes", 1)
    assert (best["minimum_count"], best["max_enzymes"], len(best["enzymes"]), best["proved"]) == (7, 9, 7, True)
    assert (
        "It takes 8 enzymes" in skerry("panel", file, "--enzymes", ",".join(sites), "--max-enzymes", 3, *QUICK).stdout
    )


def test_digest_and_identify_serve_the_built_ins():
    found = skerry_json("digest", "hpv", "--enzymes", "RsaI,psti", "--out", "bands")
    record = found["records"][3]
    assert (record["name"], record["type"]) == ("HPV16", "HPV16")
    assert record["lanes"] == {"RsaI": [310, 72, 70], "PstI": [216, 210, 26]}
    for source in ("bands", "hpv", "hpv-lineages"):
        assert "HPV16 A2 AF536179" in skerry_json("identify", source, "RsaI=305,71", "PstI=", "215")["sequences"]
    assert "not empty" in refusal("digest", "hpv", "--enzymes", "RsaI", "--out", "bands")
    assert "no band size" in refusal("identify", "hpv", "RsaI=1,050")


@pytest.mark.parametrize(
    ("sequences", "options", "message"),
    [
        ({"a": "MSLWLPSEATVYLPPVPVSKVVSTDEYV", "b": "MALWRPSD"}, (), "looks like protein. Restriction enzymes cut DNA"),
        ({"a": "ACGTACGTAC", "b": "...C....G."}, (), "its dots may mean gaps"),
        ({"a": "ACGT\nLOCUS x\nORIGIN\n"}, (), "both GenBank and FASTA"),
        (relatives(), ("--require", "RsaI,Csp6I", "--min-lanes", 2), "the same site"),
        ({}, (), "is empty. Give a FASTA"),
        (relatives(1), (), "only one type"),
        ({"a": "ACGTACGTAC" * 9 + "J", "b": "ACGT"}, (), "record 'a': 'J' at base 91"),
        ({"a": "", "b": "ACGT"}, (), "record 'a': there is no sequence"),
        (relatives(), ("--forward", "ACGTACGZACGT", "--reverse", REVERSE), "forward primer has 'Z' at position 8"),
        (relatives(), ("--forward", FORWARD), "both --forward and --reverse"),
        (relatives(), ("--enzymes", "HindIIII"), "Unknown enzyme 'HindIIII'. Did you mean 'HindIII'?"),
        (relatives(), ("--require", "DpnI"), "only methylated DNA"),
        (relatives(), PRIMERS, "amplify none of the 8 records"),
        (relatives(), ("--type-pattern", "(HPV)"), "finds no type in the header 'type0 strain 0'"),
        (dict(zip(range(MAX_RECORDS + 1), itertools.repeat("ACGT"))), (), "more than 4,000 records"),
        ({"a": "ACGT" * 20_000, "b": "ACGT"}, (), "Give --forward and --reverse"),
    ],
)
def test_a_mistake_gets_its_cause_and_remedy(sequences, options, message):
    assert message in refusal("panel", fasta(sequences), *options)
    assert not Path("runs").exists()


def fewest_mismatches(genome):
    """In the worse primer of the best pair of sites, by the benchmark's rule, which overlooks 3' ends."""
    found, ring = [7], base_sets(genome + genome[:500])
    for strand in (ring, other_strand(ring)):
        starts, own = binding_sites(MY11_MY09.forward, strand, 6, any_end=True)
        behind, other = binding_sites(MY11_MY09.reverse, other_strand(strand), 6, any_end=True)
        lengths = len(strand) - behind - starts[:, None]
        found += np.maximum(own[:, None], other)[(lengths >= 430) & (lengths <= 500)].tolist()
    return min(found)


@needs_data
def test_the_222_reference_genomes_give_the_known_counts_and_totals():
    file = SHARED_DATA / "hpv/hpv_reference_genomes.fasta"
    pcr = {"forward": "GCMCAGGGWCATAAYAATGG", "reverse": "CGTCCMARRGGAWACTGATC", "min_size": 430, "max_size": 500}
    fewest = [fewest_mismatches(one.sequence) for one in read_records(file)]
    assert [sum(one <= limit for one in fewest) for limit in range(7)] == [1, 14, 36, 76, 110, 138, 164]
    options = [f"--{key.replace('_', '-')}={value}" for key, value in pcr.items()]
    options += ["--as-given", "--supplier=any", "--min-lanes=1", "--gel=agarose", "--type-pattern=(.*)"]
    skerry("panel", file, *options, "--mismatches", 10, "--max-enzymes", 8, "--out", "run", *QUICK)
    totals = [round(222 * one.objectives["fragments"]) for one in open_run("run").front if one.proved]
    assert totals == [926, 620, 516, 413, 387, 360]


def test_the_reference_panel_owns_up_to_its_variants_in_print_and_in_its_key():
    printed = skerry("run", "hpv", "--out", "run", *QUICK).stdout
    assert ("The benchmark's optimum" in printed, "Recommended" in printed) == (True, False)
    assert "for real samples, use hpv-lineages" in printed
    assert any(row["looks the same as"] for row in parsed(Path("run/key.csv").read_text()))


def test_lost_types_partial_records_and_a_turned_primer_are_named():
    whole = relatives(3)
    file = fasta(
        {name: f"{FORWARD}{bases}{reverse_complement(REVERSE)}" for name, bases in whole.items()} | {"x": "ACGT" * 99}
    )
    assert "the 3 of 4 types that amplify" in skerry("panel", file, *PRIMERS, "--as-given", *QUICK).stdout
    assert "No record of the type x amplifies" in refusal("panel", file, *PRIMERS, "--as-given", "--only-types", "x")
    assert f"--reverse {REVERSE}" in refusal("panel", file, *PRIMERS[:3], reverse_complement(REVERSE))
    fasta(whole | {"cut short": "-" * 30 + whole["type0 strain 0"][30:]})
    assert digest(file, "RsaI", as_given=True).summary()["perhaps_partial"] == ["cut short"]


def test_identify_says_what_rests_on_ambiguous_bases_or_on_a_lane_without_a_cut():
    sequences = {"one": "A" * 100 + "GAATTC" + "A" * 194, "two": "A" * 220 + "GAATTC" + "A" * 74, "bad": "N" * 300}
    digest(fasta(sequences), "EcoRI", out="bands", as_given=True)
    found = skerry_json("identify", "bands", "EcoRI=101,199,221,79")
    assert (found["matches"], found["doubtful"], found["mixtures"]) == (["bad"], ["bad"], [["one", "two"]])
    found = skerry_json("identify", "hpv", "AgsI=268,181", "ApeKI=358,91", "DdeI=449", "HaeIII=449")
    assert (found["matches"], "HPV66" in found["if_uncut"]["DdeI"]) == (["HPV16"], True)


def test_a_pair_that_rests_on_a_faint_band_is_called_that():
    file = fasta({"whole": "A" * 800, "cut": "A" * 50 + "GGCC" + "A" * 746})
    assert "at the gel's limit in HaeIII" in skerry("digest", file, "--enzymes", "HaeIII", "--gel", "agarose").stdout
