"""A user's own problem file on clusters that are as real as one machine allows."""

import os
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

import platformdirs
import pytest
from helpers import ROOT, assert_same_run

from skerry import evolve, open_run
from skerry.islands.runners.ray.session import ALWAYS, private_folder

ISOLATED = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
MODEL = """
import os
from pathlib import Path

import numpy as np
from neighbour_of_the_model import distance
from skerry import Problem, Reals

WANTED = np.loadtxt(Path(__file__).with_name("wanted.txt"))

def fitness(genomes):
    with open(os.environ.get("CALLS", os.devnull), "a") as calls:
        calls.write(".")
    return distance(genomes, WANTED)

problem = Problem(Reals([-5] * len(WANTED), 5), fitness)
"""


def can_isolate():
    tools = all(map(shutil.which, ("unshare", "ip")))
    return tools and not subprocess.run([*ISOLATED, "true"], capture_output=True).returncode


@pytest.mark.skipif(not can_isolate(), reason="needs iproute2 and the right to make namespaces")
@pytest.mark.parametrize("set_up", ["separate_hosts", "job"])
def test_workers_that_cannot_see_the_file_run_it(set_up, tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (project / "model.py").write_text(MODEL)
    (project / "neighbour_of_the_model.py").write_text("def distance(a, b):\n    return abs(a - b).sum(axis=1)\n")
    (project / "wanted.txt").write_text("0 1 1 " * 3)
    Path("ray_bootstrap_config.yaml").write_text(
        "{}"
    )  # in the home folder, it keeps Ray from asking metadata addresses
    with private_folder() as folder:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")} | ALWAYS
        environment |= {
            "HOME": str(tmp_path),
            "XDG_CACHE_HOME": platformdirs.user_cache_dir(),
            "PYTHONUNBUFFERED": "1",
            "no_proxy": "*",
            "RAY_TMPDIR": os.path.dirname(folder),
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            "RAY_USAGE_STATS_REPORT_URL": "disabled:",
        }
        command = [*ISOLATED, sys.executable, ROOT / "tests/support/hosts.py", set_up, tmp_path / "run"]
        done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stdout + done.stderr
    assert open_run("run").summary["backend"] == "ray"
    assert_same_run(open_run("run"), evolve("project/model.py:problem", seed=1, islands=4, evaluations=20_000))
    assert bool(len(open_run("run").table("recoveries"))) == (set_up == "separate_hosts")
