"""The folders of a command's best evaluation and of its first failed ones, which stay in the run's folder."""

import contextlib
import json
import os
import secrets
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from ...base.arrays import Array
from ...base.errors import FitnessError
from ...base.guard import shared_guard
from ...base.storage import Folder
from ...base.text import tell
from ...problems import Evaluation, Problem
from ...problems.command import LOGS, WORKPLACE, clear_workplace
from ...problems.problem import command_of

NOTE = "skerry.json"


@dataclass(frozen=True)
class KeptFolders:
    """Each worker moves its own folders, if it sees the run's. Those that a time-out left are moved by the run."""

    run: Path
    scratch: Path  # the stem of the evaluations' folders
    most: int  # failed ones
    weights: Array

    @classmethod
    def of(cls, problem: Problem, weights: Array, folder: Folder) -> Self | None:
        if not ((command := command_of(problem)) and command.keep and folder.durable and folder.is_local):
            return None
        scratch = Path(shared_guard().folder, secrets.token_hex(4))
        return cls(Path(folder.root).absolute(), scratch, command.keep, weights)

    def during(self, problem: Problem, piece: Any, evaluate: Callable[[], Evaluation]) -> Evaluation:
        """Evaluate a piece of one genome."""
        token = WORKPLACE.set(self._workplace(piece))
        try:
            found = evaluate()
            self.settle(problem, piece, found)
            return found
        except FitnessError as error:
            failed = Evaluation.failure(1, len(self.weights), str(error))
            if place := self.settle(problem, piece, failed, stops_the_run=True):
                raise FitnessError(f"{error}\nIts files are in {place}.") from None
            raise
        finally:
            WORKPLACE.reset(token)

    def settle(self, problem: Problem, piece: Any, found: Evaluation, stops_the_run: bool = False) -> Path | None:
        """Keep or remove the folder of a piece of one genome, and return where it is kept."""
        import filelock

        own, kept = self._workplace(piece), self.run / "kept"
        has_failed = bool(found.errors) or np.isnan(found.objectives).any()
        score = float((problem.scale(found.objectives)[0] * self.weights)[self.weights != 0].sum())
        rank = [float(found.violation[0]), score, piece.generation, piece.island, int(piece.numbers[0])]
        may_be_best = piece.island >= 0 and problem.kind != "sweep"
        try:
            if not (own.is_dir() and self.run.is_dir() and (has_failed or may_be_best)):
                return None
            kept.mkdir(exist_ok=True)
            with filelock.FileLock(kept / ".lock"):
                place = kept / (f"failed-{piece.island}-{piece.numbers[0]}" if has_failed else "best")
                failed = sorted(set(kept.glob("failed-*")) - {place}, key=os.path.getmtime)
                if has_failed and len(failed) >= self.most:
                    if not stops_the_run:
                        return None
                    shutil.rmtree(failed[-1])
                with contextlib.suppress(FileNotFoundError, ValueError):
                    if not has_failed and json.loads((place / NOTE).read_bytes())["rank"] <= rank:
                        return None
                for log in LOGS:
                    shutil.move(f"{own}.{log}", own / f"skerry-{log}.txt")
                shutil.rmtree(place, ignore_errors=True)
                shutil.move(own, place)
                solution = problem.text(problem.space.decode(piece.genomes)[0])
                note = {"solution": solution, "error": (found.errors or {}).get(0), "rank": rank}
                (place / NOTE).write_text(json.dumps(note | {"genome": piece.genomes[0].tolist()}), "utf-8")
                return place
        except OSError as error:
            tell(f"Could not keep an evaluation's folder in {kept}: {error}")
            return None
        finally:
            clear_workplace(own)

    def _workplace(self, piece: Any) -> Path:
        root = self.scratch.parent if self.scratch.parent.is_dir() else Path(shared_guard().folder)
        return root / f"{self.scratch.name}-{piece.island}-{piece.numbers[0]}"
