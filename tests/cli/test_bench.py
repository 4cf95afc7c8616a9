"""A laboratory's small cases. Products are 400 bp: A has EcoRI 250 + 150, C has BamHI 300 + 100, and B neither."""

import subprocess
import sys
from pathlib import Path

import pytest
from Bio import SeqIO
from Bio.Seq import Seq, reverse_complement
from Bio.SeqRecord import SeqRecord
from downloads import FORWARD, REVERSE, dna, fasta, product_of
from helpers import refusal, skerry, skerry_json
from tables import parsed

from skerry import digest, identify, open_run
from skerry.reports.gel_picture import ladder_for

QUICK = ("--seed", 1, "--generations", 1, "--population", 20, "--islands", 1, "--backend", "local")
PCR = {"forward": FORWARD, "reverse": REVERSE}
PRIMERS = ("--forward", FORWARD, "--reverse", REVERSE)
BY_LETTER = ("--type-pattern", "^(.)")


def marked(bases, place, site):
    return bases[:place] + site + bases[place + len(site) :]


B = product_of(dna(360, 3))
A, C = marked(B, 149, "GAATTC"), marked(B, 99, "GGATCC")


def lanes(sequences, enzyme="EcoRI", **options):
    return {one["name"]: one["lanes"][enzyme] for one in digest(fasta(sequences), enzyme, **options).records()}


def key(sequences=None, enzymes="EcoRI,BamHI"):
    return digest(fasta(sequences or {"A": A, "B": B, "C": C}), enzymes, out="key", **PCR)


def test_a_trimmed_type_is_completed_and_its_sample_named():
    key({"A": A, "B": B, "C": C[20:-20]})
    assert skerry_json("identify", "key", "EcoRI=400", "BamHI=300,100")["matches"] == ["C"]
    row = parsed(Path("key/records.csv").read_text())[2]
    assert (row["outcome"], row["product"], row["details"][:24]) == ("completed", "400", "20 bases at its start fr")


@pytest.mark.parametrize("primers", [(), PRIMERS])
def test_a_shortened_copy_is_inseparable(primers):
    assert "A and B are inseparable" in refusal("panel", fasta({"A": A, "B": A[:320]}), *primers)


@pytest.mark.parametrize("file", ["ncbi.fa", "ncbi.gb"])
def test_species_come_from_the_download_and_the_one_lane_minimum_is_shown(file):
    species = {"primum": A, "secundum": B}
    records = [
        SeqRecord(
            Seq(bases), f"XX0000{len(name)}{n}.1", description=f"{'E.' if 'gb' in file else 'Exemplum '}{name} {n}"
        )
        for name, bases in species.items()
        for n in range(2)
    ]
    for record in records:
        record.annotations = {
            "molecule_type": "DNA",
            "organism": "Exemplum " + record.description.split()[-2].removeprefix("E."),
        }
    SeqIO.write(records, file, "genbank" if "gb" in file else "fasta")
    printed = skerry("panel", file, *PRIMERS, *QUICK, "--out", "run").stdout
    assert "If one lane is enough to tell two types apart, the smallest panel is: EcoRI\n" in printed
    assert {row["type"] for row in parsed(Path("run/key.csv").read_text())} == {"Exemplum primum", "Exemplum secundum"}


@pytest.mark.parametrize(
    ("odd", "reason"), [(marked(B, 300, "TTTT"), "nearer another type"), (marked(A, 60, "N" * 280), "ambiguous bases")]
)
@pytest.mark.parametrize("primers", [(), PRIMERS])
def test_one_bad_record_is_named_and_costs_no_enzyme(odd, reason, primers):
    file = fasta({"A1": A, "A2": A, "A3": A, "B1": B, "B2": B, "Aodd": odd})
    printed = skerry("panel", file, *BY_LETTER, *primers, "--min-lanes", 1, *QUICK, "--out", "run").stdout
    assert f"Set aside, {reason} (1): Aodd" in printed
    assert (len(open_run("run").best.enzymes), open_run("run").best.inseparable) == (1, [])


def test_both_products_of_a_genome_with_two_copies_are_digested():
    for gap in (5200, 300):
        assert lanes({"two": dna(100) + A + dna(gap, 1) + reverse_complement(B)}, **PCR) == {"two": [400, 250, 150]}
    key({"two": A + dna(300) + B + dna(300, 1) + B, "A": A, "B": B}, "EcoRI")
    found = identify("key", {"EcoRI": [400, 250, 150]})
    assert (found.matches, found.mixtures) == (["two"], [])


@pytest.mark.parametrize("record", [B[280:] + dna(140) + B[:280], marked(B, 17, "TAC")], ids=["outward", "3' end"])
def test_no_product(record):
    assert list(lanes({"A": A, "B": record}, as_given=True, **PCR)) == ["A"]
    assert "type B (no product" in refusal("digest", "own.fasta", "--enzymes", "EcoRI", *PRIMERS)


def test_a_long_or_stated_circle_amplifies_across_its_origin():
    turned = A[200:] + dna(300) + A[:200]
    assert lanes({"p [topology=circular]": turned, "genome": A[200:] + dna(5000) + A[:200]}, **PCR) == {
        "p [topology=circular]": [250, 150],
        "genome": [250, 150],
    }


def test_a_circle_is_cut_as_one_from_any_origin():
    ring = "A" * 300 + "GAATTC" + "C" * 400 + "GGATCC" + "C" * 288
    records = [
        SeqRecord(Seq(ring[at:] + ring[:at]), f"p{at}", annotations={"molecule_type": "DNA", "topology": "circular"})
        for at in (0, 301, 303, 550)
    ]
    SeqIO.write(records, "rings.gb", "genbank")
    expected = {"EcoRI": [1000], "PstI": [1000], "EcoRI+BamHI": [594, 406]}
    assert [one["lanes"] for one in digest("rings.gb", list(expected)).records()] == [expected] * 4


@pytest.mark.parametrize(
    ("flank", "tails", "expected"),
    [(dna(200), ("TGTAAAACGACGGCCAGT", "CAGGAAACAGCTATGACC"), [268, 168]), ("", ("GC", "GC"), [252, 152])],
)
def test_a_product_has_its_primers_tails(flank, tails, expected):
    primers = {"forward": tails[0] + FORWARD, "reverse": tails[1] + REVERSE}
    assert lanes({"whole": flank + A + flank, "trimmed": A[30:-30]}, **primers) == dict.fromkeys(
        ("whole", "trimmed"), expected
    )


def test_two_enzymes_in_one_lane():
    panel = key({"A": A, "B": B, "both": marked(A, 299, "GGATCC")}, "ecori + BamHI")
    assert panel.typing_key().startswith("EcoRI+BamHI,")
    for words in (["EcoRI+BamHI=150,100"], ["BamHI", "+", "EcoRI", "=", "150", "bp", "100"]):
        assert skerry_json("identify", "key", *words)["matches"] == ["both"]
    assert "one enzyme in a lane" in refusal("panel", "own.fasta", "--require", "EcoRI+BamHI")


def test_several_files_make_a_run_that_repeats_and_resumes():
    files = [fasta({name: bases}, f"{name}.fa") for name, bases in {"A": A, "B": B, "C": C}.items()]
    best = skerry_json("panel", *files, *QUICK, "--out", "run")["best"]
    assert (best["types"], best) == (3, skerry_json("run", "run/run.toml", "--out", "again")["best"])
    assert skerry_json("resume", "run", "--generations", 2)["generations"] == 2


@pytest.mark.parametrize("reading", ["400", "uncut"])
def test_a_lane_without_a_cut_may_be_a_failed_digest(reading):
    key({"A": A, "B": B}, "EcoRI")
    printed = skerry("identify", "key", f"EcoRI={reading}").stdout
    assert "Match, with sizes within 10%: B" in printed
    assert "If that digest failed, it could be A" in printed
    assert len(skerry("identify", "key", "EcoRI=250,150").stdout.splitlines()) == 2


@pytest.mark.parametrize("reading", ["400,250,150", "uncut,250,150"])
def test_a_partial_digest_is_offered_beside_a_mixture(reading):
    key()
    printed = skerry("identify", "key", f"EcoRI={reading}", "BamHI=400").stdout
    assert "A + B" in printed
    assert "A, partly digested by EcoRI" in printed


def test_only_neighbouring_fragments_make_a_partial_digest():
    key({"X": marked(marked(B, 79, "GAATTC"), 279, "GAATTC")}, "EcoRI")
    assert identify("key", {"EcoRI": [280, 200, 120, 80]}).partial == {"X": ["EcoRI"]}
    assert identify("key", {"EcoRI": [200, 160, 120, 80]}).verdict == "no match"


def test_a_near_miss_is_a_hint_and_a_floor_forgives_small_bands():
    key()
    found = identify("key", {"EcoRI": [250, 150], "BamHI": [210, 190]})
    assert (found.verdict, found.hints) == ("no match", {"BamHI": ["A"]})
    assert skerry_json("identify", "key", "EcoRI=400", "BamHI=300")["matches"] == []
    assert "it is C. Say so with --floor" in skerry("identify", "key", "EcoRI=400", "BamHI=300", "--floor", 80).stdout
    assert skerry_json("identify", "key", "EcoRI=400", "BamHI=300", "--floor", 120)["matches"] == ["C"]


def test_a_sheet_of_samples_gives_a_sheet_of_calls():
    Path("bands.csv").write_text(key().band_table())
    Path("day.csv").write_text(
        "Monday's gel\n\nWell;Sample;ecoRI (bp);BamHI;notes\n;;bp;(bp);\n"
        "11;s1;250, 150;400;\n12;s2;uncut;400;faint\n13;=s3;400;300 + 100 bp;\n14;s4;;-;\n15;s5;400;;\n"
    )
    skerry("identify", "key", "day.csv", "--out", "calls.csv")
    assert [tuple(row.values())[:3] for row in parsed(Path("calls.csv").read_text())] == [
        *(("s1", "A", "match"), ("s2", "B", "match"), ("'=s3", "C", "match")),
        *(("s4", "", "no reading"), ("s5", "", "several types")),
    ]
    assert "Choose a new file" in refusal("identify", "key", "day.csv", "--out", "calls.csv")
    assert [one["matches"] for one in skerry_json("identify", "key", "bands.csv")["samples"]] == [
        ["A"],
        ["B"],
        ["C"],
    ]


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("sample,EcoRI,BamHl\ns1,400,300 100\n", "Did you mean 'BamHI'"),
        ("sample,Pstl\ns1,400\n", "Did you mean 'PstI'"),
        ('sample,EcoRI\ns1,400\ns2,"1,200"\n', "line 3"),
        ("sample,EcoRI\ns1,250.150\n", "no band size"),
        ("sample,EcoRI\ns1,1 200\n", "no band size"),
        ("sample,result\ns1,400\n", "no column that names an enzyme"),
    ],
)
def test_a_doubtful_sheet_is_refused(sheet, message):
    Path("day.csv").write_text(sheet)
    assert message in refusal("identify", "hpv", "day.csv")


@pytest.mark.parametrize(("header", "cell"), [("Bam", "400"), ("lane 2", "300 100"), ("ng per ul", "35")])
def test_a_lane_of_the_panel_is_never_dropped_without_a_word(header, cell):
    key()
    Path("day.csv").write_text(f"sample,EcoRI,{header}\ns1,250 150,{cell}\n")
    if header == "ng per ul":
        assert "no column for the panel's BamHI" in skerry("identify", "key", "day.csv").stdout
    else:
        assert "the panel's BamHI has no column" in refusal("identify", "key", "day.csv")


@pytest.mark.parametrize(("shortest", "longest"), [(70, 540), (70, 500), (3, 40), (50, 60_000), (400, 400)])
def test_the_ladder_covers_the_bands(shortest, longest):
    ladder = ladder_for(shortest, longest)
    assert ladder[0] <= shortest <= longest < ladder[-1]
    assert len(ladder) <= 11


def test_identify_loads_no_engine():
    code = (
        "import sys; from skerry.cli import app\n"
        "app(['identify', 'hpv', 'RsaI=310,72,70'], standalone_mode=False)\n"
        "print({'numba', 'skerry.islands', 'Bio', 'matplotlib'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert ("HPV16" in printed, printed.splitlines()[-1]) == (True, "set()")
