"""The Ray that Skerry starts for itself, seen from outside."""

import ipaddress
import json
import os
import stat
import sys
from pathlib import Path

import psutil
import pytest
from helpers import assert_same_run, in_new_process

from skerry import evolve, open_run

INSPECTION = """
import json, os, sys, psutil
if sys.argv[1] == "imported-first":
    import ray
import skerry

def inspect(progress):
    import ray
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [socket for process in family for socket in process.net_connections()]
    folder = os.path.dirname(ray._private.worker._global_node.temp_dir)
    seen.update(
        commands={process.pid: " ".join(process.cmdline()) for process in family[1:]},
        listeners=[socket.laddr.ip for socket in sockets if socket.status in ("LISTEN", "NONE")],
        peers=[socket.raddr.ip for socket in sockets if socket.raddr],
        folder=folder, mode=os.stat(folder).st_mode,
        auth=ray._raylet.get_authentication_mode() == ray._raylet.AuthenticationMode.TOKEN,
    )

seen, before = {}, dict(os.environ)
skerry.evolve("hpv", preset="sga", seed=1, islands=4, backend="ray", callback=inspect, out="run")
seen["leaked"] = sorted(key for key in os.environ if key.startswith("RAY_AUTH") and key not in before)
print(json.dumps(seen))
"""


@pytest.mark.parametrize("order", ["imported-by-skerry", "imported-first"])
def test_it_stays_on_loopback_asks_no_metadata_and_leaves_nothing(order):
    seen = json.loads(in_new_process("-c", INSPECTION, order, command=[sys.executable]).stdout)
    commands = seen["commands"].values()
    assert sum(command.startswith("ray::SkerryActor") for command in commands) == 4
    assert not [command for command in commands if "dashboard.py" in command or "ray-dashboard" in command]
    assert len(seen["listeners"]) > 4
    for text in seen["listeners"] + seen["peers"]:
        address = ipaddress.ip_address(text)
        assert (getattr(address, "ipv4_mapped", None) or address).is_loopback
    assert (seen["auth"], seen["leaked"], stat.S_IMODE(seen["mode"])) == (True, [], 0o700)
    assert not Path(seen["folder"]).exists()
    left = [psutil.Process(int(pid)) for pid in seen["commands"] if psutil.pid_exists(int(pid))]
    assert [p for p in psutil.wait_procs(left, timeout=10)[1] if p.status() != psutil.STATUS_ZOMBIE] == []
    assert_same_run(open_run("run"), evolve("hpv", preset="sga", seed=1, islands=4, backend="local"))


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system cannot pin a process to one CPU")
def test_one_cpu_gives_the_same_run():
    def pin():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    in_new_process("run", "hpv", "--seed", 2, "--generations", 120, "--backend", "ray", "--out", "run", preexec_fn=pin)
    assert_same_run(open_run("run"), evolve("hpv", seed=2, generations=120, backend="local"))
