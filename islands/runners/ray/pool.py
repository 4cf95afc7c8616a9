"""A pool of Ray actors. Ray's own restarts stay off: a lost actor is replaced here, and its task is sent again."""

import contextlib
import math
import os
import pickle
import sys
import time
import weakref
from dataclasses import dataclass, replace
from typing import Any

from ....base.errors import SkerryError, WorkersLost
from ....base.kernels import announce_compiling, is_cache_empty
from ....base.machine import usable_cores
from ....base.text import tell
from ....base.versions import versions
from ...settings.schema import FitnessPolicy
from ..guest import Errand, Guest, PoolOfGuests
from ..parcel import Packed
from ..pool import MOST_BLAMED_LOSSES, MOST_WORKERS, Task
from .session import is_ray_running, ray_session

NOTICE_SECONDS = 10


class SkerryActor(Guest):
    """What Ray starts. In a run, the worker that it holds is an `IslandActor`."""

    def greet(self, prints_aside: bool) -> None:
        if prints_aside:  # what a fitness prints must not mix with a command's result
            os.dup2(2, 1)

    def work(self, errand: Errand, stored: list[Any]) -> bytes:
        import ray

        def fetch() -> Packed:
            packed, *buffers = ray.get(stored)
            return replace(packed, buffers=buffers)

        return self.do(errand, fetch)


@dataclass(eq=False)
class _Actor:
    handle: Any
    is_up: bool = False
    task: Task | None = None
    failed_starts: int = 0


class RayPool(PoolOfGuests):
    """On the cluster at `address`, the Ray that the caller has started, or else a private one."""

    backend = "ray"

    def __init__(self, size: int, address: str | None, needs: FitnessPolicy) -> None:
        super().__init__(size)
        started = self._waiting_since = time.monotonic()
        if is_cache_empty():
            announce_compiling()
        self._needs, self.may_buy = needs, address is not None
        self._actors: list[_Actor] = []
        self._awaited: dict[Any, int] = {}
        self._stored: weakref.WeakKeyDictionary[Packed, list[Any]] = weakref.WeakKeyDictionary()
        with contextlib.ExitStack() as stack:
            cpus = math.ceil(max(size, usable_cores()) * max(needs.cpus or 1, 1))
            self._is_private = stack.enter_context(ray_session(address, cpus))
            import ray

            stack.callback(lambda: [ray.kill(actor.handle) for actor in self._actors])
            asked = dict(zip(("num_cpus", "num_gpus", "memory"), _asked(needs).values(), strict=True))
            self._class = ray.remote(**asked, max_restarts=0, scheduling_strategy="SPREAD")(SkerryActor)
            self.resize(size)
            while sum(actor.is_up for actor in self._actors) < (self.size if self._is_private else 1):
                self._listen(0.25)
            self._stack = stack.pop_all()
        self.startup_seconds = time.monotonic() - started

    @property
    def at_once(self) -> int:
        return max(1, sum(actor.is_up for actor in self._actors[: self.size]))

    @property
    def room(self) -> int:
        return min(self._fitting(), usable_cores()) if self._is_private else self._fitting()

    def resize(self, size: int) -> None:
        """On a cluster, an actor that finds no CPU stays pending, which is the autoscaler's cue."""
        size = min(size, self._fitting()) if self._is_private else size
        self._actors += [self._start(number) for number in range(len(self._actors), size)]
        super().resize(size)

    def close(self) -> None:
        self._stack.close()

    def _fitting(self) -> int:
        return _fitting(self._needs, self._is_private)

    def _send(self, task: Task) -> bool:
        import ray

        first = (task.home or 0) % self.size
        in_turn = (number % self.size for number in range(first, first + self.size))
        number = next((one for one in in_turn if self._actors[one].is_up and not self._actors[one].task), None)
        if number is None:
            return False
        packed, actor = task.parcel.packed, self._actors[number]
        if packed not in self._stored:  # Ray sends these to a node once, and frees them with the parcel
            self._stored[packed] = [ray.put(part) for part in (replace(packed, buffers=[]), *packed.buffers)]
        actor.task = task
        self._awaited[actor.handle.work.remote(self._errand(task, packed.key), self._stored[packed])] = number
        return True

    def _listen(self, seconds: float) -> None:
        import ray

        ready = ray.wait(list(self._awaited), timeout=seconds)[0]
        if not ready:
            is_stuck = not (self._is_private or any(actor.is_up for actor in self._actors))
            if is_stuck and time.monotonic() - self._waiting_since > NOTICE_SECONDS:
                wanted = (
                    "CPU" if _asked(self._needs) == _asked(FitnessPolicy()) else "node with what [fitness] asks for"
                )
                tell(f"Waiting for the Ray cluster to offer a free {wanted}.")
                self._waiting_since = math.inf
            return
        self._waiting_since = time.monotonic()
        number = self._awaited.pop(ready[0])
        actor = self._actors[number]
        try:
            answer = ray.get(ready[0])
        except ray.exceptions.RayError as error:
            self._replace(number, error)
            return
        task, actor.task, actor.is_up, actor.failed_starts = actor.task, None, True, 0
        if task:
            self._answered(task, pickle.loads(answer))

    def _start(self, number: int) -> _Actor:
        actor = _Actor(self._class.remote())
        self._greet(actor, number)
        return actor

    def _greet(self, actor: _Actor, number: int) -> None:
        """It gets no task until it has answered."""
        actor.is_up = False
        self._awaited[actor.handle.greet.remote(sys.stdout is sys.stderr)] = number

    def _replace(self, number: int, error: Exception) -> None:
        import ray

        lost, cause = self._actors[number], type(error).__name__
        if getattr(error, "actor_init_failed", False) or isinstance(error, ray.exceptions.RayTaskError):
            raise SkerryError(
                f"A worker cannot load Skerry: {str(error).strip().splitlines()[-1]}\n"
                f"Install these on every node: {versions()}."
            ) from None
        # A node that is preempted or cut off says nothing against the work that it had.
        is_node_lost = getattr(error, "preempted", False) or "node has died" in str(error)
        is_node_lost = is_node_lost or isinstance(error, ray.exceptions.ActorUnavailableError)
        ray.kill(lost.handle)
        self._actors[number] = self._start(number)
        self._actors[number].failed_starts = lost.failed_starts + (not lost.is_up and not is_node_lost)
        if self._actors[number].failed_starts >= MOST_BLAMED_LOSSES:
            raise WorkersLost(
                f"Workers died {MOST_BLAMED_LOSSES} times while starting ({cause}). They may lack memory."
            )
        if lost.task:
            self._lost(lost.task, cause, is_blamed=not is_node_lost)
        for other, actor in enumerate(self._actors):  # its neighbours may have gone with it
            if actor.is_up and not actor.task:
                self._greet(actor, other)


def actors_that_fit(address: str | None, needs: FitnessPolicy) -> int:
    """On the cluster as it is now, or on this machine; at least 1."""
    if not (address or needs.gpus or needs.memory or is_ray_running()):
        return max(1, int(usable_cores() / (needs.cpus or 1)))
    with ray_session(address, usable_cores()) as is_private:
        return max(1, _fitting(replace(needs, cpus=needs.cpus or 1), is_private))


def _asked(needs: FitnessPolicy) -> dict[str, float]:
    """Of each of Ray's resources, for one actor."""
    cpus = 1 if needs.cpus is None else needs.cpus
    return {"CPU": cpus, "GPU": needs.gpus or 0, "memory": (needs.memory or 0) * 2**30}


def _fitting(needs: FitnessPolicy, is_private: bool) -> int:
    import ray

    has = ray.cluster_resources()
    fits = {name: int(has.get(name, 0) / amount + 1e-9) for name, amount in _asked(needs).items() if amount}
    if is_private and (lacking := [name for name, count in fits.items() if not count]):
        raise SkerryError(f"The fitness asks for more {lacking[0]} than this machine has. Lower it in [fitness].")
    return min(fits.values(), default=MOST_WORKERS if is_private else int(has.get("CPU", 1)))
