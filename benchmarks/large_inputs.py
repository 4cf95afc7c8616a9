"""The commands on large files: tables of up to a million rows, and 2,000 sequences."""

import harness

import json
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv


def table(path, rows):
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(20, rows)).round(4)
    labels = columns[0] * columns[1] + (columns[2] > 0.5) - columns[3] + rng.normal(size=rows) / 2 > 0
    pyarrow.csv.write_csv(pa.table({f"x{n}": one for n, one in enumerate(columns)} | {"y": labels}), path)
    return path


def sequences(path):
    """500 types that differ from their ancestor in 8% of 1,500 bases, with four variants that differ in 0.3%."""
    rng = np.random.default_rng(0)

    def changed(bases, share):
        return (bases + (rng.random(len(bases)) < share) * rng.integers(1, 4, len(bases))) % 4

    ancestor, letters = rng.integers(4, size=1500), np.array(list("ACGT"))
    types = [changed(ancestor, 0.08) for _ in range(500)]
    records = (f">T{n} {v}\n{''.join(letters[changed(one, 0.003)])}\n" for n, one in enumerate(types) for v in range(4))
    path.write_text("".join(records))
    return path


def measured(label, figure, *words):
    seconds, megabytes, output = harness.command("-m", "skerry", *words, "--seed", 1, "--json")
    return label, seconds, megabytes, figure(json.loads(output)["best"])


def accuracy(best):
    return f"{best['test_accuracy']:.1%} held out"


def panel(best):
    return f"{len(best['enzymes'])} enzymes, {best['unseparated']} confused, minimum {best['minimum_count']}"


def main():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for count, backend in ((100_000, "local"), (1_000_000, "local"), (1_000_000, "ray")):
            words = ("classify", table(Path(folder, "table.csv"), count), "--target", "y", "--backend", backend)
            rows.append(measured(f"classify, {count:,} rows by 20, {backend}", accuracy, *words))
        words = ("panel", sequences(Path(folder, "types.fasta")), "--type-pattern", r"^(\S+)")
        rows.append(measured("panel, 2,000 sequences of 1.5 kb in 500 types", panel, *words))
    harness.show("Large inputs", ("", "seconds", "most megabytes of a process", "result"), rows)


if __name__ == "__main__":
    main()
