"""Recompute the built-in table: `python -m skerry.problems.enzymes.rebuild GENOMES.fasta OUT.json`."""

from pathlib import Path

from .hpv import compute_hpv_table


def rebuild(genomes: Path, out: Path) -> None:
    out.write_text(compute_hpv_table(genomes).to_json())


if __name__ == "__main__":
    import typer

    typer.run(rebuild)
