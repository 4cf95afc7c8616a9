"""Getting a Ray: the caller's own, a cluster's, or a private one that reaches nothing beyond this machine.

Left alone, Ray listens on every interface, finds its address through an outside host and queries
cloud metadata addresses. Every use of Ray's private names is in this file.
"""

import contextlib
import logging
import os
import secrets
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator
from typing import Any

from ....base.addresses import shown, without_secrets
from ....base.errors import SkerryError
from ....base.text import tell

ALWAYS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # else `uv run` uploads the working directory
}
LOOPBACK_ONLY = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
LONGEST_TEMPORARY_PATH = 39  # Ray puts sockets below it, whose paths are limited


@contextlib.contextmanager
def ray_session(address: str | None, processes: int) -> Iterator[bool]:
    """Ray, started for as long as this lasts unless it already runs. Yields whether it is private."""
    if is_ray_running():
        _refuse_another_cluster(address)
        yield False
        return
    tell(
        f"Joining the Ray cluster at {shown(address)}."
        if address
        else "Starting a local Ray, which takes a few seconds."
    )
    with contextlib.ExitStack() as stack:
        with _own_sigterm_handler_kept():
            stack.enter_context(_joined(address) if address else _started(processes))
        yield not address


def is_ray_running() -> bool:
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


@contextlib.contextmanager
def private_settings() -> Iterator[None]:
    """Any Ray started within this stays on loopback, demands a token and asks no metadata address."""
    with contextlib.ExitStack() as stack:
        stack.callback(_reread_environment)
        token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        usual = "1" if sys.platform == "linux" else "0"
        on_many_hosts = os.environ.get(LOOPBACK_ONLY, usual) in ("1", "true")
        stack.enter_context(_environment({**ALWAYS, **token, LOOPBACK_ONLY: "0"}))
        from ray._private import node, ray_constants

        # Ray reads these once, and the caller may have imported it earlier or join a cluster later.
        _reread_environment()
        ray_constants.ENABLE_RAY_CLUSTER = ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = False
        stack.callback(setattr, ray_constants, "ENABLE_RAY_CLUSTER", on_many_hosts)
        # No setting stops the dashboard process from querying metadata addresses, so it never starts.
        stack.callback(setattr, node.Node, "start_api_server", node.Node.start_api_server)
        node.Node.start_api_server = lambda *_, **__: None
        yield


@contextlib.contextmanager
def private_folder() -> Iterator[str]:
    """Ray's own temporary folder is world-writable and is left behind."""
    fits = len(os.fsencode(tempfile.gettempdir())) + len("/skerry-12345678/ray") <= LONGEST_TEMPORARY_PATH
    parent = None if fits or os.name == "nt" else "/tmp"
    with tempfile.TemporaryDirectory(prefix="skerry-", dir=parent, ignore_cleanup_errors=True) as folder:
        yield os.path.join(folder, "ray")  # Ray opens its own to everyone, but not the one around it


@contextlib.contextmanager
def _started(processes: int) -> Iterator[None]:
    with private_settings(), private_folder() as folder:
        import ray

        try:
            ray.init(
                address="local",
                include_dashboard=False,
                num_cpus=processes,
                logging_level=logging.ERROR,
                _temp_dir=folder,
            )
            yield
        finally:
            ray.shutdown()


@contextlib.contextmanager
def _joined(address: str) -> Iterator[None]:
    with _environment(ALWAYS):
        import ray

        try:
            try:
                ray.init(address=address, logging_level=logging.ERROR)
            except Exception as error:
                reason = without_secrets(" ".join(str(error).split()), address)
                raise SkerryError(
                    f"Cannot join the Ray cluster at {shown(address)}: {reason}\n"
                    "Check the address and the token, and that Python and Ray have the cluster's versions."
                ) from None
            yield
        finally:
            ray.shutdown()


def _refuse_another_cluster(address: str | None) -> None:
    import ray

    if address in (None, "auto", os.environ.get("RAY_ADDRESS")):
        return
    if ray.util.client.ray.is_connected():  # through Ray Client, which does not tell its cluster's address
        return
    joined = ray.get_runtime_context().gcs_address
    if _endpoint(str(address)) != _endpoint(joined):
        raise SkerryError(
            f"This program has already joined the Ray at {joined}, so it cannot use {shown(str(address))}. "
            "Leave the address out, or call ray.shutdown() first."
        )


def _endpoint(address: str) -> tuple[str, str]:
    host, _, port = address.rpartition(":")
    with contextlib.suppress(OSError):
        host = socket.gethostbyname(host)
    return host, port


def _reread_environment() -> None:
    from ray._raylet import AuthenticationTokenLoader, Config

    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()


@contextlib.contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextlib.contextmanager
def _own_sigterm_handler_kept() -> Iterator[None]:
    """Ray installs a handler that exits at once, which would leave no checkpoint."""
    handler: Any = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
