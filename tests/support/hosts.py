"""Real multi-host set-ups. Run only inside fresh network, mount and process namespaces, with no outside route."""

import os
import subprocess
import sys
import time
from pathlib import Path

BIN = Path(sys.executable).parent
HEAD, WORKER = "10.77.0.1", "10.77.0.2"
RUN = ["run", "model.py:problem", "--seed", "1", "--islands", "2", "--generations", "30"]


def shell(script):
    subprocess.run(["sh", "-ec", script], check=True)


def node(address):
    """`ray start` would look for its own address through an outside host."""
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    own = {"gcs_server_port": 6379} if address == HEAD else {"gcs_address": f"{HEAD}:6379"}
    cpus = 0 if address == HEAD else 2
    settings = RayParams(
        node_ip_address=address, num_cpus=cpus, include_dashboard=False, object_store_memory=2**27, **own
    )
    started = Node(settings, head=address == HEAD)
    print("up", flush=True)
    time.sleep(600)
    return started


def start_node(address, *prefix):
    process = subprocess.Popen([*prefix, sys.executable, __file__, "node", address], stdout=subprocess.PIPE, cwd="/")
    assert process.stdout.readline() == b"up\n"


def separate_hosts(out):
    shell(f"""
        mount -t tmpfs none /run
        ip netns add worker
        ip link add here type veth peer name there netns worker
        ip address add {HEAD}/24 dev here; ip link set here up
        ip -n worker address add {WORKER}/24 dev there; ip -n worker link set there up; ip -n worker link set lo up
    """)
    start_node(HEAD)
    hide = 'mount -t tmpfs none "$0"; test ! -e "$0/model.py"; exec "$@"'
    start_node(WORKER, "ip", "netns", "exec", "worker", "sh", "-ec", hide, os.getcwd())
    subprocess.run([BIN / "skerry", *RUN, "--address", f"{HEAD}:6379", "--out", out], check=True)


def job(out):
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    start = ["start", "--head", "--block", "--num-cpus=2", f"--object-store-memory={2**27}", "--disable-usage-stats"]
    head = subprocess.Popen([BIN / "ray", *start], stdout=subprocess.PIPE, text=True, cwd="/")
    assert any("Ray runtime started" in line for line in head.stdout)
    submit = [BIN / "ray", "job", "submit", "--address", "http://127.0.0.1:8265", "--working-dir", ".", "--"]
    stranger = subprocess.run([*submit, "true"], env=os.environ | {"RAY_AUTH_TOKEN": "wrong"}, capture_output=True)
    assert stranger.returncode
    subprocess.run([*submit, BIN / "skerry", *RUN, "--out", out], check=True)


if __name__ == "__main__":
    shell('ip link set lo up; test -z "$(ip route show default)"')
    {"node": node, "separate_hosts": separate_hosts, "job": job}[sys.argv[1]](sys.argv[2])
