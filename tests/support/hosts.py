"""Real multi-host set-ups. Run only inside fresh network, mount and process namespaces, with no outside route."""

import os
import subprocess
import sys
import time
from pathlib import Path

BIN = Path(sys.executable).parent
HEAD, WORKERS = "10.77.0.1", ("10.77.0.2", "10.77.0.3")
RUN = ["run", "model.py:problem", "--seed", "1", "--islands", "4", "--evaluations", "20000"]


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
    return process


def separate_hosts(out):
    """A head and two workers, of which the second is killed in mid-run with all its processes."""
    shell(
        f"mount -t tmpfs none /run; ip link add net type bridge; ip address add {HEAD}/24 dev net; ip link set net up"
    )
    start_node(HEAD)
    for number, address in enumerate(WORKERS):
        shell(f"""
            ip netns add w{number}
            ip link add here{number} type veth peer name there netns w{number}; ip link set here{number} master net up
            ip -n w{number} address add {address}/24 dev there
            ip -n w{number} link set there up; ip -n w{number} link set lo up
        """)
        hide = f'mount -t tmpfs none "$0"; test ! -e "$0/model.py"; export CALLS=$HOME/calls-{number}; exec "$@"'
        own = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-ec", hide, os.getcwd()]
        last = start_node(address, "ip", "netns", "exec", f"w{number}", *own)
    run, calls = (
        subprocess.Popen([BIN / "skerry", *RUN, "--address", f"{HEAD}:6379", "--out", out]),
        Path.home() / "calls-1",
    )
    while run.poll() is None and not (calls.exists() and calls.stat().st_size > 50):
        time.sleep(0.01)
    last.kill()
    assert run.wait() == 0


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
