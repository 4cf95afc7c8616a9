"""Checkpoints: a Parquet file of named arrays, committed by a manifest that is written after it."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...base.arrays import Array
from ...base.storage.checks import manifest_digest
from ...base.storage.folder import DamagedFile, Folder, check_format, parquet_bytes
from ...base.storage.parts import Position
from ...base.text import tell
from ...operators import Population
from ...operators.population import COLUMNS
from ..coordinator.state import Allocation, Convergence, RunState
from ..island.archive import EMPTY, Archive
from ..island.messages import IslandState, Migrants
from .resume_check import Origin

ISLAND_COUNTS = ("rounds", "last_round", "credit", "empty_asks", "is_restarted")
KEPT = 2
START = "0"  # the name of the state before generation 0, which sorts before all others


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """All that a run needs to carry on."""

    state: RunState
    logs: dict[str, Position]
    origin: Origin
    run_file: str = ""  # from which a lost `run.toml` is restored


def save_checkpoint(folder: Folder, checkpoint: Checkpoint) -> None:
    """Write it, and then remove all but the one before it."""
    state = checkpoint.state
    arrays = _arrays(checkpoint)
    columns = {
        "name": list(arrays),
        "dtype": [array.dtype.str for array in arrays.values()],
        "shape": [array.shape for array in arrays.values()],
        "data": pa.array([array.tobytes() for array in arrays.values()], pa.large_binary()),
    }
    content, stem = parquet_bytes(pa.table(columns), compression="lz4"), _stem_of(state)
    manifest = {
        **asdict(checkpoint.origin),
        "sha256": hashlib.sha256(content).hexdigest(),
        "generation": state.generation,
        "evaluations": [island.evaluations for island in state.islands],
        "islands": [{name: getattr(island, name) for name in ISLAND_COUNTS} for island in state.islands],
        "notes": {
            prefix: found.notes.tolist() for prefix, found in _archives(checkpoint).items() if found.notes is not None
        },
        "in_transit": [[migrants.source, migrants.sent] for migrants in state.in_transit],
        "improved": state.improved,
        "failed": state.failed,
        "seconds": state.seconds,
        "logs": checkpoint.logs,
        "run_file": checkpoint.run_file,
    }
    folder.write(f"checkpoint/state-{stem}.parquet", content)
    folder.write(
        f"checkpoint/manifest-{stem}.json", json.dumps(manifest | {"check": manifest_digest(manifest)}).encode()
    )
    kept = [one for one in _stems(folder) if one <= stem][-KEPT:]
    for name in folder.names("checkpoint"):
        if name.partition("-")[2].partition(".")[0] not in kept:
            folder.remove(f"checkpoint/{name}")


def withdraw_checkpoints_after(folder: Folder, state: RunState) -> None:
    """Before logs are written anew from a state: later checkpoints would point into them at the wrong rows."""
    for stem in _stems(folder):
        if stem > _stem_of(state):
            folder.remove(f"checkpoint/manifest-{stem}.json")


def _stem_of(state: RunState) -> str:
    return f"{state.generation:012d}" if state.islands else START


def whole_checkpoints(folder: Folder) -> Iterator[Checkpoint]:
    """Newest first. A run repeats exactly from any of them. An error of the storage is raised, and is no damage."""
    for stem in reversed(_stems(folder)):
        try:
            manifest = folder.read_json(f"checkpoint/manifest-{stem}.json")
            check_format(manifest, f"The checkpoint in {folder}")
            content = folder.read(f"checkpoint/state-{stem}.parquet")
            checkpoint = _rebuild(manifest, content) if _is_intact(manifest, content) else None
        except (DamagedFile, KeyError, TypeError):
            checkpoint = None
        if checkpoint:
            yield checkpoint
        else:
            tell(
                f"The checkpoint of generation {stem.lstrip('0') or 0} in {folder} is damaged or truncated. "
                "Going back to the one before it, or to the start."
            )


def _is_intact(manifest: dict[str, Any], content: bytes) -> bool:
    rest = {key: value for key, value in manifest.items() if key != "check"}
    return bool(
        manifest["check"] == manifest_digest(rest) and hashlib.sha256(content).hexdigest() == manifest["sha256"]
    )


def _stems(folder: Folder) -> list[str]:
    names = folder.names("checkpoint")
    stems = [name.removeprefix("manifest-").removesuffix(".json") for name in names if name.startswith("manifest-")]
    return sorted(stems)


def _archives(checkpoint: Checkpoint) -> dict[str, Archive]:
    state = checkpoint.state
    own = {f"island/{number}/best": best for number, best in enumerate(state.island_bests)}
    return {"front": state.front, "best": state.best, "optima": state.optima} | own


def _arrays(checkpoint: Checkpoint) -> dict[str, Array]:
    state = checkpoint.state
    arrays = state.allocation.packed("allocation/") if state.allocation else {}
    arrays |= state.convergence.packed("convergence/")
    populations = {f"migrants/{index}": migrants.population for index, migrants in enumerate(state.in_transit)}
    for number, island in enumerate(state.islands):
        populations[f"island/{number}"] = island.population
        arrays[f"island/{number}/random"] = island.random
        arrays |= {f"memory/{number}/{key}": np.asarray(value) for key, value in island.memory.items()}
    for prefix, found in _archives(checkpoint).items():
        populations[prefix] = found.population
        arrays |= {f"{prefix}/island": found.island, f"{prefix}/generation": found.generation}
    for prefix, population in populations.items():
        arrays |= {f"{prefix}/{column}": getattr(population, column) for column in COLUMNS}
    return arrays


def _rebuild(manifest: dict[str, Any], content: bytes) -> Checkpoint:
    arrays = {
        row["name"]: np.frombuffer(row["data"], dtype=row["dtype"]).reshape(row["shape"]).copy()
        for row in pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False).to_pylist()
    }

    def population(prefix: str) -> Population:
        return Population(*(arrays[f"{prefix}/{column}"] for column in COLUMNS))

    def archive(prefix: str) -> Archive:
        notes = manifest["notes"].get(prefix)
        notes = None if notes is None else np.array(notes, dtype=object)
        return Archive(population(prefix), arrays[f"{prefix}/island"], arrays[f"{prefix}/generation"], notes)

    by_group: dict[str, dict[str, Array]] = defaultdict(dict)
    for name, array in arrays.items():
        *group, key = name.split("/", 2 if name.startswith("memory/") else 1)
        by_group["/".join(group)][key] = array
    generation, spent, counts = manifest["generation"], manifest["evaluations"], manifest["islands"]
    islands = [
        IslandState(
            generation, spent[n], population(f"island/{n}"), arrays[f"island/{n}/random"], by_group[f"memory/{n}"],
            **counts[n],
        )
        for n in range(len(spent))
    ]  # fmt: skip
    state = RunState(
        islands=islands,
        in_transit=[
            Migrants(source, sent, population(f"migrants/{index}"))
            for index, (source, sent) in enumerate(manifest["in_transit"])
        ],
        front=archive("front"),
        best=archive("best"),
        island_bests=[archive(f"island/{number}/best") for number in range(len(islands))],
        optima=archive("optima") if "optima/island" in arrays else EMPTY,
        improved=manifest["improved"],
        failed=manifest["failed"],
        seconds=manifest["seconds"],
        allocation=Allocation.unpacked(arrays, "allocation/") if "allocation" in by_group else None,
        convergence=Convergence.unpacked(arrays, "convergence/"),
    )
    logs = {name: (part, rows) for name, (part, rows) in manifest["logs"].items()}
    return Checkpoint(state, logs, Origin.read(manifest), manifest["run_file"])
